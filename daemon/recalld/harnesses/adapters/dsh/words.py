"""Whose words a dsh session's events hold. dsh/words.mjs has the same rules, and a test compares the two."""

import re
from typing import Any

from recalld.harnesses.words.json_values import parsed
from recalld.harnesses.words.said import Said, answered, typed

_NARRATION_BYTES = 300
_ASK = "ask_user_question"
_PLAN = "exit_plan_mode"
_FEEDBACK = re.compile(r"(?:Error: )?The user chose to keep planning; their feedback: (.*)", re.DOTALL)
_GOAL_ATTACHMENTS = "Reference attachments for the goal objective."
_GOAL_CONTROLS = ("", "clear", "pause", "resume", "edit")


class DshReader:
    """Reads one session's events, in order."""

    def __init__(self, subagent: bool) -> None:
        self._subagent = subagent
        self._calls: dict[str, tuple[str, object]] = {}
        self._worked = False

    def said(self, kind: str, data: dict[str, Any]) -> list[Said]:
        match kind, data:
            case "turn/start", _:
                self._calls, self._worked = {}, False
            case "user/message", {"source": dict(source), "content": content}:
                return self._prompt(source, text_of(content))
            case "command/run", {"name": "goal", "source": {"kind": "user"}, "args": str(words)}:
                return [] if words.strip().lower() in _GOAL_CONTROLS else typed(f"/goal {words.strip()}")
            case "assistant/message", {"message": {"content": content}}:
                return self._answer(content, data.get("interrupted"))
            case "tool/call", {"callId": str(call), "name": name}:
                self._worked = True
                if name in (_ASK, _PLAN):
                    self._calls[call] = name, parsed(data.get("arguments"))
            case "tool/result", {"message": {"toolCallId": str(call), "content": content}} if call in self._calls:
                return _dialogue(*self._calls[call], text_of(content))
            case "tool/ptc-dispatch", {"name": name, "content": content}:
                return _dialogue(name, data.get("arguments"), text_of(content))
        return []

    def outcome(self, reason: object) -> str:
        """recalld's word for the reason of a turn's end. dsh's `interrupted` closes a turn that lost its process."""
        match reason:
            case {"kind": "aborted", "reason": {"kind": "parent"}}:
                return "aborted"
            case {"kind": "aborted"} if self._worked:
                return "interrupted"
            case {"kind": str(kind)}:
                return "unended" if kind == "interrupted" else kind
        return "completed"

    def _prompt(self, source: dict[str, Any], text: str) -> list[Said]:
        if source.get("kind") == "user-question-reply":
            reply = parsed(text)
            return _answers(reply, reply)
        # A subagent's task looks like a prompt, but has no id of a request from the person's client.
        if source.get("kind") != "user" or (self._subagent and not source.get("rpcId")) or text == _GOAL_ATTACHMENTS:
            return []
        return typed(text)

    def _answer(self, content: object, interrupted: object) -> list[Said]:
        text = text_of(content)
        calls_tool = any(block.get("type") == "tool-call" for block in _items(content, dict))
        self._worked = self._worked or calls_tool or bool(text)
        narration = calls_tool and len(text.encode(errors="replace")) < _NARRATION_BYTES
        return [] if interrupted or narration or not text else [Said("assistant", text)]


def text_of(content: object) -> str:
    texts = [block.get("text") for block in _items(content, dict) if block.get("type") == "text"]
    return (content if isinstance(content, str) else "\n\n".join(_items(texts, str))).strip()


def _dialogue(tool: object, arguments: object, result: str) -> list[Said]:
    if tool == _PLAN and (feedback := _FEEDBACK.match(result)):
        return typed(feedback[1])
    return _answers(arguments, parsed(result)) if tool == _ASK else []


def _answers(request: object, reply: object) -> list[Said]:
    questions = _items(request.get("questions") if isinstance(request, dict) else None, dict)
    asked = {str(one.get("id")): one["question"] for one in questions if isinstance(one.get("question"), str)}
    said = []
    for one in _items(reply.get("answers") if isinstance(reply, dict) else None, dict):
        words = _items([", ".join(_items(one.get("selected"), str)), one.get("custom")], str)
        said += answered(asked.get(str(one.get("id")), ""), "\n".join(words))
    return said


def _items(value: object, kind: type) -> list[Any]:
    return [item for item in value if isinstance(item, kind)] if isinstance(value, list) else []
