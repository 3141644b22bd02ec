"""What a finished tool call of Gemini CLI amounts to."""

from __future__ import annotations

import json
import re

from recalld.harnesses.words.json_values import objects_in, parsed
from recalld.harnesses.words.said import Said, answered, typed
from recalld.harnesses.words.tool_results import ToolResult

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# These lines follow the output of a command that has ended. Only older versions write those that tell of no failure.
_ENDING = (
    r"(?:\nExit Code: (\S+))?(?:\nSignal: (\S+))?(?:\nBackground PIDs: .*)?"
    r"\nProcess Group PGID: \S+(?:\n</untrusted_context>)?\s*\Z"
)
_NO_FAILURE = (None, "0", "(none)")
_TAIL_CHARS = 2000
_PLAN_REFUSED = "Plan rejected. User feedback: "


def work_of(call: dict[str, Any]) -> ToolResult | None:
    """The status `success` says only that the tool ran. A command's own is in the output."""
    match call.get("name"), arguments := _arguments(call):
        case "write_file" | "replace", {"file_path": file}:
            return ToolResult(None, files=[file])
        case "run_shell_command", {"command": str(command)} if end := re.search(_ENDING, _output(call)[-_TAIL_CHARS:]):
            ok = end[1] in _NO_FAILURE and end[2] in _NO_FAILURE
            return ToolResult(arguments.get("dir_path"), command=command, ok=ok)
    return None


def words_of(call: dict[str, Any]) -> list[Said]:
    """What the person said in a dialogue, or what a subagent reported."""
    match call.get("name"):
        case "ask_user":
            return _answers(objects_in(_arguments(call).get("questions")), parsed(_output(call)))
        case "exit_plan_mode" if (output := _output(call)).startswith(_PLAN_REFUSED):
            return typed(output.removeprefix(_PLAN_REFUSED).rpartition("\n\nThe plan is stored at: ")[0])
        case "complete_task" if report := _report(_arguments(call)):
            return [Said("assistant", report)]
    return []


def _answers(questions: list[dict[str, Any]], reply: object) -> list[Said]:
    answers = reply.get("answers") if isinstance(reply, dict) else None
    return [
        said
        for number, question in enumerate(questions)
        if isinstance(answers, dict) and isinstance(answer := answers.get(str(number)), str)
        for said in answered(str(question.get("question") or ""), answer)
    ]


def _report(value: object) -> str:
    """Each kind of subagent has a schema of its own, most often one text within one or two objects."""
    while isinstance(value, dict) and len(value) == 1:
        (value,) = value.values()
    if isinstance(value, str):
        return value.strip()
    return json.dumps(value, ensure_ascii=False, indent=1) if value else ""


def _arguments(call: dict[str, Any]) -> dict[str, Any]:
    return arguments if isinstance(arguments := call.get("args"), dict) else {}


def _output(call: dict[str, Any]) -> str:
    match call.get("result"):
        case [{"functionResponse": {"response": {"output": str(output)}}}, *_]:
            return output
    return ""
