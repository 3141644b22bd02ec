// One turn of a session: what was asked and answered, and its files and commands.

import { h } from "../dom.js";
import { dateAndTime, number } from "../format.js";
import { t } from "../i18n.js";
import { markdown } from "../markdown.js";
import { badge, button, fold, meta } from "../widgets.js";
import { authorBadge, open } from "./memory.js";

const MOST_UNFOLDED = 8;
const PROMPT_CHARS = 600;
const OUTCOMES = { interrupted: t("Interrupted"), unended: t("Never ended"), error: t("Ended with an error") };
const INLINE_CODE = /(?<!`)`([^`\n]+)`(?!`)/;
// These are invisible or reorder what follows, so a command would read as another.
const UNSEEN = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

export function turn({ time, branch, outcome, prompt, answer, messages, files, commands, ...rest }, session, onChange) {
  const project = rest.project ?? session.project;
  const said = (message, text) => saidBy(message, text, () => open({ id: message.id, tier: "project", project }, onChange));
  const asked = messages.filter(({ role }) => role === "user");
  const request = asked.find(({ pasted }) => !pasted) ?? asked[0];
  const reply = messages.at(-1);
  const gist = [request && [request, prompt || start(request.text)], answer && [reply, answer]].filter(Boolean);
  const isWhole = gist.length === messages.length && gist.every(([message, text]) => message.text === text);
  const whole = () => Promise.all(messages.map(async (message) => said(message, await rendered(message))));
  return h(
    "li.turn",
    { tabindex: -1 },
    meta(
      dateAndTime(time),
      branch && branch !== session.branch && t("Branch {name}", { name: branch }),
      outcome !== "completed" && badge(outcome ? wordFor(outcome) : t("Under way"), "warn"),
    ),
    !isWhole && h("div.aside", fold(t("Whole messages"), whole)),
    gist.map(([message, text]) => said(message, h("p.text", withCode(text)))),
    work(t("Files"), files.map(file), t("{count} files", { count: number(files.length) })),
    work(t("Commands"), commands.map(command), tally(commands)),
  );
}

const wordFor = (outcome) => (Object.hasOwn(OUTCOMES, outcome) ? OUTCOMES[outcome] : outcome);
const start = (text) => (text.length > PROMPT_CHARS ? `${text.slice(0, PROMPT_CHARS).toWellFormed()}…` : text);
const withCode = (text) => text.split(INLINE_CODE).map((part, index) => (index % 2 ? h("code", part) : part));
const literal = (text) => h("code.text", text.replace(UNSEEN, "\ufffd"));
const file = (path) => h("li", literal(path));

/** What a person typed is seldom Markdown, and its line breaks matter. */
const rendered = ({ role, text }) => (role === "assistant" ? markdown(text) : h("p.text", text));

function saidBy({ id, author, pasted }, text, openMemory) {
  return h("div.said", h("div", authorBadge(author, pasted)), text, id && button(t("Open memory"), openMemory, "quiet"));
}

function command({ command, ok }) {
  const mark = h("span", { "aria-hidden": "true" }, ok ? "✓ " : "✕ ");
  return h("li.command", badge([mark, ok ? t("Worked") : t("Failed")], ok ? "good" : "bad"), literal(command));
}

function tally(commands) {
  return t("{count} commands, {failed} failed", { count: number(commands.length), failed: number(commands.filter(({ ok }) => !ok).length) });
}

function work(title, items, summary) {
  if (!items.length) return null;
  const listed = h("ul", { "aria-label": title }, items);
  return h("div.work", h("span.meta", title), items.length > MOST_UNFOLDED ? h("details", h("summary", summary), listed) : listed);
}
