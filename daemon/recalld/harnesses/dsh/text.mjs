// Text as it may leave dsh. This mirrors recalld.client, and reads the same rules.

import { readFileSync } from "node:fs";

const { mask, rules } = JSON.parse(readFileSync(new URL("../../client/redaction.json", import.meta.url), "utf8"));
// With the `u` flag an emoji is one character, as in Python. That flag allows no backslash before a quote.
const PATTERNS = rules.map(
  ({ pattern, ignore_case }) =>
    new RegExp(
      pattern.replace(/\\(["'])|\\./g, (escape, quote) => quote ?? escape),
      ignore_case ? "giu" : "gu",
    ),
);

const MESSAGE_CHARS = 300_000;
// Redaction sees this much of a message, so that the cut cannot leave half of a secret behind.
const REDACTED_CHARS = MESSAGE_CHARS + 100_000;
const CUT_MARK = "\n[… shortened by recalld …]\n";

export function redact(text) {
  return PATTERNS.reduce((rest, pattern) => rest.replace(pattern, (_match, kept) => (kept ?? "") + mask), text);
}

export function publishable(text) {
  return shorten(redact(shorten(text, REDACTED_CHARS)));
}

/** Cut the middle out. It counts code points, as Python does, so that a backfill recognises the result. */
export function shorten(text, limit = MESSAGE_CHARS) {
  if (text.length <= limit) return text;
  const start = [...text.slice(0, 2 * limit + 2)];
  if (start.length <= limit) return text;
  const tail = Math.floor((limit - CUT_MARK.length) / 2);
  const end = [...text.slice(-2 * tail)].slice(-tail);
  return start.slice(0, limit - CUT_MARK.length - tail).join("") + CUT_MARK + end.join("");
}
