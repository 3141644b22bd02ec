// The pause and the ignore list, which hold with the daemon down too. docs/privacy.md describes the files.

import { existsSync, readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** The events without the text that must not be kept. The rest of each still tells the daemon how its turn went. */
export function withheld(home, events) {
  const paused = existsSync(join(home, "paused"));
  const ignored = folders(join(home, "ignore")).flatMap(spellings);
  const ignores = (cwd) => cwd && spellings(cwd).some((path) => ignored.some((folder) => path.startsWith(folder)));
  return events.map((event) => (event.text && (paused || ignores(event.cwd)) ? { ...event, text: "" } : event));
}

function folders(file) {
  const lines = existsSync(file) ? readFileSync(file, "utf8").split(/[\r\n]/) : [];
  return lines.map((line) => line.trim().replace(/^~(?=\/|$)/, homedir)).filter((line) => line.startsWith("/"));
}

function spellings(folder) {
  return [resolve(folder), ...(existsSync(folder) ? [realpathSync(folder)] : [])].map((path) => join(path, "/"));
}
