// What the daemon's codes are called on the page.

import { t } from "./i18n.js";

export const TYPES = { world: t("User"), experience: t("Agent"), observation: t("Observation") };
export const STATES = {
  active: t("Active"),
  retracted: t("Retracted"),
  superseded: t("Superseded"),
  pruned: t("Pruned"),
  repeat: t("Repeat"),
  aborted: t("Aborted"),
};
const WORDS = {
  ...TYPES,
  ...STATES,
  project: t("This project"),
  global: t("Global"),
  others: t("Other projects"),
  repository: t("Repository"),
  injected: t("Given"),
  silent: t("Silent"),
  missed_deadline: t("Missed the deadline"),
  not_relevant: t("Not relevant enough"),
  already_given: t("Already given"),
  same_as_prompt: t("Same as the prompt"),
  over_budget: t("Over the budget"),
  matches: t("Memories"),
  notes: t("Notes"),
  models: t("Mental models"),
  open_turns: t("Turns under way"),
  ended_turns: t("Turns awaiting their batch"),
  operations: t("Operations"),
  spool_files: t("Spooled files"),
  pending: t("Pending"),
  running: t("Running"),
  done: t("Done"),
  failed: t("Failed"),
  cancelled: t("Cancelled"),
  loading: t("Loading"),
  ready: t("Ready"),
  off: t("Off"),
  retain: t("Retain"),
  withdraw: t("Withdraw"),
  consolidate: t("Consolidate"),
  consolidation: t("Consolidate"),
  refresh: t("Refresh"),
  refresh_mental_model: t("Refresh"),
  nightly: t("Nightly run"),
  "review-prunes": t("Review of earlier prunes"),
  retract: t("Retract"),
  restore: t("Restore"),
  correct: t("Correct"),
  supersede: t("Supersede"),
  prune: t("Prune"),
  move: t("Move to global"),
  stale_facts: t("Old facts"),
  superseded_facts: t("Superseded facts"),
  orphaned_observations: t("Observations without sources"),
  near_duplicates: t("Near-duplicates"),
  empty_pages: t("Empty pages"),
  stuck_operations: t("Stuck operations"),
  global_suggestions: t("Candidates for the global tier"),
  default: t("Default"),
  file: t("File"),
  environment: t("Environment"),
};

const SIGNALS = {
  keywords: t("keywords"),
  meaning: t("meaning"),
  neighbours: t("neighbours"),
  session: t("session"),
  dates: t("dates"),
  speaker: t("speaker"),
  substance: t("substance"),
  rule: t("rule"),
  junk: t("junk"),
  recency: t("recency"),
  reranker: t("reranker"),
  current: t("current"),
};

/** A part of a score. */
export const signal = (name) => SIGNALS[name] ?? name;

export function word(code) {
  return WORDS[code] ?? code.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());
}
