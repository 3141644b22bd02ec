// The pieces that views are made of.

import { fill, h } from "./dom.js";
import { prose } from "./format.js";
import { t } from "./i18n.js";

const TOAST_MS = 6000;
let toastTimer;

export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);
export const empty = (text) => h("p.empty", prose(text));
export const failure = (error) => h("p.notice.bad", { role: "alert" }, prose(error.message));
export const field = (label, control) => h("label.field", h("span", label), control);
export const meta = (...parts) => h("div.meta", parts.filter(Boolean).map((part) => h("span", part)));
export const heading = (title, about) => h("div.heading", h("h1", title), h("p", about));

export function card(title, body, ...tools) {
  return h("section.card", h("div.card-head", h("h2", title), h("div.tools", tools)), body);
}

export function list(items, show, ifNone) {
  return items.length ? h("ul.rows", items.map((item) => h("li", show(item)))) : empty(ifNone);
}

export function pairs(entries) {
  return h("dl.pairs", entries.map(([name, value]) => h("div", h("dt", name), h("dd", value))));
}

export function table(headings, rows) {
  const row = ([first, ...rest]) => h("tr", h("th", { scope: "row" }, first), rest.map((cell) => h("td", cell)));
  const head = h("tr", headings.map((text) => h("th", { scope: "col" }, text)));
  return h("div.scrolls", h("table", h("thead", head), h("tbody", rows.map(row))));
}

export function finding({ message, remedy, problem }) {
  return h(`div.notice.${problem ? "bad" : "warn"}`, h("strong", prose(message)), h("p", prose(remedy)));
}

/** `options` is a list of [value, text]. */
export function select(attributes, options, chosen = "") {
  return h("select", attributes, options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));
}

/** A part of the page that `render` fills, now and at each `refresh()`. It asks the daemon one thing at a time. */
export function live(render) {
  const region = h("div.live", { tabindex: -1 }, h("p.empty", t("Loading…")));
  let running, outdated;
  const update = async () => {
    let content;
    region.ariaBusy = "true";
    while (outdated) {
      outdated = false;
      content = await render(region.refresh).catch(failure);
    }
    running = null;
    keepingFocus(region, () => fill(region, content)).ariaBusy = "false";
  };
  region.refresh = () => {
    outdated = true;
    return (running ??= update());
  };
  region.refresh();
  return region;
}

/** The keyboard stays on the control that it was on, if there is no doubt which that is, and else in the region. */
function keepingFocus(region, redraw) {
  const focused = document.activeElement;
  if (!region.contains(focused)) return redraw();
  const name = (control) => control.id || control.name || control.ariaLabel || control.textContent;
  const namesakes = () => [...region.querySelectorAll(focused.localName)].filter((one) => name(one) === name(focused));
  const wasAlone = namesakes().length === 1;
  redraw();
  const [heir, rival] = namesakes();
  if (wasAlone && !rival) heir?.focus({ preventScroll: true });
  if (!region.contains(document.activeElement)) region.focus({ preventScroll: true });
  return region;
}

/** For an element that a live region is about to show. */
export function focusOnceShown(element) {
  setTimeout(() => element.focus());
}

/** A fold whose content is fetched when it is first opened. */
export function fold(summary, render) {
  const details = h("details", h("summary", summary));
  details.addEventListener("toggle", () => details.append(live(render)), { once: true });
  return details;
}

/** A button that cannot be pressed twice at once, and that tells of a failure. */
export function button(text, act, tone = "plain") {
  const element = h(`button.${tone}`, { type: "button" }, text);
  element.onclick = () => once(element, act, (error) => toast(error.message, "bad"));
  return element;
}

/** A form that keeps what was typed, and shows why, when `submit(values)` fails. */
export function form(selector, submit, ...children) {
  const problem = h("div.problem");
  const element = h(selector, children, problem);
  element.onsubmit = (event) => {
    event.preventDefault();
    fill(problem);
    once(element, () => submit(Object.fromEntries(new FormData(element))), (error) => fill(problem, failure(error)));
  };
  return element;
}

export function toast(text, tone = "good") {
  const holder = fill(document.getElementById("toast"), h(`p.notice.${tone}`, prose(text)));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(holder), TOAST_MS);
}

// `disabled` would take the keyboard's focus away.
async function once(element, act, onFailure) {
  if (element.ariaBusy === "true") return;
  element.ariaBusy = "true";
  try {
    await act();
  } catch (error) {
    onFailure(error);
  } finally {
    element.ariaBusy = "false";
  }
}
