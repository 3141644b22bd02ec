// The `config` of the plugin's row.

import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";

import { warn } from "./warn.mjs";

/** A faulty option is named and left at its default: a typing error should not cost a session its memory. */
export function readOptions(config) {
  const options = { home: usualHome(), executable: "recalld", tools: true, instructions: true, order: 950 };
  for (const [key, value] of Object.entries(config ?? {})) {
    if (!Object.hasOwn(options, key)) {
      warn(`the dsh plugin has no option \`${key}\`. It has ${Object.keys(options).join(", ")}.`);
    } else if (typeof value === typeof options[key] && value !== "") {
      options[key] = value;
    } else if (value !== null) {
      warn(`the dsh plugin's option \`${key}\` must be a ${typeof options[key]}. Using ${options[key]}.`);
    }
  }
  return { ...options, home: resolve(options.home.replace(/^~(?=\/|$)/, homedir)) };
}

function usualHome() {
  const { RECALLD_HOME, XDG_DATA_HOME = "" } = process.env;
  return RECALLD_HOME || join(isAbsolute(XDG_DATA_HOME) ? XDG_DATA_HOME : "~/.local/share", "recalld");
}
