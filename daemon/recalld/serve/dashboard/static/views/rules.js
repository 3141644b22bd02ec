// The rules that stand, are suggested or were dismissed, and the decisions about them.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { day, number, shortName } from "../format.js";
import { t } from "../i18n.js";
import { link } from "../route.js";
import { badge, button, card, field, form, heading, list, live, meta, select, toast } from "../widgets.js";
import { word } from "../words.js";
import { authorBadge, open } from "./memory.js";

const FIRST_SHOWN = 10;
const MORE_SHOWN = 100;
const MOVES = { project: t("Move to global"), global: t("Move to this project") };
const NONE = {
  standing: t("No rule stands here yet. Tell your agent “From now on, …”, accept a suggestion, or add a rule above."),
  suggested: t("No suggestion waits. Whatever you say that may be meant to last shows up here. `recalld backfill` looks through your earlier sessions."),
  dismissed: t("Nothing has been dismissed or ended."),
};

export function rules({ project }) {
  let changed;
  const view = {
    project,
    shown: { standing: FIRST_SHOWN, suggested: FIRST_SHOWN, dismissed: FIRST_SHOWN },
    drafts: new Map(),
    unfolded: false,
    async change(request, done) {
      changed = await call("rules", { project, ...request });
      view.drafts.delete(request.id);
      toast(done);
      await lists.refresh();
    },
  };
  const lists = live(async () => {
    const { rules } = changed ?? (await call("rules", { project, action: "list" }));
    changed = null;
    return sections(rules, view);
  });
  view.refresh = lists.refresh;
  return [
    heading(t("Rules"), t("Every session is given the rules that stand. A suggestion is given to none until you accept it.")),
    !project && live(elsewhere),
    adder(view),
    lists,
  ];
}

async function elsewhere() {
  const waiting = Object.entries((await call("rules/counts", {})).projects);
  const place = ([project, count]) => h("a", { href: link("rules", { project }) }, `${project} (${number(count)})`);
  return h(
    "div.notice.plain",
    h("p", t("These are the rules for every project. Choose a project above to see its own too.")),
    waiting.length > 0 && meta(t("Suggestions wait in:"), ...waiting.map(place)),
  );
}

function adder({ project, change }) {
  const text = h("input", { name: "text", required: true, autocomplete: "off", placeholder: t("Run the tests before every commit") });
  const tiers = [...(project ? [["project", word("project")]] : []), ["global", t("Every project")]];
  const submit = async (values) => {
    await change({ ...values, action: "add" }, t("Added. It stands from the next prompt."));
    if (text.value === values.text) text.value = "";
  };
  const controls = [field(t("New rule"), text), field(t("Holds in"), select({ name: "tier" }, tiers)), h("button.primary", t("Add"))];
  return form("form.card", submit, h("div.new-rule", controls));
}

function sections(rules, view) {
  const section = (state) => {
    const own = rules.filter((rule) => rule.state === state);
    return [h("div.rules", { id: `rules-${state}`, tabindex: -1 }, rows(own, state, view)), badge(number(own.length))];
  };
  const [dismissed, count] = section("dismissed");
  const ontoggle = ({ target }) => (view.unfolded = target.open);
  return [
    card(t("Standing"), ...section("standing")),
    card(t("Suggested"), ...section("suggested")),
    h("section.card", h("details", { open: view.unfolded, ontoggle }, h("summary", h("h2", t("Dismissed or ended")), h("span", count)), dismissed)),
  ];
}

function rows(rules, state, view) {
  const shown = rules.slice(0, view.shown[state]);
  const next = Math.min(rules.length - shown.length, MORE_SHOWN);
  const showMore = () => {
    view.shown[state] += next;
    fill(document.getElementById(`rules-${state}`), rows(rules, state, view));
    focusRow(state, shown.length);
  };
  return [
    list([...shown.entries()], ([index, rule]) => row(rule, index, view), NONE[state]),
    next > 0 && h("div.tools", button(t("Show {count} more", { count: number(next) }), showMore)),
  ];
}

