"""What the lines of a Codex rollout mean, and which turns a rollback takes back."""

from __future__ import annotations

import re

from recalld.harnesses.adapters.codex.words import is_context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any, Literal

    Kind = Literal[
        "start", "folder", "user", "agent", "answer", "call", "work", "reply", "result", "review", "shown", "complete",
        "abort", "rollback", "unknown",
    ]  # fmt: skip

_PASSED_OVER = {
    "": """
        session_meta compacted world_state token_usage_record retained_context dynamic_tools_updated realtime_item
        security_risk_score inter_agent_communication_metadata
    """.split(),
    "response_item": """
        message reasoning tool_search_output compaction compaction_summary compaction_trigger context_compaction
        configuration_update additional_tools ghost_snapshot other
    """.split(),
    "event_msg": """
        item_completed token_count agent_message agent_reasoning agent_reasoning_raw_content exited_review_mode
        context_compacted thread_settings_applied thread_goal_updated thread_name_updated thread_queue_changed
        undo_completed error mcp_tool_call_end web_search_end image_generation_end exec_command_end
        view_image_tool_call guardian_assessment sub_agent_activity dynamic_tool_call_request dynamic_tool_call_response
        collab_agent_spawn_end collab_agent_interaction_end collab_waiting_end collab_close_end collab_resume_end
    """.split(),
}
_UNMARKED = (None, "unknown")
_HEARTBEAT = "user.heartbeat"
_SUBMITTED = ("user.text", "user.image", "user.audio", _HEARTBEAT)
_GOALS = ("user.goal", "user.goal.omitted")
_ID_CHARS = 200
_MEDIA_TAG = r"</?(?:image|audio)(?: name=[^\n]*)?>"

MEANINGFUL = (
    b'"message"', b'_call"', b'answers\\"', b'"task_', b'"turn_started', b'"turn_complete', b'"turn_aborted"',
    b'"turn_context"', b'"thread_rolled_back"', b'"agent_message"', b'"inter_agent_communication"',
)  # fmt: skip
"""A line that matters to a hook holds one of these, unless it has a tool's result."""


class Step:
    """What one line of a rollout means.

    | `kind` | |
    |---|---|
    | start | The turn `key` begins |
    | complete, abort | The turn ends |
    | folder | `text` is the working folder from here on |
    | user | A message in the user's role. `blocks` are its texts, each with the origin that Codex gave it |
    | agent | A message from another agent |
    | answer | `text` is the turn's answer, unless a call or another answer follows |
    | call | A tool call. If it asks the person, `key` is its id and `text` its arguments |
    | reply | `text` is the result of the call `key` |
    | result | Any other output of a call, or the end of a command or a patch |
    | work | Any other sign that the agent has begun |
    | review, shown | A review begins, and a prompt is shown. `text` is the review's instructions, or that prompt |
    | rollback | `count` prompts are taken back |
    | unknown | `text` names the kind of line |
    """

    def __init__(self, kind: Kind, text: str = "", key: str | None = None) -> None:
        self.kind = kind
        self.text = text
        self.key = key
        self.count = 0
        self.blocks: Sequence[tuple[str, str | None]] = ()
        self.is_scheduled = False
        """Of a turn or a message: an automation sent it."""
        self.is_summary = False
        """Of an answer: it was written for a compaction."""
        self.tool_line: dict[str, Any] | None = None
        """Of a call, a reply or a result: the whole line."""

    def submitted(self) -> list[str]:
        """The texts that were submitted as a prompt. There are none in a message of Codex's own."""
        return [
            text
            for text, origin in self.blocks
            if (origin in _SUBMITTED or (origin in _UNMARKED and not is_context(text)))
            and not (text.startswith("<") and re.fullmatch(_MEDIA_TAG, text))
        ]

    def prolongs(self) -> bool:
        """Whether a Stop hook sent this message, to make the agent go on after its answer."""
        return any(text.startswith("<hook_prompt") for text, _ in self.blocks)

    def unknown_origins(self) -> set[str]:
        """An origin that does not start with `user.` is a part of Codex."""
        origins = {origin for _, origin in self.blocks if origin and origin.startswith("user.")}
        return origins - {*_SUBMITTED, *_GOALS}


def step_of(line: dict[str, Any]) -> Step | None:
    """None for a line of no interest. Raises ValueError for one of the wrong shape."""
    match line:
        case {"type": "turn_context", "payload": dict(payload)}:
            return Step("folder", _text(payload.get("cwd")))
        case {"type": "inter_agent_communication"}:
            return Step("agent")
        case {"type": "response_item" | "event_msg" as group, "payload": {"type": str(kind)} as payload}:
            step = _item(kind, payload, line) if group == "response_item" else _event(kind, payload)
            if step and step.kind in ("call", "reply", "result"):
                step.tool_line = line
            return step or (None if kind in _PASSED_OVER[group] else Step("unknown", f"{group}/{kind}"))
        case {"type": "response_item" | "event_msg" | "turn_context" | "message"}:
            raise ValueError("the payload is missing")
    kind = _text(line.get("type")) or "no type"
    return None if kind in _PASSED_OVER[""] else Step("unknown", kind)


