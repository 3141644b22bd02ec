// Text as it may leave dsh. This mirrors recalld.client.redaction, which gives the reasons, and reads the same rules.

import { readFileSync } from "node:fs";

const LISTS = ["rules", "values", "unless"];
const DATA = JSON.parse(readFileSync(new URL("../../client/redaction.json", import.meta.url), "utf8"), (key, entry) =>
  Array.isArray(entry) && !LISTS.includes(key) ? entry.join("") : entry,
);
const MASK = "[redacted]";
const ROUNDS = 4;
const SEARCHED_AGAIN_CHARS = 200;
const MESSAGE_CHARS = 300_000;
const MARGIN_CHARS = 100_000;
const CUT_MARK = "\n[… shortened by recalld …]\n";
const patterns = new Map();

export function redact(text) {
  for (let round = 0; round < ROUNDS; round++) {
    const spans = secretSpans(text);
    if (!spans.length) break;
    text = masked(text, spans);
  }
  return text;
}

export function publishable(text) {
  return cut(redact(shorten(text, MESSAGE_CHARS + MARGIN_CHARS)), MESSAGE_CHARS);
}

/** Private text goes first, since the cut could take a tag away. */
export function shorten(text, limit = MESSAGE_CHARS) {
  return cut(masked(text, merged([...privateSpans(lowered(text))])), limit);
}

/** Cut the middle out. It counts code points, as Python does, so that a backfill recognises the result. */
function cut(text, limit) {
  if (text.length <= limit) return text;
  const start = [...text.slice(0, 2 * limit + 2)];
  if (start.length <= limit) return text;
  const tail = Math.floor((limit - CUT_MARK.length) / 2);
  const end = [...text.slice(-2 * tail)].slice(-tail);
  return start.slice(0, limit - CUT_MARK.length - tail).join("") + CUT_MARK + end.join("");
}

function secretSpans(text) {
  const lower = lowered(text);
  const secrets = DATA.rules.flatMap((rule) => {
    const subject = rule.match_case ? text : lower;
    return rule.hints.split("|").some((hint) => subject.includes(hint)) ? [...ruleSpans(rule, text, subject)] : [];
  });
  return merged([...privateSpans(lower), ...secrets]);
}

function masked(text, spans) {
  const kept = spans.map(([start], at) => text.slice(spans[at - 1]?.[1] ?? 0, start));
  return [...kept, text.slice(spans.at(-1)?.[1] ?? 0)].join(MASK);
}

function lowered(text) {
  return text.replace(/[A-Z]+/g, (capitals) => capitals.toLowerCase());
}

function merged(spans) {
  const apart = [];
  for (const [start, stop] of spans.sort((one, other) => one[0] - other[0])) {
    const last = apart.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(stop, last[1]);
    else apart.push([start, stop]);
  }
  return apart;
}

function* privateSpans(lower) {
  const opened = [];
  for (const found of lower.matchAll(compiled(DATA.private.tag, "g"))) {
    if (matchAt(DATA.private.quoted, lower, found.index)) continue;
    if (!found[1]) opened.push(found.index);
    else if (opened.length) yield [opened.pop(), found.indices[0][1]];
  }
  for (const start of opened) if (!matchAt(DATA.private["need not close"], lower, start)) yield [start, lower.length];
}

function* ruleSpans(rule, text, subject) {
  if (!rule.within) return yield* foundSpans(rule, rule.find, text, subject, 0);
  for (const region of subject.matchAll(compiled(rule.within, "g"))) {
    const find = rule.find.replace("<<columns before>>", region[1].split(/[|,]/).length - 1);
    yield* foundSpans(rule, find, text, region.at(-1), region.indices.at(-1)[0]);
  }
}

function* foundSpans(rule, find, text, part, offset) {
  const pattern = compiled(find, "g", rule.hints);
  for (let at = 0; at < part.length; ) {
    pattern.lastIndex = at;
    const found = pattern.exec(part);
    if (!found) return;
    const [start, end] = found.indices[0];
    at = Math.max(end, start + 1);
    if (!rule.values) yield [offset + start, offset + end];
    for (const value of (rule.values ?? []).map((name) => DATA.values[name])) {
      const candidate = matchAt(value.pattern, text, offset + end);
      if (!candidate) continue;
      const stop = candidate.indices[1][1] - offset;
      if (isSecret(candidate[1], value)) {
        yield candidate.indices[1];
        at = Math.max(at, stop);
        break;
      }
      at = Math.max(at, stop - [...candidate[1]].slice(-SEARCHED_AGAIN_CHARS).join("").length);
    }
  }
}

function isSecret(candidate, value) {
  const passes = (test) => matchAt(`<<${test}>>`, candidate, 0);
  return passes(value.if) && !value.unless.some(passes);
}

function matchAt(source, text, at) {
  const pattern = compiled(source, "y");
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** With the flag `u` an emoji is one character, and with `s` a dot takes U+2028, both as in Python. */
function compiled(source, flag, hints = "") {
  const key = flag + source + hints;
  if (!patterns.has(key)) {
    const named = { ...DATA.fragments, ...DATA.tests, hints: hints.replaceAll(".", "[.]") };
    const expanded = (text) => text.replace(/<<([\w ]+)>>/g, (_whole, name) => `(?:${expanded(named[name])})`);
    patterns.set(key, new RegExp(expanded(source), `${flag}dsu`));
  }
  return patterns.get(key);
}
