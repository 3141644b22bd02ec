// An event's files and commands as they may leave dsh. This mirrors recalld.client.work, which gives the reasons.

import { redact } from "./text.mjs";

export const SENT_FILES = 200;
export const SENT_COMMANDS = 200;
const PATH_CHARS = 1024;
const COMMAND_CHARS = 500;
const CARRIES_TEXT = new RegExp(
  [
    /<<|\bapply_patch\b/,
    /\b(?:echo|printf)\b(?:"[^"]*"|'[^']*'|[^;&|>\n"'])*(?:(?<![0-9])>>?(?![>&]| *\/dev\/)|\| *(?:sudo +)?(?:tee|patch|git apply|python3?|node)\b)/,
    /\bg?sed\b[^;&|]* (?:-[A-Za-z]*i|--in-place)/,
    /\b(?:python[0-9.]*|node|ruby|perl|php|bun|deno|lua)(?: +-(?!m )[^ ]+(?: +[a-z]+)?){0,4}? +(?:-[a-z]*[ce]|(?:--)?eval)[ =]/,
  ]
    .map((part) => part.source)
    .join("|"),
);
// As Python's `strip` and `isprintable` have them.
const OUTER_SPACE = /^[\p{White_Space}\x1c-\x1f]+|[\p{White_Space}\x1c-\x1f]+$/gu;
const UNPRINTABLE = /(?! )[\p{C}\p{Z}]/u;

/** The fields `files` and `commands`. One that would be empty is left out. */
export function maskedWork({ files = [], commands = [] }) {
  const paths = files.slice(-SENT_FILES).map((path) => masked(path, PATH_CHARS));
  const runs = commands.slice(-SENT_COMMANDS).map(({ command, ok }) => ({ command: maskedCommand(command), ok }));
  const both = {
    files: [...new Set(paths.filter((path) => path && !UNPRINTABLE.test(path)))],
    commands: runs.filter(({ command, ok }) => command && typeof ok === "boolean"),
  };
  return Object.fromEntries(Object.entries(both).filter(([, list]) => list.length));
}

/** Null for one that is not sent. */
export function maskedCommand(command) {
  const kept = masked(command, COMMAND_CHARS);
  return kept && !CARRIES_TEXT.test(kept) ? kept : null;
}

function masked(value, mostChars) {
  if (typeof value !== "string" || !fits(value, mostChars) || value.includes("\0")) return null;
  const kept = redact(value).replace(OUTER_SPACE, "");
  return kept && fits(kept, mostChars) ? kept : null;
}

/** It counts code points, as Python does. */
function fits(text, mostChars) {
  return text.length <= mostChars || (text.length <= 2 * mostChars && [...text].length <= mostChars);
}
