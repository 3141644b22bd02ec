"""The files and commands in a dsh session's events. dsh/tool_use.mjs has the same rules, and gives the reasons."""

import re
from typing import Any

from recalld.client.exclusions import Exclusions
from recalld.harnesses.words.command_folder import in_folder, is_ignored
from recalld.harnesses.words.json_values import parsed
from recalld.harnesses.words.tool_use import ToolUse

_TOOLS = ("bash", "write", "edit", "str_replace_editor")
_STATUS_CHARS = 2000
_SPILL_NOTICE = re.compile(r"\n\n\([^\n]* Full formatted result stored at: [^\n]*\)\Z")
_MOVED_TO_BACKGROUND = re.compile(r"\[still running after \d+ms; moved to background job [^\n]*\]\n[^\n]*\Z")
_STOPPED = re.compile(r"(?m)^\[(?:sandbox: |stopped: )[^\n]*\](?:\n\[[^\n]*\])*\Z")
_EXITED = re.compile(r"(?m)^\[(?:exit code:|Command finished with exit code|shell exited: code) (-?\d+|null)\]\Z")
_KILLED = re.compile(r"(?m)^\[(?:(?:shell )?killed by signal|timed out after|Command timed out)[^\n]*\]\Z")
_SHELL_RESET = re.compile(r"\nThe persistent bash shell was reset[^\n]*\Z")
_JOB_EXITED = re.compile(r"exit code: (-?\d+)")


class DshToolUseReader:
    """Reads one session's events, in order."""

    def __init__(self, cwd: str | None, exclusions: Exclusions) -> None:
        self._cwd = cwd
        self._exclusions = exclusions
        self._calls: dict[str, tuple[str, object]] = {}
        self._in_background: dict[str, str] = {}
        self._job_results: dict[str, bool] = {}

    def read(self, kind: str, data: dict[str, Any], into: ToolUse) -> None:
        match kind, data:
            case "turn/start" | "turn/end", _:
                self._calls, self._in_background, self._job_results = {}, {}, {}
            case "tool/call", {"callId": str(call), "name": name} if name in _TOOLS:
                self._calls[call] = name, parsed(data.get("arguments"))
            case "tool/result", {"message": {"toolCallId": str(call)} as result} if call in self._calls:
                self._finish(call, *self._calls.pop(call), dict(result) | {"meta": data.get("meta")}, into)
            case "tool/ptc-dispatch", {"name": name} if name in _TOOLS:
                self._finish(str(data.get("subCallId")), name, data.get("arguments"), data, into)
            case "job/settled", {"toolCall": {"callId": str(call)}, "detail": str(detail)}:
                if exited := _JOB_EXITED.fullmatch(detail):
                    self._job_results[call] = exited[1] == "0"
                    self._finish_job(call, into)

    def _finish(self, call: str, tool: str, arguments: object, result: dict[str, Any], into: ToolUse) -> None:
        given, meta = _fields(arguments), _fields(result.get("meta"))
        if not result.get("isError"):
            if tool == "bash":
                self._finish_command(call, given, meta, _ending_of(result.get("content")), into)
            elif given.get("command") != "view":
                into.edited(_text_or(meta.get("path"), given.get("file_path"), given.get("path")), self._cwd)
        self._job_results.pop(call, None)

    def _finish_command(
        self, call: str, given: dict[str, Any], meta: dict[str, Any], ending: str, into: ToolUse
    ) -> None:
        folder = _text_or(meta.get("cwd"), given.get("workdir"))
        if is_ignored(folder, self._cwd, self._exclusions):
            return
        command = in_folder(_text_or(given.get("command")), folder, self._cwd)
        if given.get("run_in_background") is True or _MOVED_TO_BACKGROUND.search(ending):
            self._in_background[call] = command
            self._finish_job(call, into)
        elif (ok := _succeeded(ending, "description" in given)) is not None:
            into.ran(command, ok)

    def _finish_job(self, call: str, into: ToolUse) -> None:
        if call in self._in_background and call in self._job_results:
            into.ran(self._in_background.pop(call), self._job_results.pop(call))


def _ending_of(content: object) -> str:
    if isinstance(content, list):
        content = next((one.get("text") for one in map(_fields, reversed(content)) if one.get("type") == "text"), None)
    return _SHELL_RESET.sub("", _SPILL_NOTICE.sub("", _text_or(content)[-_STATUS_CHARS:]))


def _succeeded(ending: str, described: bool) -> bool | None:
    if _STOPPED.search(ending):
        return None
    if exited := _EXITED.search(ending):
        return exited[1] == "0"
    if _KILLED.search(ending):
        return False
    return True if described else None


def _fields(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text_or(*values: object) -> str:
    return next((value for value in values if isinstance(value, str) and value), "")
