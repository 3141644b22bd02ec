// Turn dsh's session events into recalld's.

import { ToolUseReader } from "./tool_use.mjs";
import { Reader } from "./words.mjs";

export class Translator {
  #sessions = new Map();
  #readers = new Map();
  #home;

  constructor(home) {
    this.#home = home;
  }

  /** The events to publish for one of dsh's. */
  translate(header, event) {
    if ((event.surfaceOp ?? "append") !== "append") return []; // Compaction is rewriting what was published before.
    const { words, toolUse } = this.#readersOf(header);
    toolUse.read(event.type, event.data);
    const said = fieldsOf(words, event).map((one, at) => ({ id: at ? `${event.seq}+${at}` : `${event.seq}`, ...one }));
    const found = withWork(said, toolUse, event);
    if (!found.length) return [];
    const turn = event.data.turn ?? this.#sessions.get(header.id)?.turn; // A user's message has no number.
    this.#sessions.set(header.id, { header, turn, seq: event.seq });
    const common = { ...origin(header), harness: "dsh", turn, time: localTime(event.time) };
    return found.map((fields) => ({ ...common, ...fields }));
  }

  /** A session's end has its last turns retained at once. It may be resumed, and end again under another id. */
  end(id) {
    const last = this.#sessions.get(id);
    const toolUse = this.#readers.get(id)?.toolUse;
    this.#readers.delete(id);
    if (!this.#sessions.delete(id)) return [];
    const common = { ...origin(last.header), harness: "dsh", time: localTime(Date.now()) };
    const unended = workAlone(toolUse, `end-${last.seq}`).map((one) => ({ ...common, turn: last.turn, ...one }));
    return [...unended, { type: "session/end", ...common, id: `end-${last.seq}` }];
  }

  endAll() {
    return [...this.#sessions.keys()].flatMap((id) => this.end(id));
  }

  #readersOf(header) {
    if (!this.#readers.has(header.id)) {
      const toolUse = new ToolUseReader(this.#home, header.cwd);
      this.#readers.set(header.id, { words: new Reader(isSubagent(header)), toolUse });
    }
    return this.#readers.get(header.id);
  }
}

/** A session that a person forked has a parent too, but is no subagent. */
export function origin(header) {
  return { session: header.id, cwd: header.cwd, parent: isSubagent(header) ? header.parentSession : undefined };
}

export function isSubagent(header) {
  return header.origin === "subagent";
}

/** dsh has an open set of sources, and only this one is a prompt. */
export function isPrompt(message) {
  return message.source?.kind === "user";
}

function fieldsOf(reader, { type, seq, data }) {
  const messages = reader.said(type, data).map((said) => ({ type: "message", ...said }));
  if (type === "turn/start") return [{ type }];
  if (type === "turn/end") return [{ type, reason: reader.outcome(data.reason) }];
  if (type !== "command/run" || !messages.length) return messages;
  // A command runs beside dsh's turns, so it is a turn of its own.
  return [...messages, { type: "turn/end", reason: "completed" }].map((one) => ({ ...one, turn: `command-${seq}` }));
}

/** Files and commands go with the agent's next words, or alone if the turn ends or is compacted first. */
function withWork(said, toolUse, { type, seq }) {
  if (type === "assistant/message") return said.map((one) => ({ ...one, ...toolUse.take() }));
  return type === "turn/end" || type.startsWith("compaction/") ? [...workAlone(toolUse, seq), ...said] : said;
}

function workAlone(toolUse, name) {
  const work = toolUse.take();
  const event = { type: "message", id: `work-${name}`, role: "assistant", text: "", ...work };
  return work.files.length || work.commands.length ? [event] : [];
}

/** RFC 3339 with the local offset, so that an evening is remembered as one. */
function localTime(epochMs) {
  const minutes = -new Date(epochMs).getTimezoneOffset();
  const clock = new Date(epochMs + minutes * 60_000).toISOString().slice(0, -1);
  const offset = new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16);
  return `${clock}${minutes < 0 ? "-" : "+"}${offset}`;
}
