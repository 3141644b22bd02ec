// One memory: as a row, and in a panel with its conversation, its history and the ways to put it right.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { when } from "../format.js";
import { t } from "../i18n.js";
import { link } from "../route.js";
import { badge, button, field, form, list, live, meta } from "../widgets.js";
import { word } from "../words.js";

const DEEDS = {
  correct: t("The text was wrong. It is replaced, and the history keeps the old one."),
  supersede: t("It was true, and has since changed. A new fact takes its place."),
  retract: t("It will no longer be recalled. You can restore it."),
  move: t("Every project will be able to recall it."),
  restore: t("It will be recalled again, or its last correction will be undone."),
};
const AUTHOR_TONES = { person: "world", agent: "experience", unknown: "plain" };
const HANDLING = { withheld: t("Withheld"), marked: t("Marked as earlier"), unchanged: t("Recalled as before") };

/** `memory` needs an id, a text, a tier and the label of a project. */
export function memoryRow(memory, onChange, marked = "") {
  return row(highlighted(memory.text, marked), about(memory), { onclick: () => open(memory, onChange) });
}

/** A note that recall found. It is edited with the other notes of its tier. */
export function noteRow(found) {
  return row(found.text, about(found), { onclick: () => location.assign(link("upkeep", { part: "notes", tier: found.tier })) });
}

function row(text, below, attributes) {
  return h("button.memory", { type: "button", ...attributes }, h("span.text", text), below);
}

function about({ type, note, author, pasted, tier, project, state, time, harness, speaker }) {
  return meta(
    type === "observation" && badge(t("Observation"), type),
    note && badge(t("Note")),
    note && h("code", note.key),
    author && authorBadge(author, pasted),
    state && state !== "active" && badge(word(state), "warn"),
    tier === "global" ? word(tier) : project,
    speaker,
    harness,
    time && when(time),
  );
}

export function authorBadge(author, pasted) {
  return badge(word(pasted ? "pasted" : author), AUTHOR_TONES[author]);
}

function highlighted(text, marked) {
  if (!marked) return text;
  const literal = new RegExp(`(${marked.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i");
  return text.split(literal).map((part, index) => (index % 2 ? h("mark", part) : part));
}

export function open(first, onChange) {
  let shown = first;
  let changed = false;
  let outcome;
  const go = (memory, replyToChange) => {
    shown = memory;
    outcome = replyToChange;
    changed ||= Boolean(replyToChange);
    return body.refresh();
  };
  const body = live(async () => details(await call("memories/show", address(shown)), go, outcome));
  const head = h("div.card-head", h("h2", t("Memory")), button(t("Close"), () => dialog.close()));
  const dialog = h("dialog", { "aria-label": t("Memory"), closedby: "any" }, head, body);
  dialog.onclose = () => {
    dialog.remove();
    if (changed) onChange?.();
  };
  document.body.append(dialog);
  dialog.showModal();
}

function address({ id, tier, project }) {
  return { id, tier, project };
}

function details({ memory, conversation, sources, history, restorable }, go, outcome) {
  const neighbour = (other) =>
    row(other.text, about(other), { "aria-current": other.id === memory.id && "true", onclick: () => go(other) });
  return [
    h("div.subject", h("p.text", memory.text), about(memory)),
    memory.type === "observation"
      ? [h("h3", t("Distilled from")), h("p.meta", t("To change an observation, put its sources right.")), list(sources, neighbour, "—")]
      : curation(memory, go, restorable),
    outcome && restatements(outcome, memory, go),
    conversation.length > 1 && [h("h3", t("Conversation")), list(conversation, neighbour)],
    h("h3", t("History")),
    list(history.toReversed(), (entry) => change(entry, memory, go), t("It has not been changed.")),
    meta(h("code", memory.id), memory.source.session && t("Session {name}", { name: memory.source.session })),
  ];
}

function restatements({ still_said, perhaps_said, still_noted }, memory, go) {
  const handling = (other) => meta(badge(HANDLING[other.handling], "warn"), when(other.time));
  const record = (other) => row(other.text, handling(other), { onclick: () => go({ ...other, project: memory.project }) });
  const note = ({ text, file, line }) => [h("p.text", text), meta(h("code", `${file}:${line}`))];
  const section = (title, items, show) => items.length > 0 && [h("h3", title), list(items, show)];
  return [
    section(t("These still say it"), still_said, record),
    section(t("These may say it too"), perhaps_said, record),
    section(t("These notes still say it, until you edit them"), still_noted, note),
  ];
}

function change({ action, reason, time, old_text, replaced_by, author }, memory, go) {
  const successor = { ...memory, id: replaced_by, tier: action === "move" ? "global" : memory.tier };
  return [
    meta(badge(word(action)), author && authorBadge(author), when(time)),
    reason && h("p.text", reason),
    old_text && h("del.text", old_text),
    replaced_by && button(t("Show what replaced it"), () => go(successor), "quiet"),
  ];
}

function curation(memory, go, restorable) {
  const editor = h("div");
  const choose = (deed) => {
    const chooser = button(word(deed), () => {
      const cancel = () => (fill(editor), chooser.focus());
      fill(editor, deedForm(deed, memory, go, cancel)).querySelector("textarea, input").focus();
    });
    return chooser;
  };
  return [h("div.tools", possibleDeeds(memory, restorable).map(choose)), editor];
}

function possibleDeeds({ state, tier }, restorable) {
  if (state === "aborted") return [];
  if (state !== "active" && state !== "repeat") return ["restore"];
  return ["correct", "supersede", "retract", ...(tier === "project" ? ["move"] : []), ...(restorable ? ["restore"] : [])];
}

function deedForm(deed, memory, go, cancel) {
  const submit = async (values) => {
    const request = { ...address(memory), ...values, action: deed, author: "person", confirm: true };
    await go(memory, await call(deed === "move" ? "memories/move" : "hygiene", request));
  };
  const needsReason = deed !== "move" && deed !== "restore";
  return form(
    "form.editor",
    submit,
    h("p", DEEDS[deed]),
    ["correct", "supersede"].includes(deed) && field(t("New text"), h("textarea", { name: "content", rows: 4, required: true }, memory.text)),
    field(needsReason ? t("Reason") : t("Reason (optional)"), h("input", { name: "reason", required: needsReason })),
    h("div.tools", h("button.primary", t("Confirm")), button(t("Cancel"), cancel)),
  );
}
