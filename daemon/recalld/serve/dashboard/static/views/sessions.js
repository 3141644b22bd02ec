// Past sessions as a timeline by day, or the one that the address names.

import { call } from "../api.js";
import { h } from "../dom.js";
import { clock, number, weekday } from "../format.js";
import { t } from "../i18n.js";
import { offsetOf, pager } from "../pager.js";
import { current, link, remember } from "../route.js";
import { empty, focusOnceShown, heading, live } from "../widgets.js";
import { session, sessionFacts, titleOf } from "./session.js";

const PAGE = 30;
/** The session that was open last, to which the keyboard returns. */
let left;

export function sessions(state) {
  if (state.session) {
    left = state;
    return session(state);
  }
  return [heading(t("Sessions"), t("Open one to see its threads, the files that it edited and the commands that it ran.")), live(timeline)];
}

async function timeline(refresh) {
  const { project } = current();
  const offset = offsetOf(current());
  const { sessions, more } = await call("sessions", { project, limit: PAGE, offset });
  if (offset && !sessions.length) {
    remember({ offset: null });
    return timeline(refresh);
  }
  if (!sessions.length) {
    return h("section.card", empty(t("No session is stored here yet. `recalld setup` connects your coding agents, and `recalld backfill` reads your earlier sessions.")));
  }
  const range = t("Sessions {first}–{last}", { first: number(offset + 1), last: number(offset + sessions.length) });
  const days = [...Map.groupBy(sessions, (one) => weekday(one.ended))].map(([date, ofDay]) =>
    h("section.day", h("h2", date), h("ol.timeline", ofDay.map((one) => entry(one, offset, !project)))),
  );
  left = null;
  return h("section.card", (offset > 0 || more) && pager(range, { offset, size: PAGE, more }, refresh), days);
}

function entry(one, offset, withProject) {
  const href = link("sessions", { offset, session: one.session, harness: one.harness });
  const row = h("a.session", { href }, h("span.text", titleOf(one)), sessionFacts(one, { withProject }));
  if (left?.session === one.session && (left.harness ?? null) === one.harness) focusOnceShown(row);
  return h("li", clock(one.ended), row);
}
