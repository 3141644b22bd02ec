// Run the `wake` command of on-demand.json. That command, client/on_demand.py, decides whether a daemon is started.

import { spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";

const BETWEEN_WAKES_MS = 5000;

export class Waker {
  #plan;
  #socketPath;
  #lastMs = -Infinity;

  constructor(home) {
    this.#plan = join(home, "on-demand.json");
    this.#socketPath = join(home, "api.sock");
  }

  /** For a caller that has found the daemon down. Never waits and never throws. */
  wake() {
    if (performance.now() - this.#lastMs < BETWEEN_WAKES_MS) return;
    this.#lastMs = performance.now();
    try {
      const [program, ...words] = JSON.parse(readFileSync(this.#plan, "utf8")).wake;
      spawn(program, words, { detached: true, stdio: "ignore", env: {}, cwd: "/" })
        .on("error", () => {})
        .unref();
    } catch {
      // On-demand start is not installed, or `recalld doctor` names the fault in its file.
    }
  }

  /** Resolves at once, to whether a daemon that starts on demand was found down. */
  async wakeIfDown() {
    if (!existsSync(this.#plan) || (await this.#isListening())) return false;
    this.wake();
    return true;
  }

  #isListening() {
    return new Promise((resolve) => {
      const socket = connect(this.#socketPath).on("error", () => resolve(false));
      socket.on("connect", () => {
        socket.destroy();
        resolve(true);
      });
    });
  }
}
