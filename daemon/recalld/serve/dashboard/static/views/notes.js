// Read, write and forget notes.

import { call } from "../api.js";
import { h } from "../dom.js";
import { prose } from "../format.js";
import { t } from "../i18n.js";
import { button, card, field, form, list, meta, toast } from "../widgets.js";
import { word } from "../words.js";

const MOST_CHARS = 300_000;

export async function notes(where, refresh) {
  const { notes, warnings, more } = await call("notes", { ...where, action: "read", max_chars: MOST_CHARS });
  const change = async (request, done) => {
    const reply = await call("notes", { ...where, ...request, author: "human", confirm: true });
    toast([done, ...reply.warnings].join(" "));
    await refresh();
  };
  const key = h("input", { name: "key", required: true, placeholder: "db.port" });
  const content = h("textarea", { name: "content", rows: 3, required: true });
  const edit = (note) => {
    [key.value, content.value] = [note.key, note.text];
    content.focus();
  };
  const forget = (note) => change({ action: "forget", key: note.key }, t("Forgotten. `recalld notes history` still has it."));
  const row = (note) => [
    h(
      "div.card-head",
      meta(h("code", note.key), note.author === "model" ? word("agent") : word("person"), note.date),
      h("div.tools", button(t("Edit"), () => edit(note), "quiet"), button(t("Forget"), () => forget(note), "quiet")),
    ),
    h("p.text", note.text),
  ];
  const editor = form(
    "form.live",
    (values) => change({ ...values, action: "write" }, t("Saved.")),
    field(t("Key (an existing one is replaced)"), key),
    field(t("Text"), content),
    h("div.tools", h("button.primary", t("Save"))),
  );
  return [
    warnings.map((warning) => h("p.notice.warn", prose(warning))),
    card(word("notes"), [list(notes, row, t("There are no notes.")), more && meta(t("And {count} more", { count: more.length }))]),
    card(t("Write a note"), editor),
  ];
}
