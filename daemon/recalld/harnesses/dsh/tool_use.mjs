// The files and commands in a session's events. adapters/dsh/tools.py has the same rules, and a test compares the two.

import { resolve } from "node:path";

import { isIgnored } from "./exclusions.mjs";
import { parsed } from "./words.mjs";
import { maskedCommand, SENT_COMMANDS, SENT_FILES } from "./work.mjs";

const TOOLS = ["bash", "write", "edit", "str_replace_editor"];
// dsh gives a command's status only in the last lines of its result.
const STATUS_CHARS = 2000;
const SPILL_NOTICE = /\n\n\([^\n]* Full formatted result stored at: [^\n]*\)$/;
const MOVED_TO_BACKGROUND = /\[still running after \d+ms; moved to background job [^\n]*\]\n[^\n]*$/;
const STOPPED = /(?:^|\n)\[(?:sandbox: |stopped: )[^\n]*\](?:\n\[[^\n]*\])*$/;
const EXITED = /(?:^|\n)\[(?:exit code:|Command finished with exit code|shell exited: code) (-?\d+|null)\]$/;
const KILLED = /(?:^|\n)\[(?:(?:shell )?killed by signal|timed out after|Command timed out)[^\n]*\]$/;
const SHELL_RESET = /\nThe persistent bash shell was reset[^\n]*$/;
const JOB_EXITED = /^exit code: (-?\d+)$/;

/** Reads one session's events, in order. It keeps paths and commands, and never a tool's output or a file's contents. */
export class ToolUseReader {
  #home;
  #cwd;
  #calls = new Map();
  #inBackground = new Map();
  #jobResults = new Map();
  #files = [];
  #commands = [];

  constructor(home, cwd) {
    this.#home = home;
    this.#cwd = resolve(cwd ?? "/");
  }

  read(type, data) {
    switch (type) {
      case "turn/end":
        for (const pending of [this.#calls, this.#inBackground, this.#jobResults]) pending.clear();
        break;
      case "tool/call":
        if (TOOLS.includes(data.name)) this.#calls.set(data.callId, callOf(data.name, parsed(data.arguments)));
        break;
      case "tool/result": {
        const id = data.message.toolCallId;
        this.#finish(id, this.#calls.get(id), data.message, data.meta);
        break;
      }
      case "tool/ptc-dispatch": // A tool that the model called from a program.
        if (TOOLS.includes(data.name)) this.#finish(data.subCallId, callOf(data.name, data.arguments), data, data.meta);
        break;
      case "job/settled": {
        const exited = JOB_EXITED.exec(data.detail);
        if (exited) this.#jobResults.set(data.toolCall?.callId, exited[1] === "0");
        this.#finishJob(data.toolCall?.callId);
      }
    }
  }

  /** What has been read since the last call. */
  take() {
    return { files: this.#files.splice(0), commands: this.#commands.splice(0) };
  }

  #finish(id, call, result, meta) {
    if (call && !result.isError) {
      if (call.command) this.#finishCommand(id, call, result, meta);
      else this.#edited(textOr(meta?.path, call.path));
    }
    this.#calls.delete(id);
    this.#jobResults.delete(id);
  }

  #finishCommand(id, call, result, meta) {
    const folder = resolve(this.#cwd, textOr(meta?.cwd, call.workdir) ?? "");
    if (folder !== this.#cwd && isIgnored(this.#home, folder)) return;
    const command = inFolder(call.command, folder, this.#cwd);
    const ending = endingOf(result.content);
    if (call.background || MOVED_TO_BACKGROUND.test(ending)) {
      this.#inBackground.set(id, command);
      this.#finishJob(id);
    } else {
      this.#ran(command, succeeded(ending, call.described));
    }
  }

  /** A job can end before or after its call has returned. */
  #finishJob(id) {
    if (!this.#inBackground.has(id)) return;
    this.#ran(this.#inBackground.get(id), this.#jobResults.get(id));
    if (this.#jobResults.delete(id)) this.#inBackground.delete(id);
  }

  #edited(path) {
    const file = path && resolve(this.#cwd, path);
    if (file && !this.#files.includes(file) && this.#files.push(file) > SENT_FILES) this.#files.shift();
  }

  #ran(command, ok) {
    if (ok !== undefined && this.#commands.push({ command, ok }) > SENT_COMMANDS) this.#commands.shift();
  }
}

/** What is needed of a call's arguments. Null if the call will not count. */
function callOf(tool, input) {
  if (tool !== "bash") return input?.command === "view" ? null : { path: textOr(input?.file_path, input?.path) };
  if (!maskedCommand(input?.command)) return null;
  const { command, workdir, run_in_background, description } = input;
  return { command, workdir, background: run_in_background === true, described: description !== undefined };
}

function endingOf(content) {
  const last = Array.isArray(content) ? content.findLast((block) => block?.type === "text")?.text : content;
  return (textOr(last) ?? "").slice(-STATUS_CHARS).replace(SPILL_NOTICE, "").replace(SHELL_RESET, "");
}

/** The usual shell tool takes a description and marks only a failure. The persistent one marks every end. */
function succeeded(ending, described) {
  if (STOPPED.test(ending)) return undefined;
  const exited = EXITED.exec(ending);
  if (exited) return exited[1] === "0";
  if (KILLED.test(ending)) return false;
  return described ? true : undefined;
}

/** The command as it can be run from the session's folder. */
function inFolder(command, folder, cwd) {
  if (folder === cwd) return command;
  return `cd ${quoted(folder.startsWith(`${cwd}/`) ? folder.slice(cwd.length + 1) : folder)} && ${command}`;
}

function quoted(word) {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`;
}

function textOr(...values) {
  return values.find((value) => typeof value === "string" && value);
}
