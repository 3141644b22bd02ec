// What prompts were given and what was held back, and a box to try one.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { when } from "../format.js";
import { t } from "../i18n.js";
import { current, remember } from "../route.js";
import { badge, button, card, form, heading, list, live, meta, select } from "../widgets.js";
import { spelled, word } from "../words.js";
import { memoryRow } from "./memory.js";
import { reasons } from "./reasons.js";

const SHOWN = 50;
const OUTCOMES = {
  carried_on: t("The prompt asked to carry on, and was given the last threads."),
  nothing_relevant: t("Each memory that was found was held back."),
  nothing_found: t("No memory was found."),
  trivial_prompt: t("The prompt is an acknowledgement or a command, so no memory was looked for."),
  auto_recall_off: t("Automatic recall is switched off here."),
};
/** Parts of a score whose codes mean something else elsewhere on the page. */
const SIGNALS = { file: t("named file") };

export function why({ project }) {
  return [
    heading(t("Why was this said?"), t("A prompt is given at most three threads: those that reach a relevance of 0.5 and add to what its session has.")),
    trial(project),
    live((refresh) => log(project, refresh)),
  ];
}

function trial(project) {
  const result = h("div.live", { role: "status" });
  const submit = async ({ prompt }) => {
    const tried = await call("explain", { prompt, project });
    const block = tried.text && h("details", h("summary", t("The block, as the agent would get it")), h("pre", tried.text));
    fill(result, explanation(tried, project), block);
  };
  const hint = h("span.meta", project ? t("No session is affected") : t("Without a project, only the global tier is read"));
  const input = h("input", { name: "prompt", required: true, autocomplete: "off", "aria-label": t("Try a prompt") });
  return card(t("Try a prompt"), [form("form", submit, h("div.inline", input, h("button.primary", t("Try")))), result], hint);
}

async function log(project, refresh) {
  const { session } = current();
  const { injections, sessions } = await call("why", { project, session, limit: SHOWN });
  const onchange = ({ target }) => {
    remember({ session: target.value });
    refresh();
  };
  const options = [["", t("All sessions")], ...sessions.map((one) => [one.session, `${one.session} (${one.prompts})`])];
  return card(
    t("Recent prompts"),
    list(injections, entry, t("No prompt has asked for context.")),
    select({ "aria-label": t("Session"), onchange }, options, session),
    button(t("Refresh"), refresh),
  );
}

function entry(injection) {
  const { prompt, candidates, standing, recent, missing } = injection;
  const given = candidates.filter(({ verdict }) => verdict === "injected").length;
  const summary = meta(
    given ? badge(t("{count} given", { count: given }), "good") : !standing.length && !recent.length && badge(word("silent")),
    recent.length && badge(word("recent"), "good"),
    standing.length && badge(t("{count} standing", { count: standing.length }), "good"),
    candidates.length - given && badge(t("{count} held back", { count: candidates.length - given })),
    missing.length && badge(t("Incomplete"), "warn"),
    injection.project || word("global"),
    injection.session,
    when(injection.time),
    `${injection.milliseconds} ms`,
  );
  return h(
    "details",
    h("summary", h("div", h("span.text", prompt ?? t("(The prompt was not kept)")), summary)),
    h("div.live", explanation(injection, injection.project)),
  );
}

function explanation({ outcome, candidates, missing, standing = [], recent = [], withdrawn }, project) {
  return [
    missing.length > 0 && h("p.notice.warn", t("Failed or not ready in time: {parts}", { parts: missing.map(word).join(", ") })),
    !missing.includes("matches") && OUTCOMES[outcome] && h("p", OUTCOMES[outcome]),
    candidates.length > 0 && list(candidates, (one) => candidate(one, project)),
    lines(word("recent"), recent),
    lines(t("Standing rules, notes and mental models"), standing),
    withdrawn > 0 && h("p", t("Standing lines withdrawn: {count}", { count: withdrawn })),
  ];
}

function lines(title, texts) {
  return texts.length > 0 && [h("h3", title), h("ul.bullets", texts.map((text) => h("li.text", text)))];
}

function candidate(explained, project) {
  const { memory, relevance, signals, verdict, earlier } = explained;
  const parts = Object.entries(signals).filter(([, part]) => Math.abs(part) >= 0.005);
  const meter = h("meter", { value: relevance, "aria-label": t("Relevance"), title: t("Relevance") });
  return h(
    verdict === "injected" ? "div.candidate.good" : "div.candidate.plain",
    h("div.verdict", badge(word(verdict), verdict === "injected" ? "good" : "plain"), h("div", meter, relevance.toFixed(2))),
    h(
      "div",
      memoryRow({ ...memory, project }),
      reasons(explained),
      meta(
        earlier && badge(t("A later memory appears to replace it"), "warn"),
        h("b", t("Score {score}", { score: memory.score.toFixed(2) })),
        ...parts.map(([name, part]) => `${SIGNALS[name] ?? spelled(name)} ${part > 0 ? "+" : ""}${part.toFixed(2)}`),
      ),
    ),
  );
}
