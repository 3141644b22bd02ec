// Bars of turns retained and blocks injected, by hour or by day.

import { h } from "./dom.js";
import { number } from "./format.js";
import { language, t } from "./i18n.js";
import { empty } from "./widgets.js";

const SERIES = { turns: t("Turns retained"), injections: t("Injections") };
const SPANS = {
  hours: { count: 48, format: { weekday: "short", hour: "numeric" }, start: hoursAgo },
  days: { count: 30, format: { month: "short", day: "numeric" }, start: daysAgo },
};

export function plot(activity, span) {
  const buckets = bucketed(activity, SPANS[span]);
  const highest = Math.max(...buckets.flatMap((bucket) => [bucket.turns, bucket.injections]));
  if (!highest) return empty(t("No activity in this period. `recalld setup` connects your coding agents."));
  const step = 10 ** Math.floor(Math.log10(highest / 2));
  const top = 2 * Math.ceil(Math.ceil(highest / 2 / step) * step);
  const total = (name) => number(buckets.reduce((sum, bucket) => sum + bucket[name], 0));
  return h(
    "figure.plot",
    h("figcaption", Object.keys(SERIES).map((name) => h("span", h(`i.${name}`), SERIES[name], h("b", total(name))))),
    h("div.scale", { "aria-hidden": "true" }, [top, top / 2, 0].map((value) => h("span", number(value)))),
    h("div.bars", buckets.map((bucket) => bars(bucket, top))),
    h("div.axis", { "aria-hidden": "true" }, [0, buckets.length / 2, -1].map((at) => h("span", buckets.at(at).label))),
  );
}

function bars(bucket, top) {
  const title = [bucket.label, ...Object.keys(SERIES).map((name) => `${SERIES[name]}: ${number(bucket[name])}`)].join("\n");
  const bar = (name) => {
    const element = h(`i.${name}`);
    element.style.height = bucket[name] ? `max(2px, ${(100 * bucket[name]) / top}%)` : "0";
    return element;
  };
  return h("div", { title, role: "img" }, Object.keys(SERIES).map(bar));
}

function bucketed(activity, { count, format, start }) {
  const buckets = Array.from({ length: count }, (_, index) => {
    const from = start(count - 1 - index);
    return { from, label: from.toLocaleString(language, format), turns: 0, injections: 0 };
  });
  for (const hour of activity) {
    const bucket = buckets.findLast(({ from }) => from <= new Date(hour.start));
    if (bucket) for (const name in SERIES) bucket[name] += hour[name];
  }
  return buckets;
}

function hoursAgo(hours) {
  return new Date((Math.floor(Date.now() / 3600_000) - hours) * 3600_000);
}

function daysAgo(days) {
  const today = new Date();
  return new Date(today.getFullYear(), today.getMonth(), today.getDate() - days);
}
