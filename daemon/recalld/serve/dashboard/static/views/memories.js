// Search, filter and page through what is stored.

import { call } from "../api.js";
import { h } from "../dom.js";
import { number } from "../format.js";
import { t } from "../i18n.js";
import { offsetOf, pager } from "../pager.js";
import { current, remember } from "../route.js";
import { field, heading, list, live, select } from "../widgets.js";
import { STATES, TYPES, word } from "../words.js";
import { memoryRow, noteRow } from "./memory.js";

const PAGE = 50;
const TYPING_MS = 250;
const LITERAL_ONLY = ["state", "from", "to"];

export function memories(state) {
  const results = live((refresh) => found(current(), refresh));
  let timer;
  const apply = (event) => {
    event.preventDefault();
    const values = Object.fromEntries([...filters.elements].map((control) => [control.name, control.value]));
    remember({ ...values, offset: null });
    narrow();
    clearTimeout(timer);
    timer = setTimeout(results.refresh, event.target.name === "q" ? TYPING_MS : 0);
  };
  const filters = h("form.filters", { role: "search", oninput: apply, onsubmit: apply }, controls(state));
  const narrow = () => LITERAL_ONLY.forEach((name) => (filters.elements[name].disabled = Boolean(current().by)));
  narrow();
  return [heading(t("Memories"), t("Open one to see its conversation, or to put it right.")), filters, results];
}

function controls(state) {
  const any = ["", t("Any")];
  const choice = (label, name, options) => field(label, select({ name }, options, state[name]));
  const { active, ...inactive } = STATES;
  return [
    field(t("Search"), h("input", { type: "search", name: "q", value: state.q, maxlength: 800, autocomplete: "off" })),
    choice(t("Match"), "by", [["", t("Exact text")], ["meaning", t("As recall does")]]),
    choice(t("Tier"), "tier", [any, ["project", t("Project")], ["global", word("global")]]),
    choice(t("Type"), "type", [any, ...Object.entries(TYPES)]),
    choice(t("State"), "state", [["", active], ...Object.entries(inactive), ["any", t("Any")]]),
    field(t("From"), h("input", { type: "date", name: "from", value: state.from })),
    field(t("To"), h("input", { type: "date", name: "to", value: state.to })),
  ];
}

async function found(state, refresh) {
  const offset = offsetOf(state);
  const { total, memories } = await (state.by ? recalled(state) : listed(state, offset));
  if (offset && !memories.length) {
    remember({ offset: null });
    return found(current(), refresh);
  }
  const row = (memory) => (memory.note ? noteRow(memory) : memoryRow(memory, refresh, state.by ? "" : state.q?.trim()));
  const rows = list(memories, row, noneFound(state));
  const last = Math.min(offset + PAGE, total);
  const range = t("{first}–{last} of {total}", { first: number(offset + 1), last: number(last), total: number(total) });
  return h("section.card", total > 0 && pager(range, { offset, size: PAGE, more: last < total }, refresh), rows);
}

function listed({ project, tier, type, state = "active", q = "", from, to }, offset) {
  const filters = { types: type && [type], states: state === "any" ? Object.keys(STATES) : [state] };
  const dates = { since: midnight(from, 0), before: midnight(to, 1) };
  return call("memories/list", { project, tier, containing: q.trim(), ...filters, ...dates, limit: PAGE, offset });
}

async function recalled({ project, tier, type, q = "" }) {
  const scope = { project: "project_only", global: "global" }[tier];
  const { memories } = await call("recall", { project, scope, query: q, types: type ? [type] : Object.keys(TYPES), limit: PAGE });
  return { total: memories.length, memories: memories.map((memory) => ({ ...memory, project })) };
}

function noneFound({ by, q, project, tier, type, state, from, to }) {
  if (by && !project) return t("Recall reads one project and the global tier. Choose a project above.");
  if (by && !q) return t("Type a question to see what recall finds.");
  if (q || tier || type || state || from || to) return t("No memory matches these filters.");
  return t("Nothing is remembered here yet. `recalld backfill` reads your earlier sessions.");
}

/** The local midnight so many days after a date's start. A year that is still being typed sets no bound. */
function midnight(date, days) {
  const [year, month, day] = (date ?? "").split("-").map(Number);
  return year > 1900 && year < 9000 ? new Date(year, month - 1, day + days).toISOString() : null;
}
