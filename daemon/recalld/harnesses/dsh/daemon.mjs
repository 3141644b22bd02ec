// Requests to the daemon's socket. Each has a deadline, and none throws.

import { request } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

import { Waker } from "../js/on_demand.mjs";

const TICK_MS = 50;

export class Daemon {
  #socketPath;
  #waker;

  constructor(home) {
    this.#socketPath = join(home, "api.sock");
    this.#waker = new Waker(home);
  }

  wakeIfDown() {
    return this.#waker.wakeIfDown();
  }

  /**
   * POST the body to /v1/<action>, or GET if there is none. Gives the reply, or a failure in the API's shape.
   * With `silenceMs`, the long wait is granted only while the daemon shows that it is alive, so that
   * slow work gets its time and a frozen daemon does not.
   */
  async call(action, body, { timeoutMs, silenceMs, signal }) {
    const over = new AbortController();
    const cancel = () => over.abort();
    if (signal?.aborted) cancel();
    signal?.addEventListener("abort", cancel);
    try {
      return await Promise.race([
        this.#exchange(action, body, over.signal),
        wait(timeoutMs, over.signal).then(timedOut),
        ...(silenceMs ? [this.#silence(silenceMs, over.signal).then(timedOut)] : []),
      ]);
    } catch (error) {
      if (signal?.aborted) return failure("cancelled", "The call was cancelled.");
      this.#waker.wake();
      const cause = `${this.#socketPath}: ${error.code ?? error.name}`;
      return failure("daemon_down", `recalld is not running (${cause}). Start it with \`recalld start\`.`);
    } finally {
      signal?.removeEventListener("abort", cancel);
      cancel();
    }
  }

  async #exchange(action, body, signal) {
    const target = { socketPath: this.#socketPath, path: `/v1/${action}`, method: body ? "POST" : "GET" };
    const response = await new Promise((resolve, reject) => {
      // Its own agent keeps the request clear of any proxy that dsh has set up.
      request({ ...target, headers: { "content-type": "application/json" }, agent: false, signal }, resolve)
        .on("error", reject)
        .end(body && JSON.stringify(body));
    });
    return json(response);
  }

  /** Resolves once the daemon has left a trivial request unanswered. */
  async #silence(ms, signal) {
    do await wait(ms / 2, signal);
    while ((await this.call("tools", undefined, { timeoutMs: ms / 2, signal })).error !== "timeout");
  }
}

/** It counts ticks: time for which dsh blocks the loop, as it does at start-up, is not held against a reply. */
async function wait(ms, signal) {
  for (let left = ms; left > 0; left -= TICK_MS) await sleep(TICK_MS, undefined, { signal });
}

function timedOut() {
  return failure("timeout", "recalld did not answer in time. Check it with `recalld status`.");
}

function failure(error, message) {
  return { ok: false, error, message };
}
