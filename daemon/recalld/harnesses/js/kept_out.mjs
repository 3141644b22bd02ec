// Sessions that ran with RECALLD_ENABLED=false. client/kept_out.py defines the values and the record.

import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const ON = ["", "1", "true", "t", "yes", "y", "on"];
const NAME_BYTES = 100;

export function isAsked() {
  const value = (process.env.RECALLD_ENABLED ?? "").trim().toLowerCase();
  return !ON.includes(value) && !value.startsWith("${");
}

export class KeptOut {
  #folder;
  #harness;
  #warned = false;

  constructor(home, harness) {
    this.#folder = join(home, "kept-out");
    this.#harness = harness;
  }

  /**
   * Whether an adapter must do nothing for a session. `parent` is the one that started it or that it was forked from.
   * A session that follows its parent is recorded too, so that its own children follow it. Never throws.
   */
  applies(session, parent) {
    if (this.#holds(session)) return true;
    if (!isAsked() && !(parent && this.#holds(parent))) return false;
    this.#record(session);
    return true;
  }

  #holds(session) {
    return existsSync(this.#file(session));
  }

  #record(session) {
    try {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      writeFileSync(this.#file(session), "");
    } catch ({ code }) {
      const risk = "A backfill, or resuming this session without RECALLD_ENABLED=false, would keep it.";
      if (!this.#warned) console.error(`recalld: ${this.#folder} cannot be written (${code}). ${risk}`);
      this.#warned = true;
    }
  }

  #file(session) {
    const name = Buffer.from(`${this.#harness} ${session}`.replace(/\p{Surrogate}/gu, "?"));
    return join(this.#folder, name.subarray(-NAME_BYTES).toString("hex"));
  }
}
