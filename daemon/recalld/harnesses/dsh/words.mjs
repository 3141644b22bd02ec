// Whose words a session's events hold. adapters/dsh/words.py has the same rules, and a test compares the two.

// Beside a tool call, a short text is narration ("Let me read the config."), and a long one is a finding.
const NARRATION_BYTES = 300;
const ASK = "ask_user_question";
const PLAN = "exit_plan_mode";
const FEEDBACK = /^(?:Error: )?The user chose to keep planning; their feedback: (.*)/s;
const GOAL_ATTACHMENTS = "Reference attachments for the goal objective.";
const GOAL_CONTROLS = ["", "clear", "pause", "resume", "edit"];

/** Reads one session's events, in order. */
export class Reader {
  #subagent;
  #calls = new Map();
  #worked = false;

  constructor(subagent) {
    this.#subagent = subagent;
  }

  /** The messages in an event, each as a role and a text. */
  said(type, data) {
    switch (type) {
      case "turn/start":
        this.#calls.clear();
        this.#worked = false;
        return [];
      case "user/message":
        return this.#prompt(data.source, textOf(data.content));
      case "command/run":
        return data.name === "goal" && data.source?.kind === "user" ? goal(data.args ?? "") : [];
      case "assistant/message":
        return this.#answer(data.message.content, data.interrupted);
      case "tool/call":
        this.#worked = true;
        if ([ASK, PLAN].includes(data.name)) this.#calls.set(data.callId, data);
        return [];
      case "tool/result": {
        const call = this.#calls.get(data.message.toolCallId);
        return call ? dialogue(call.name, parsed(call.arguments), textOf(data.message.content)) : [];
      }
      case "tool/ptc-dispatch": // A tool that the model called from a program.
        return dialogue(data.name, data.arguments, textOf(data.content));
      default:
        return [];
    }
  }

  /** recalld's word for the reason of a turn's end. dsh's own `interrupted` closes a turn that lost its process. */
  outcome(reason) {
    if (reason?.kind === "aborted" && this.#worked && reason.reason?.kind !== "parent") return "interrupted";
    return reason?.kind === "interrupted" ? "unended" : reason?.kind;
  }

  #prompt(source, text) {
    if (source?.kind === "user-question-reply") {
      const reply = parsed(text);
      return answers(reply?.questions, reply?.answers);
    }
    // A subagent's task looks like a prompt, but has no id of a request from the person's client.
    if (source?.kind !== "user" || (this.#subagent && !source.rpcId) || text === GOAL_ATTACHMENTS) return [];
    return message("user", text);
  }

  #answer(content, interrupted) {
    const text = textOf(content);
    const callsTool = content.some((block) => block.type === "tool-call");
    this.#worked ||= callsTool || text !== "";
    return interrupted || (callsTool && Buffer.byteLength(text) < NARRATION_BYTES) ? [] : message("assistant", text);
  }
}

export function textOf(content) {
  const texts = content.filter((block) => block.type === "text").map((block) => block.text);
  return texts.join("\n\n").trim();
}

/** The model gets the objective only inside dsh's own text, so the command is the one place to find it. */
function goal(words) {
  return GOAL_CONTROLS.includes(words.trim().toLowerCase()) ? [] : message("user", `/goal ${words.trim()}`);
}

function dialogue(tool, input, result) {
  if (tool === PLAN) return message("user", FEEDBACK.exec(result)?.[1]);
  return tool === ASK ? answers(input?.questions, parsed(result)?.answers) : [];
}

function answers(questions, given) {
  const asked = new Map(listOf(questions).map((one) => [one?.id, one?.question]));
  return listOf(given).flatMap((one) => {
    const chosen = listOf(one?.selected).filter(isText).join(", ");
    const words = message("user", [chosen, one?.custom].filter(isText).join("\n"));
    return words.length ? [...message("assistant", asked.get(one.id)), ...words] : [];
  });
}

function message(role, text) {
  return isText(text) && text.trim() ? [{ role, text: text.trim() }] : [];
}

function isText(value) {
  return typeof value === "string";
}

function listOf(value) {
  return Array.isArray(value) ? value : [];
}

export function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}
