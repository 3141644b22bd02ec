// What the daemon's codes are called on the page.

import { isChinese, t } from "./i18n.js";
import chinese from "./zh-codes.js";

export const TYPES = { world: t("Prompts and facts"), experience: t("Agent's work"), observation: t("Observations") };
export const STATES = {
  active: t("Active"),
  retracted: t("Retracted"),
  superseded: t("Superseded"),
  pruned: t("Pruned"),
  repeat: t("Repeat"),
  aborted: t("Aborted"),
};
/** Those that are not simply spelled out. */
const WORDS = {
  ...TYPES,
  ...STATES,
  person: t("User"),
  agent: t("Agent"),
  unknown: t("Unknown author"),
  pasted: t("Pasted"),
  project: t("This project"),
  others: t("Other projects"),
  injected: t("Given"),
  carried_on: t("Carried on"),
  missed_deadline: t("Missed the deadline"),
  not_relevant: t("Not relevant enough"),
  same_as_prompt: t("Same as the prompt"),
  routine_order: t("Old order"),
  boilerplate: t("Template text"),
  withdrawn: t("Disputed later"),
  over_budget: t("Over the budget"),
  matches: t("Memories"),
  recent: t("Where work stands"),
  rules: t("Rules"),
  hint: t("The request to save a rule"),
  notes: t("Notes"),
  models: t("Mental models"),
  open_turns: t("Turns under way"),
  ended_turns: t("Turns awaiting their batch"),
  spool_files: t("Spooled files"),
  consolidate: t("Consolidate"),
  consolidation: t("Consolidate"),
  refresh: t("Refresh"),
  refresh_mental_model: t("Refresh"),
  nightly: t("Nightly run"),
  "review-prunes": t("Review of earlier prunes"),
  move: t("Move to global"),
  stale_facts: t("Old facts"),
  orphaned_observations: t("Observations without sources"),
  near_duplicates: t("Near-duplicates"),
  global_suggestions: t("Candidates for the global tier"),
};

/** A code in lower case, as a part of a score is shown. */
export const spelled = (code) => (isChinese && chinese[code]) || code.replaceAll("_", " ");
export const word = (code) => WORDS[code] ?? spelled(code).replace(/^./, (first) => first.toUpperCase());
