// What joins a prompt: the daemon's block for the agent, and word of lasting trouble for the person.

import { randomUUID } from "node:crypto";

import { isPrompt, isSubagent, origin } from "./events.mjs";
import { shorten } from "./text.mjs";
import { warn } from "./warn.mjs";
import { textOf } from "./words.mjs";

const SOURCE = "recalld";
const COMPACTED = "compaction/summary";
// The daemon keeps its own, shorter deadline unless its back end is a remote server.
const DAEMON_DEADLINE_MS = 8500;
const WAIT = { timeoutMs: 9000, silenceMs: 1800 };
const LASTING_MS = 3_600_000;

export class Advisor {
  #daemon;
  #spool;
  #publisher;
  #executable;
  #tools;
  #states = new WeakMap();

  /** `tools` is the set of the names that have been registered, which is filled later. */
  constructor(daemon, spool, publisher, executable, tools) {
    this.#daemon = daemon;
    this.#spool = spool;
    this.#publisher = publisher;
    this.#executable = executable;
    this.#tools = tools;
  }

  observe(session, event) {
    if (event.type === COMPACTED) Object.assign(this.#stateOf(session), { reset: true, justCompacted: true });
  }

  /** The messages to add to a step: to a turn's first if it has a prompt, and to the first after a compaction. */
  async advise(session, messages, step, signal) {
    if (step === 1 && !messages.length) return []; // dsh ends such a turn, and a block would keep it going.
    const { header } = session;
    const state = this.#stateOf(session);
    const prompts = step === 1 || state.justCompacted ? messages.filter(isPrompt) : [];
    if (!prompts.length && !state.justCompacted) return [];
    // One try, so that a frozen daemon does not hold up every step. `reset` waits for the next prompt.
    state.justCompacted = false;
    // The block needs this session's work so far, or what the person has just said in a session that is still open.
    if (state.reset || (!state.begun && !isSubagent(header))) await this.#publisher.flush(signal);
    state.begun = true;
    // After a subagent's task, dsh appends a block of its own about reporting back.
    const blocks = prompts.flatMap(({ content }) => (isSubagent(header) ? content.slice(0, 1) : content));
    const body = {
      ...origin(header),
      prompt: shorten(textOf(blocks)),
      reset: state.reset,
      tools: this.#tools.has("memory_retain"),
      deadline_ms: DAEMON_DEADLINE_MS,
    };
    const reply = await this.#daemon.call("context", body, { ...WAIT, signal });
    if (reply.ok) state.reset = false;
    const additions = reply.text ? [snapshot(reply.text)] : [];
    const notice = state.warned || isSubagent(header) ? null : await this.#troubleIn(reply);
    if (!notice) return additions;
    state.warned = true;
    warn(notice);
    // The web profile hides a plugin's messages, so there the agent is the only way to the person.
    return [...additions, message(`Tell the user, in one line: ${notice}`, { form: "notice", summary: notice })];
  }

  async #troubleIn(reply) {
    if (!["daemon_down", "timeout"].includes(reply.error)) return reply.notice;
    if ((await this.#spool.ageMs()) < LASTING_MS) return null;
    return `recalld has been down for over an hour; turns are kept for it. Run \`${this.#executable} doctor\`.`;
  }

  #stateOf(session) {
    if (!this.#states.has(session)) this.#states.set(session, stateAfter(session.snapshotEvents?.() ?? []));
    return this.#states.get(session);
  }
}

/** A resumed session may have been compacted, or warned, by an earlier process. */
function stateAfter(history) {
  const state = { begun: false, reset: false, justCompacted: false, warned: false };
  for (const { type, data } of history) {
    if (type === COMPACTED) state.reset = true;
    if (type !== "user/message" || data.source?.kind !== SOURCE) continue;
    if (data.source.form === "notice") state.warned = true;
    else state.reset = false;
  }
  return state;
}

function snapshot(text) {
  return message(text, { form: "snapshot", sections: [{ name: SOURCE, text }] });
}

function message(text, source) {
  return { id: randomUUID(), role: "user", content: [{ type: "text", text }], source: { kind: SOURCE, ...source } };
}
