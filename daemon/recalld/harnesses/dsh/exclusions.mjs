// The pause and the ignore list, which hold with the daemon down too. docs/privacy.md describes the files.

import { existsSync } from "node:fs";
import { dirname, join } from "node:path";

import { readIgnoreList } from "./ignore_list.mjs";

/** The daemon is told only the session's folder, so the plugin asks this of another. An unreadable list covers all. */
export function isIgnored(home, folder) {
  try {
    return readIgnoreList(join(home, "ignore"))(folder);
  } catch {
    return true;
  }
}

/** The events without the text and work that must not be kept. The rest still tells how each turn went. */
export function withheld(home, events) {
  const paused = existsSync(join(home, "paused"));
  const ignores = readIgnoreList(join(home, "ignore"));
  return events.map((event) => {
    const { files, commands, ...rest } = event;
    if ((event.text || files || commands) && (paused || ignores(event.cwd))) return { ...rest, text: "" };
    return files ? { ...event, files: files.filter((file) => !ignores(dirname(file))) } : event;
  });
}
