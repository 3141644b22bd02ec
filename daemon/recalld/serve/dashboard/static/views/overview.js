// Health, counts and activity at a glance.

import { call } from "../api.js";
import { h } from "../dom.js";
import { number, when } from "../format.js";
import { t } from "../i18n.js";
import { plot } from "../plot.js";
import { current, link, remember } from "../route.js";
import { card, empty, finding, live, meta, pairs, select, table } from "../widgets.js";
import { TYPES, word } from "../words.js";

const REFRESH_MS = 15_000;

export function overview({ project }) {
  // Health comes by itself, since the counts can wait long for a server that is down.
  const status = live(async () => health(await call("status")));
  const stock = live(async (refresh) => inventory(await call("inventory", { project }), project, refresh));
  const work = live(async () => workings(...(await Promise.all([call("status"), call("hygiene/runs", { limit: 1 })]))));
  const timer = setInterval(() => {
    if (!status.isConnected) return clearInterval(timer);
    const idle = (region) => region.ariaBusy !== "true" && !region.contains(document.activeElement);
    if (!document.hidden) [status, stock, work].filter(idle).forEach((region) => region.refresh());
  }, REFRESH_MS);
  return [status, stock, work];
}

function health(status) {
  const verdict = status.healthy ? t("Memory is healthy") : t("Memory needs attention");
  return [
    h(
      "div.heading",
      h("h1", h(`i.dot.${status.healthy ? "good" : "bad"}`), verdict),
      meta(
        t("Back end: {name}", { name: status.backend }),
        t("Search by meaning: {state}", { state: word(status.semantic) }),
        t("Messages captured: {count}", { count: number(status.stored.messages) }),
        `recalld ${status.version}`,
      ),
    ),
    status.findings.map(finding),
  ];
}

function inventory({ counts, activity }, project, refresh) {
  const span = current().span === "hours" ? "hours" : "days";
  const onchange = ({ target }) => {
    remember({ span: target.value });
    refresh();
  };
  const spans = select({ "aria-label": t("Period"), onchange }, [["days", t("30 days")], ["hours", t("48 hours")]], span);
  const tiles = Object.entries(counts ?? {}).map(([tier, byType]) => tile(tier, byType, project));
  return [
    counts ? h("div.columns", tiles) : empty(t("The back end cannot be reached, so there are no counts.")),
    card(t("Activity in all projects"), plot(activity, span), spans),
  ];
}

function tile(tier, byType, project) {
  const total = Object.values(byType).reduce((sum, count) => sum + count);
  const title = { project, global: word(tier), others: project ? word(tier) : t("All projects") }[tier];
  const href = link("memories", tier === "others" ? { project: "", tier: "project" } : { tier });
  const parts = Object.keys(TYPES).map((type) => `${word(type)} ${number(byType[type])}`);
  return h("a.card.tile", { href }, h("h2", title), h("b", number(total)), meta(...parts));
}

function workings(status, { runs: [run] }) {
  const counted = (counts) => Object.entries(counts).map(([name, count]) => [word(name), number(count)]);
  const listed = (entries, ifNone) => (entries.length ? pairs(entries) : empty(ifNone));
  const harnesses = Object.entries(status.harnesses).map(([name, time]) => [name, when(time)]);
  return [
    h(
      "div.columns",
      card(t("Backlog"), pairs(counted(status.backlog))),
      card(t("Last event by harness"), listed(harnesses, t("No harness has sent an event."))),
      card(t("Prompts since the start"), listed(counted(status.prompts), t("No prompt has asked for context."))),
      Object.keys(status.skipped).length > 0 && card(t("Skipped events"), pairs(counted(status.skipped))),
    ),
    card(t("Last nightly run"), run ? report(run) : empty(t("There has been no nightly run yet.")), run && when(run.started)),
  ];
}

function report(run) {
  if (!run.finished) return empty(t("It has not finished."));
  const audit = (tier) => Object.entries(tier.audit).map(([name, count]) => `${word(name)} ${number(count)}`).join(", ");
  const row = (tier) => [
    h("a", { href: link("upkeep", { project: tier.project, part: "audit" }) }, tier.project || word("global")),
    ...[tier.pruned, tier.observations, tier.refreshed].map(number),
    audit(tier) || "—",
  ];
  return [
    run.undone && h("p.notice.warn", t("This run was undone.")),
    table([t("Project"), t("Pruned"), t("Observations"), t("Refreshed"), t("Audit")], run.tiers.map(row)),
  ];
}
