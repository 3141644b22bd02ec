// The pause and the ignore list, which hold with the daemon down too. docs/privacy.md describes the files.

import { existsSync } from "node:fs";
import { join } from "node:path";

import { readIgnoreList } from "./ignore_list.mjs";

/** The events without the text that must not be kept. The rest of each still tells the daemon how its turn went. */
export function withheld(home, events) {
  const paused = existsSync(join(home, "paused"));
  const ignores = readIgnoreList(join(home, "ignore"));
  return events.map((event) => (event.text && (paused || ignores(event.cwd)) ? { ...event, text: "" } : event));
}
