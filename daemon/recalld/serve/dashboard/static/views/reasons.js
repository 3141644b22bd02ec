// Why a match was given or held back, in plain words.

import { h } from "../dom.js";
import { t } from "../i18n.js";
import { meta } from "../widgets.js";
import { spelled } from "../words.js";

/** Those that a badge cannot explain. */
const VERDICTS = {
  routine_order: t("An old chore or order to ship is not given, nor is its answer."),
  boilerplate: t("The text of a prompt template is never given."),
  subject_covered: t("The session already has the best thread on this."),
  needs_more_proof: t("A session that was already given matches needs a surer one."),
  withdrawn: t("It was disputed later, and would mislead alone."),
  weaker_match: t("It was not chosen for one of the best threads."),
};
/** Its place in its thread. */
const PARTS = {
  request: t("It is the request that a match answers."),
  answer: t("It is the answer to a match."),
  reversal: t("It is a later reversal of its thread."),
  conclusion: t("It is the conclusion of its thread."),
  correction: t("It is a correction in its thread."),
  origin: t("It is an early step of its thread."),
  withdrawn: t("It is a step that its thread disputed."),
};
/** Where its relevance is from, if not from its own reasons. */
const SOURCES = {
  thread: t("It has the relevance of its thread's best match."),
  other_record: t("It has the relevance of a record that it replaces or repeats."),
  ruled_out: t("It is ruled out, however well it fits."),
};
/** Worded to suit either side. */
const REASONS = {
  meaning: t("closeness in meaning"),
  shared_words: t("words shared with the prompt"),
  answers_a_question: t("how much of the question it covers"),
  lead: t("its score beside ordinary matches"),
  states_a_fact: t("the rule or fact that it states"),
  day_asked_for: t("the date asked for"),
  named_file: t("its turn's edit of a file that the prompt names"),
  like_this_project: t("the prompt's fit with this project"),
  unheard_words: t("words of the prompt that memory lacks"),
  store_size: t("the size of the store"),
  other_matches: t("comparison with the other matches"),
  prior: t("the doubt that every match starts with"),
};

export function reasons({ verdict, part, relevance_from: source, main_reasons: main }) {
  const sentences = [VERDICTS[verdict], PARTS[part], SOURCES[source]].filter(Boolean);
  const side = (title, sign) => {
    const named = Object.entries(main).filter(([, odds]) => odds * sign > 0).map(reason);
    return named.length > 0 && meta(h("b", title), ...named);
  };
  return h("div.reasons", sentences.length > 0 && meta(...sentences), side(t("For"), 1), side(t("Against"), -1));
}

const reason = ([name, odds]) => `${REASONS[name] ?? spelled(name)} ${odds > 0 ? "+" : ""}${odds.toFixed(1)}`;
