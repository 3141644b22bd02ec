// Tidy one tier: its duplicates, audit findings and background work.

import { call } from "../api.js";
import { h } from "../dom.js";
import { number, prose, when } from "../format.js";
import { t } from "../i18n.js";
import { link } from "../route.js";
import { badge, button, card, empty, finding, heading, list, live, meta, select, toast } from "../widgets.js";
import { word } from "../words.js";
import { memoryRow } from "./memory.js";
import { notes } from "./notes.js";
import { models, pages } from "./summaries.js";

const SHOWN = 20;
const PARTS = {
  duplicates: [word("near_duplicates"), duplicates],
  audit: [t("Audit"), audit],
  operations: [word("operations"), operations],
  models: [word("models"), models],
  pages: [t("Pages"), pages],
  notes: [word("notes"), notes],
};
const NOT_MEMORIES = { empty_pages: "pages", stuck_operations: "operations" };
const TONES = { done: "good", failed: "bad", running: "warn" };

export function upkeep({ project, part, tier }) {
  part = Object.hasOwn(PARTS, part) ? part : "duplicates";
  const where = { project, tier: project && tier !== "global" ? "project" : "global" };
  const tab = ([name, [title]]) =>
    h("a", { id: `part-${name}`, href: link("upkeep", { part: name, tier }), "aria-current": name === part && "page" }, title);
  const onchange = ({ target }) => location.assign(link("upkeep", { part, tier: target.value }));
  const tiers = [...(project ? [["project", project]] : []), ["global", word("global")]];
  return [
    heading(t("Upkeep"), t("One tier at a time: the chosen project's, or the global one.")),
    h("div.card-head", h("nav", Object.entries(PARTS).map(tab)), select({ id: "tier", "aria-label": t("Tier"), onchange }, tiers, where.tier)),
    live((refresh) => PARTS[part][1](where, refresh)),
  ];
}

async function duplicates(where, refresh) {
  const found = await call("hygiene", { ...where, action: "preview", limit: SHOWN });
  const prune = async (ids) => {
    const { pruned } = await call("hygiene", { ...where, action: "prune", dry_run: false, ids });
    toast(t("Pruned: {count}. They can be restored under Memories.", { count: number(pruned) }));
    await refresh();
  };
  const side = (item, label) => h("div", label, memoryRow({ ...item, ...where }, refresh));
  const likeness = ({ id, same, similarity }) =>
    same
      ? badge(t("The same text"))
      : h("div.card-head", badge(t("{percent}% alike", { percent: Math.round(similarity * 100) }), "warn"), button(t("Prune this one"), () => prune([id])));
  const group = ({ keep, duplicates }) =>
    h("div.sides", side(keep, badge(t("Kept"), "good")), h("div", duplicates.map((item) => side(item, likeness(item)))));
  return card(
    word("near_duplicates"),
    [
      found.duplicate_count > found.same_count && h("p.meta", t("Texts that are only alike may differ in meaning. Each goes only if you choose it.")),
      list(found.groups, group, t("There are no near-duplicates.")),
      more(found.group_count, found.groups),
    ],
    found.same_count > 0 && button(t("Prune {count}", { count: number(found.same_count) }), () => prune(), "primary"),
  );
}

async function audit(where, refresh) {
  const { notes, ...lists } = await call("hygiene", { ...where, action: "audit", limit: SHOWN });
  const section = ([name, { count, items }]) => {
    const elsewhere = (item) => h("a", { href: link("upkeep", { tier: where.tier, part: NOT_MEMORIES[name] }) }, item.text);
    const row = name in NOT_MEMORIES ? elsewhere : (item) => memoryRow({ ...item, ...where }, refresh);
    return card(word(name), [list(items, row), more(count, items)], badge(number(count)));
  };
  const sections = [...notes.map(finding), ...Object.entries(lists).filter(([, found]) => found.count).map(section)];
  return sections.length ? sections : card(t("Audit"), empty(t("The audit found nothing.")));
}

async function operations(where, refresh) {
  const scope = { ...where, all_projects: !where.project };
  const listed = (state) => call("operations", { ...scope, action: "list", state, limit: SHOWN });
  const replies = await Promise.all([listed("failed"), listed("pending"), listed()]); // Trouble comes first, however old.
  const all = new Map(replies.flatMap((reply) => reply.operations).map((work) => [work.id, work]));
  const retry = async ({ id }) => {
    await call("operations", { ...scope, action: "retry", id });
    toast(t("It was queued again."));
    await refresh();
  };
  const row = (work) => [
    h(
      "div.card-head",
      meta(
        badge(word(work.state), TONES[work.state]),
        h("b", word(work.kind)),
        when(work.created),
        work.attempts > 1 && t("{count} attempts", { count: work.attempts }),
      ),
      ["failed", "pending", "cancelled"].includes(work.state) && button(t("Retry"), () => retry(work)),
    ),
    work.error && h("p.text", prose(work.error)),
  ];
  return card(word("operations"), list([...all.values()], row, t("There is no background work.")), button(t("Refresh"), refresh));
}

function more(count, shown) {
  return count > shown.length && h("p.meta", t("And {count} more", { count: number(count - shown.length) }));
}
