// One session: its threads, a page of turns at a time, and its subagents.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { number, period, shortName } from "../format.js";
import { t } from "../i18n.js";
import { link } from "../route.js";
import { button, card, focusOnceShown, list, live, meta } from "../widgets.js";
import { turn } from "./turn.js";

const PAGE = 50;

export function session({ session: name, harness, offset }) {
  let wanted = PAGE;
  let isShown = false;
  const body = live(async (refresh) => {
    const shown = await turnsUpTo(wanted, { session: name, harness });
    const title = h("h1", { tabindex: -1 }, titleOf(shown.session));
    if (!isShown) focusOnceShown(title);
    isShown = true;
    return [
      h("div.heading.of-session", title, sessionFacts(shown.session, { withProject: true, whole: true })),
      threads(shown, refresh, (count) => (wanted = count)),
      shown.subagents.length > 0 && card(t("Subagents"), list(shown.subagents, (one) => subagent(one, offset))),
    ];
  });
  return [h("a.back", { href: link("sessions", { offset }) }, t("All sessions")), body];
}

export const titleOf = ({ title }) => title || t("(No text is kept)");

export function sessionFacts({ session: name, harness, project, branch, turns, began, ended }, { withProject, whole } = {}) {
  return meta(
    whole && period(began, ended),
    withProject && h("b", project),
    harness,
    branch && t("Branch {name}", { name: branch }),
    turns === 1 ? t("1 turn") : t("{count} turns", { count: number(turns) }),
    h("code", whole ? name : shortName(name)),
  );
}

async function turnsUpTo(count, address) {
  const shown = await call("sessions/show", { ...address, limit: PAGE });
  while (shown.more && turnsIn(shown) < count) await extend(shown);
  return shown;
}

const turnsIn = ({ threads }) => threads.reduce((sum, { turns }) => sum + turns.length, 0);

/** The next page starts with the last turn that is shown, which tells whether that turn's thread goes on. */
async function extend(shown) {
  const { session, harness } = shown.session;
  const page = await call("sessions/show", { session, harness, limit: PAGE + 1, offset: turnsIn(shown) - 1 });
  const [continued, ...later] = page.threads;
  shown.threads.at(-1).turns.push(...(continued?.turns.slice(1) ?? []));
  shown.threads.push(...later);
  shown.more = page.more;
}

function threads(shown, refresh, onExtended) {
  const region = h("div.threads");
  const drawn = new Map(); // So that a fold stays open when later turns arrive.
  const item = (one) => drawn.get(one) ?? drawn.set(one, turn(one, shown.session, refresh)).get(one);
  const thread = ({ turns }, at) => card(t("Thread {number}", { number: at + 1 }), h("ol.rows", turns.map(item)));
  const showLater = async () => {
    const before = drawn.size;
    await extend(shown);
    onExtended(turnsIn(shown));
    draw();
    [...drawn.values()][before]?.focus();
  };
  const draw = () => {
    const progress = t("{count} of {total} turns", { count: number(turnsIn(shown)), total: number(shown.session.turns) });
    return fill(region, shown.threads.map(thread), shown.more && h("div.tools", button(t("Show later turns"), showLater), meta(progress)));
  };
  return draw();
}

function subagent(one, offset) {
  const href = link("sessions", { offset, session: one.session, harness: one.harness });
  return h("a.session", { href }, h("span.text", titleOf(one)), sessionFacts(one));
}
