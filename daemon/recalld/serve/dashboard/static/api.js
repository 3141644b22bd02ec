// Call the daemon's actions.

import { t } from "./i18n.js";
import { current, remember } from "./route.js";

/** Take the token out of the address. False if this tab has none. */
export async function enter() {
  const { token, ticket } = current();
  remember({ token: null, ticket: null });
  if (token) sessionStorage.setItem("token", token);
  if (ticket) {
    const entered = await send("/enter", {}, ticket).catch(() => null);
    if (entered) sessionStorage.setItem("token", entered.token);
  }
  return sessionStorage.getItem("token") !== null;
}

/** A POST of the body, or a GET if there is none. A refusal throws an Error that has the reply's fields. */
export function call(action, body) {
  return send(`/v1/${action}`, body);
}

export async function send(path, body, token = sessionStorage.getItem("token")) {
  const request = { headers: { Authorization: `Bearer ${encodeURIComponent(token)}` } };
  if (body) Object.assign(request, { method: "POST", body: JSON.stringify(body) });
  const reply = await fetch(path, request).then((response) => response.json()).catch(() => {
    throw new Error(t("recalld does not answer. If it was restarted, run `recalld ui` again."));
  });
  if (reply.error === "unauthorized" && path !== "/enter") {
    sessionStorage.removeItem("token");
    dispatchEvent(new Event("locked"));
  }
  if (!reply.ok) throw Object.assign(new Error(), reply);
  return reply;
}
