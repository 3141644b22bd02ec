// Turn dsh's session events into recalld's. The reader of stored dsh history must keep to the same rules.

// Beside a tool call, a short text is narration ("Let me read the config."), and a long one is a finding.
const NARRATION_BYTES = 300;

export class Translator {
  #sessions = new Map();

  /** The events to publish for one of dsh's: one or none. */
  translate(header, event) {
    const fields = fieldsOf(header, event);
    if (!fields) return [];
    const turn = event.data.turn ?? this.#sessions.get(header.id)?.turn; // A user's message has no number.
    this.#sessions.set(header.id, { header, turn, seq: event.seq });
    return [{ ...fields, ...origin(header), harness: "dsh", id: String(event.seq), turn, time: localTime(event.time) }];
  }

  /** A session's end has its last turns retained at once. It may be resumed, and end again under another id. */
  end(id) {
    const last = this.#sessions.get(id);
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

export function textOf(content) {
  const texts = content.filter((block) => block.type === "text").map((block) => block.text);
  return texts.join("\n\n").trim();
}

function fieldsOf(header, { type, data, surfaceOp = "append" }) {
  if (surfaceOp !== "append") return null; // Compaction is rewriting what was published before.
  switch (type) {
    case "turn/start":
      return { type };
    case "turn/end":
      return { type, reason: data.reason?.kind };
    case "user/message":
      // A subagent's task looks like a prompt, but the parent model wrote it.
      return isPrompt(data) && !isSubagent(header) ? message("user", textOf(data.content)) : null;
    case "assistant/message":
      return data.interrupted ? null : message("assistant", answerIn(data.message.content));
    default:
      return null;
  }
}

function message(role, text) {
  return text ? { type: "message", role, text } : null;
}

function answerIn(content) {
  const text = textOf(content);
  const callsTool = content.some((block) => block.type === "tool-call");
  return callsTool && Buffer.byteLength(text) < NARRATION_BYTES ? "" : text;
}

/** RFC 3339 with the local offset, so that an evening is remembered as one. */
function localTime(epochMs) {
  const minutes = -new Date(epochMs).getTimezoneOffset();
  const clock = new Date(epochMs + minutes * 60_000).toISOString().slice(0, -1);
  const offset = new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16);
  return `${clock}${minutes < 0 ? "-" : "+"}${offset}`;
}
