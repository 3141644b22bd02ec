// Runs `recalld-hook opencode` for OpenCode, and gives the model what comes back. All judgement is the hook's.
// Installed loaders name this file, so it never moves.

import { execFile } from "node:child_process";

// The hook keeps to shorter deadlines of its own.
const PROMPT_MS = 12_000;
const USUAL_MS = 3_000;
const TOAST_MS = 15_000;
// How many sessions are ended on leaving. The daemon retains the turns of earlier ones once they are idle.
const RECENT_SESSIONS = 4;

/** OpenCode's hooks. `hook` is the command that runs recalld-hook, and `server` is recalld's entry under `mcp`. */
export function hooks({ client, directory }, { hook, server }) {
  const calls = new HookCalls(hook, directory, client);
  // By session, the block for the rest of a turn that was compacted.
  const afterCompaction = new Map();
  return neverThrowing(client, {
    config(config) {
      const own = config.mcp?.recalld;
      config.mcp = { ...config.mcp, recalld: own?.type ? own : { ...server, ...own } };
    },

    // OpenCode stores a command's expansion as if it had been typed, so what was typed is stored beside it.
    "command.execute.before"({ command, arguments: given }, { parts }) {
      // A subtask's title is made from its prompt only while it has no other part, so there this one must show.
      const ignored = !parts.some((part) => part.type === "subtask");
      parts.push(ownPart("command", `/${command} ${given ?? ""}`.trim(), ignored));
    },

    async "chat.message"({ sessionID }, { message, parts }) {
      const fields = { turn_id: message.id, time: message.time.created, parts: parts.map(withoutContents) };
      const block = await calls.call(sessionID, "UserPromptSubmit", fields, PROMPT_MS);
      if (!block) return;
      afterCompaction.delete(sessionID);
      // Parts are ordered by id. Being ignored keeps the block from the model that writes the session's title.
      const last = parts.map((part) => part.id).sort().at(-1);
      parts.push({ ...ownPart("memory", block, true), id: `${last}m`, sessionID, messageID: message.id });
    },

    async "experimental.chat.messages.transform"(_, { messages }) {
      const block = await afterCompaction.get(messages[0]?.info.sessionID);
      const first = messages.find(({ info }) => info.role === "user");
      messages.forEach((message, at) => {
        const added = block && message === first ? [ownPart("memory", block, false)] : [];
        if (added.length || message.parts.some(isMemory)) {
          messages[at] = { ...message, parts: [...message.parts.map(shown), ...added] };
        }
      });
    },

    event({ event: { type, properties } }) {
      if (type === "session.idle") calls.call(properties.sessionID, "Stop");
      if (type === "session.compacted") {
        const { sessionID } = properties;
        afterCompaction.set(sessionID, calls.call(sessionID, "SessionStart", { source: "compact" }));
      }
    },

    // OpenCode waits for this, and not for `event`, so it is what saves the answer of `opencode run`.
    dispose: () => Promise.all(calls.recent().map((session) => calls.call(session, "SessionEnd"))),
  });
}

/** Runs the hook, for each session one call after another. */
class HookCalls {
  #last = new Map();

  constructor(command, cwd, client) {
    Object.assign(this, { command, cwd, client });
  }

  recent() {
    return [...this.#last.keys()].slice(-RECENT_SESSIONS);
  }

  /** Gives the block, if there is one by the deadline. */
  call(session, event, fields = {}, ms = USUAL_MS) {
    const input = JSON.stringify({ hook_event_name: event, session_id: session, cwd: this.cwd, ...fields });
    const done = Promise.resolve(this.#last.get(session))
      .then(() => this.#run(input, ms))
      .then((printed) => this.#blockOf(JSON.parse(printed || "{}")))
      .catch((error) => log(this.client, error));
    this.#last.delete(session);
    this.#last.set(session, done);
    return within(ms, done);
  }

  #run(input, timeout) {
    const [program, ...options] = this.command;
    return new Promise((resolve, reject) => {
      const child = execFile(program, options, { timeout, killSignal: "SIGKILL" }, (error, printed, complaint) => {
        if (complaint) log(this.client, complaint.trim());
        error ? reject(error) : resolve(printed);
      });
      child.stdin.on("error", () => {}).end(input);
    });
  }

  #blockOf({ block, notice }) {
    const toast = { message: notice, variant: "warning", duration: TOAST_MS };
    if (notice) attempt(() => this.client.tui.showToast({ body: toast }));
    return block;
  }
}

function ownPart(kind, text, ignored) {
  return { type: "text", text, synthetic: true, ignored, metadata: { recalld: kind } };
}

function isMemory(part) {
  return part.metadata?.recalld === "memory";
}

function shown(part) {
  return isMemory(part) ? { ...part, ignored: false } : part;
}

/** An attachment's `url` can hold the whole file. */
function withoutContents({ url, ...part }) {
  return part;
}

function within(ms, promise) {
  let timer;
  const late = new Promise((resolve) => (timer = setTimeout(resolve, ms)));
  return Promise.race([promise, late]).finally(() => clearTimeout(timer));
}

/** An error in a hook would fail the person's prompt. */
function neverThrowing(client, handlers) {
  const guarded = (handler) => async (...given) => {
    try {
      await handler(...given);
    } catch (error) {
      log(client, error);
    }
  };
  return Object.fromEntries(Object.entries(handlers).map(([name, handler]) => [name, guarded(handler)]));
}

function log(client, error) {
  attempt(() => client.app.log({ body: { service: "recalld", level: "warn", message: `recalld: ${error}` } }));
}

function attempt(request) {
  Promise.resolve().then(request).catch(() => {});
}