/** The row, and no button in it, so that a second press of Enter decides nothing about the next rule. */
function focusRow(state, index) {
  const section = document.getElementById(`rules-${state}`);
  const rows = section?.querySelectorAll(".rule");
  (rows?.[Math.min(index, rows.length - 1)] ?? section)?.focus({ preventScroll: true });
}

function row(rule, index, view) {
  const element = h("div.rule", { role: "group", "aria-label": rule.text, tabindex: -1 });
  const decide = async (request, done) => {
    await view.change({ ...request, id: rule.id }, done);
    focusRow(rule.state, index);
  };
  const edit = (draft) => {
    if (draft === undefined) view.drafts.delete(rule.id);
    else view.drafts.set(rule.id, draft);
    (draw().querySelector("textarea") ?? element).focus();
  };
  const draw = () =>
    view.drafts.has(rule.id)
      ? fill(element, editor(rule, view.drafts, decide, () => edit()))
      : fill(element, wording(rule, view), h("div.tools", decisions(rule, view, decide, () => edit(rule.text))));
  return draw();
}

function wording(rule, view) {
  const { text, tier, author, date, sessions, note, ended_by: later } = rule;
  return h(
    "div.wording",
    leadIn(rule),
    h("p.text", text),
    meta(
      authorBadge(author),
      tier === "global" ? t("Every project") : word(tier),
      date && day(date),
      sessions > 1 && h("b", t("Said in {count} sessions", { count: number(sessions) })),
      source(rule, view),
      note && h("a", { href: link("upkeep", { part: "notes", tier }) }, t("Note {key}", { key: note })),
    ),
    later && h("div.ending", meta(t("Ended by what you said later"), day(later.time), session(later)), h("p.text", later.text)),
  );
}

const leadIn = ({ under }) => under && h("p.meta.text", t("Under: {heading}", { heading: under }));
const session = ({ source }) => source.session && t("Session {name}", { name: shortName(source.session) });

function source(rule, { refresh }) {
  if (rule.file) return h("span", { title: rule.file }, t("From {file}", { file: rule.file.split("/").pop() }));
  const show = async () => {
    const { memory } = await call("rules/source", { id: rule.id });
    if (memory) open(memory, refresh);
    else toast(t("Its source is not among the memories. It may not be retained yet."), "warn");
  };
  return (session(rule) || !rule.note) && button(session(rule) || t("Show the source"), show, "quiet");
}

function decisions({ state, tier, note, author }, { project }, decide, edit) {
  const deed = (label, action, done, tone = "quiet") => button(label, () => decide({ action }, done), tone);
  const dismissed = note ? t("Forgotten. `recalld notes history` still has it.") : t("Dismissed. It will not be suggested again.");
  return [
    (state !== "standing" || author === "agent") && deed(t("Accept"), "accept", t("Accepted. It stands from the next prompt."), "plain"),
    button(t("Edit"), edit, "quiet"),
    state !== "dismissed" && project && deed(MOVES[tier], "move", t("Moved.")),
    (state !== "dismissed" || note) && deed(t("Dismiss"), "dismiss", dismissed),
  ];
}

function editor(rule, drafts, decide, cancel) {
  const oninput = ({ target }) => drafts.set(rule.id, target.value);
  const onkeydown = (event) => {
    if (event.isComposing) return; // An input method has its own use for both keys.
    if (event.key === "Escape") cancel();
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form.requestSubmit();
  };
  return form(
    "form.editor",
    ({ text }) => decide({ action: "accept", text }, t("Saved. It stands from the next prompt.")),
    leadIn(rule),
    field(t("Text"), h("textarea", { name: "text", rows: 3, required: true, oninput, onkeydown }, drafts.get(rule.id))),
    h("div.tools", h("button.primary", rule.state === "standing" ? t("Save") : t("Save and accept")), button(t("Cancel"), cancel)),
  );
}
