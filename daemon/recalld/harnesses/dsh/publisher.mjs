// Deliver events in order, in the background. An event leaves the queue only once the daemon or the spool has it.

import { setImmediate as nextTick, setTimeout as sleep } from "node:timers/promises";

import { publishable } from "./text.mjs";
import { warn } from "./warn.mjs";
import { maskedWork } from "./work.mjs";

const SEND_MS = 2000;
// The SDK gives dsh a second to shut down.
const CLOSE_MS = 400;
const FLUSH = { queueMs: 200, daemonSeconds: 0.5, timeoutMs: 600 };
const BATCH_EVENTS = 1000;
// JSON spells a UTF-16 unit in at most six bytes, so a batch stays well within a request's 16 MiB.
const BATCH_CHARS = 1_000_000;
// Reached only while neither the daemon nor the disk takes anything.
const QUEUE_EVENTS = 10_000;

export class Publisher {
  #daemon;
  #spool;
  #queue = [];
  #pumping = null;
  #closing = new AbortController();
  #warned = new Set();

  constructor(daemon, spool) {
    this.#daemon = daemon;
    this.#spool = spool;
  }

  add(events) {
    if (!events.length) return;
    if (this.#queue.length < QUEUE_EVENTS) {
      this.#queue.push(...events.map(masked));
    } else {
      this.#warnOnce(
        `${QUEUE_EVENTS} events are waiting, and newer ones are dropped. \`recalld backfill\` recovers them.`,
      );
    }
    this.#pumping ??= this.#pump();
  }

  /** Wait until what is queued has been delivered, but for no longer than one batch may take. */
  async delivered() {
    await Promise.race([this.#pumping, sleep(SEND_MS, undefined, { ref: false })]);
  }

  /** Have the turns that wait for their batch retained now. The work goes on after this brief wait. */
  async flush(signal) {
    await Promise.race([this.#pumping, sleep(FLUSH.queueMs)]);
    await this.#daemon.call("flush", { timeout: FLUSH.daemonSeconds }, { timeoutMs: FLUSH.timeoutMs, signal });
  }

  /** Give the daemon a moment, then spool the rest. */
  async close() {
    const timer = setTimeout(() => this.#closing.abort(), CLOSE_MS);
    await this.#pumping;
    clearTimeout(timer);
    this.spoolNow();
  }

  /** A batch that is on its way is spooled too. Its ids make that harmless. */
  spoolNow() {
    try {
      while (this.#queue.length) {
        const batch = this.#nextBatch();
        this.#spool.writeSync(batch);
        this.#queue.splice(0, batch.length);
      }
    } catch (error) {
      warn(`${this.#queue.length} events were not saved (${error.message}). \`recalld backfill\` recovers them.`);
      this.#queue = [];
    }
  }

  async #pump() {
    await nextTick(); // Events come in bursts.
    try {
      while (this.#queue.length) {
        const batch = this.#nextBatch();
        if (!(await this.#sent(batch))) await this.#spool.write(batch);
        this.#queue.splice(0, batch.length);
      }
    } catch (error) {
      this.#warnOnce(`the spool cannot be written (${error.code}). Events wait in memory. Run \`recalld doctor\`.`);
    }
    this.#pumping = null;
  }

  /** A refused batch is spooled as well: from there the daemon takes its good events and sets aside only the bad. */
  async #sent(batch) {
    if ((await this.#spool.waiting()).length) return false; // Sending now would overtake what is spooled.
    return (await this.#daemon.call("events", batch, { timeoutMs: SEND_MS, signal: this.#closing.signal })).ok;
  }

  #nextBatch() {
    const batch = [];
    let chars = 0;
    for (const event of this.#queue) {
      batch.push(event);
      chars += (event.text?.length ?? 0) + JSON.stringify([event.files, event.commands]).length;
      if (batch.length === BATCH_EVENTS || chars >= BATCH_CHARS) break;
    }
    return batch;
  }

  #warnOnce(line) {
    if (!this.#warned.has(line)) warn(line);
    this.#warned.add(line);
  }
}

function masked({ files, commands, ...event }) {
  return { ...event, ...(event.text && { text: publishable(event.text) }), ...maskedWork({ files, commands }) };
}
