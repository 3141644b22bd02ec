// Turn dsh's session events into recalld's.

import { Reader } from "./words.mjs";

export class Translator {
  #sessions = new Map();
  #readers = new Map();

  /** The events to publish for one of dsh's. */
  translate(header, event) {
    if (!this.#readers.has(header.id)) this.#readers.set(header.id, new Reader(isSubagent(header)));
    const found = fieldsOf(this.#readers.get(header.id), event);
    if (!found.length) return [];
    const turn = event.data.turn ?? this.#sessions.get(header.id)?.turn; // A user's message has no number.
    this.#sessions.set(header.id, { header, turn, seq: event.seq });
    const common = { ...origin(header), harness: "dsh", turn, time: localTime(event.time) };
    return found.map((fields, at) => ({ ...common, id: at ? `${event.seq}+${at}` : String(event.seq), ...fields }));
  }

  /** A session's end has its last turns retained at once. It may be resumed, and end again under another id. */
  end(id) {
    const last = this.#sessions.get(id);
    this.#readers.delete(id);
    if (!this.#sessions.delete(id)) return [];
    const time = localTime(Date.now());
    return [{ type: "session/end", ...origin(last.header), harness: "dsh", id: `end-${last.seq}`, time }];
  }

  endAll() {
    return [...this.#sessions.keys()].flatMap((id) => this.end(id));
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

function fieldsOf(reader, { type, seq, data, surfaceOp = "append" }) {
  if (surfaceOp !== "append") return []; // Compaction is rewriting what was published before.
  const messages = reader.said(type, data).map((said) => ({ type: "message", ...said }));
  if (type === "turn/start") return [{ type }];
  if (type === "turn/end") return [{ type, reason: reader.outcome(data.reason) }];
  if (type !== "command/run" || !messages.length) return messages;
  // A command runs beside dsh's turns, so it is a turn of its own.
  return [...messages, { type: "turn/end", reason: "completed" }].map((one) => ({ ...one, turn: `command-${seq}` }));
}

/** RFC 3339 with the local offset, so that an evening is remembered as one. */
function localTime(epochMs) {
  const minutes = -new Date(epochMs).getTimezoneOffset();
  const clock = new Date(epochMs + minutes * 60_000).toISOString().slice(0, -1);
  const offset = new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16);
  return `${clock}${minutes < 0 ? "-" : "+"}${offset}`;
}