def _item(kind: str, payload: dict[str, Any], line: dict[str, Any]) -> Step | None:
    match kind, payload.get("role"):
        case "message", "user":
            step, texts = Step("user"), _texts(payload.get("content"))
            origins = _at(payload, "internal_chat_message_metadata_passthrough", "content_item_kinds")
            origins = [_text(origin) or None for origin in origins] if isinstance(origins, list) else []
            step.blocks = list(zip(texts, origins + [None] * len(texts), strict=False))
            step.is_scheduled = _HEARTBEAT in origins
            return step
        case "message", "assistant" if payload.get("phase") != "commentary":
            step = Step("answer", "".join(_texts(payload.get("content"))))
            step.is_summary = bool(_at(line, "metadata", "compaction_output"))
            return step
        case ("message", "assistant") | ("web_search_call" | "image_generation_call" | "tool_search_call", _):
            return Step("work")
        case "function_call", _ if payload.get("name") == "request_user_input":
            return Step("call", _text(payload.get("arguments")), _id(payload.get("call_id")))
        case "function_call" | "custom_tool_call" | "local_shell_call", _:
            return Step("call")
        case "function_call_output", _ if isinstance(output := payload.get("output"), str) and '"answers"' in output:
            return Step("reply", output, _id(payload.get("call_id")))
        case "function_call_output" | "custom_tool_call_output", _:
            return Step("result")
        case "agent_message", _:
            return Step("agent")
    return None


def _event(kind: str, payload: dict[str, Any]) -> Step | None:
    if kind == "item_completed" and isinstance(item := payload.get("item"), dict):
        kind, payload = _text(item.get("type")), item
    match kind:
        case "task_started" | "turn_started":
            step = Step("start", key=_id(payload.get("turn_id")))
            step.is_scheduled = _text(_at(payload, "turn_attribution", "turn_trigger")).startswith("automation_")
            return step
        case "task_complete" | "turn_complete":
            return Step("complete")
        case "turn_aborted":
            return Step("abort")
        case "CommandExecution" | "FileChange" | "patch_apply_end":
            return Step("result")
        case "entered_review_mode" | "EnteredReviewMode":
            return Step("review", _text(_at(payload, "target", "instructions") or payload.get("prompt")))
        case "user_message" | "UserMessage":
            return Step("shown", "".join(_texts(payload.get("message") or payload.get("content"))))
        case "thread_rolled_back":
            if type(count := payload.get("num_turns")) is not int:
                raise ValueError("a rollback has no count")
            step = Step("rollback")
            step.count = count
            return step
    return None


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _text(value: object) -> str:
    if not (value is None or isinstance(value, str)):
        raise ValueError("not a text")
    return value or ""


def _id(value: object) -> str | None:
    """It becomes part of an event, and one bad event would refuse those that are sent with it."""
    if len(text := _text(value)) > _ID_CHARS or not text.isprintable() or text.isspace():
        raise ValueError("not an id")
    return text or None


def _texts(content: object) -> list[str]:
    if isinstance(content, list) and all(isinstance(block, dict) for block in content):
        return [_text(block.get("text")) for block in content]
    return [_text(content)]


def rolled_back(turns: list[list[Any]], count: int) -> list[Any]:
    """Take `count` prompts off a list of `[turn, its number of prompts, …]`, and give the turns that are undone.

    Codex counts every prompt, one that steers a turn too, and drops all that follows the earliest of them. A turn
    whose first prompt stands is kept whole.
    """
    undone: list[Any] = []
    promptless: list[Any] = []
    while turns and count > 0:
        turn, prompts = turns[-1][:2]
        if prompts > count:
            turns[-1][1] -= count
            return undone + promptless
        turns.pop()
        promptless.append(turn)
        if prompts:
            undone += promptless
            promptless, count = [], count - prompts
    return undone


def subagent_of(header: object) -> Any:
    """Given a `session_meta` payload: what kind of subagent wrote the rollout, such as `review`, if one did."""
    return _at(header, "source", "subagent")


def parent_of(header: object) -> Any:
    """The session whose agent spawned this one. Codex's own subagents, such as the one that compacts, have none."""
    return _at(subagent_of(header), "thread_spawn", "parent_thread_id")


def continuation_of(file_name: str) -> str:
    """A revert goes on in a new file, `rollout-TIME-SESSION_ID.jsonl`. Gives that id, by which such files sort."""
    stem = file_name.partition(".jsonl")[0]
    return stem[-36:] if stem[-37:-36] == "_" else ""


def reverted_from(header: object) -> int | None:
    """Given the header of such a file: the `ordinal` from which the lines of the earlier files are undone."""
    base = _at(header, "history_base")
    ordinal = 0 if base is None else _at(base, "end_ordinal_exclusive")
    return ordinal if isinstance(header, dict) and isinstance(ordinal, int) else None
