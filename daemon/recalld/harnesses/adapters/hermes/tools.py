"""The files and commands in Hermes Agent's messages."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from recalld.client.exclusions import Exclusions
from recalld.harnesses.adapters.hermes.words import HermesRow
from recalld.harnesses.words.command_folder import in_folder, is_ignored
from recalld.harnesses.words.json_values import parsed
from recalld.harnesses.words.tool_use import ToolUse

_TOOLS = ("terminal", "process", "write_file", "patch")
_NOT_RUN = -1
_INTERRUPTED = "[Command interrupted]"
_CUT_BY_COMPACTION = "...[truncated]"
_LEADING_CD = re.compile(r"""\s*cd +(?:([\w./@+][\w./@+-]*)|"([^"$`\\]+)"|'([^']+)') *(?:&&|;|\n|\Z)""")
_FAILED_CD = re.compile(r".{0,200}\bcd: ")
_ANY_CD = re.compile(r"(?:\A|[;&\n])[ \t]*(?:cd|pushd|popd)\b")


class FinishedCall(NamedTuple):
    """A tool call that edited files, or that gave a command's result."""

    call: str
    files: Sequence[object] = ()
    command: str = ""
    workdir: str = ""
    ok: bool = True
    in_background: bool = False
    missed_folder: bool = False
    """A `cd` in it failed."""


def finished_calls(rows: Iterable[HermesRow]) -> list[FinishedCall]:
    """Those among one turn's rows, in order."""
    asked: dict[str, tuple[str, dict[str, Any]]] = {}
    in_background: dict[str, dict[str, Any]] = {}
    finished = []
    for row in rows:
        asked |= _asked_in(row)
        if not (row.call and row.call in asked):
            continue
        tool, given = asked.pop(row.call)
        match tool, _result_of(row):
            case "terminal", {"session_id": str(process)}:
                in_background[process] = given
            case "terminal", {"exit_code": int(code), "output": str(output)} if not given.get("background"):
                finished += [] if output.endswith(_INTERRUPTED) else _ran(row.call, given, code, output)
            case "process", {"status": "exited", "exit_code": int(code)} as result:
                started = in_background.pop(str(given.get("session_id")), {})
                finished += [] if result.get("completion_reason") == "killed" else _ran(row.call, started, code)
            case "write_file" | "patch", result if _took_effect(result):
                files = result.get("files_modified")
                finished.append(FinishedCall(row.call, files if isinstance(files, list) else [given.get("path")]))
    return finished


def joined(earlier: Sequence[FinishedCall], later: Sequence[FinishedCall]) -> list[FinishedCall]:
    """Of a turn that is known in two parts, which may overlap: before a compaction and after it."""
    known = {one.call for one in earlier}
    return [*earlier, *(one for one in later if one.call not in known)]


def tool_use_of(calls: Iterable[FinishedCall], cwd: str | None, exclusions: Exclusions) -> ToolUse:
    """Hermes's shell stays where a command left it, also after a `workdir`. The turn is taken to begin in `cwd`."""
    tool_use, shell_folder = ToolUse(), ""
    for one in calls:
        for path in one.files:
            tool_use.edited(path, cwd)
        folder = one.workdir or shell_folder
        target, _ = _leading_cd(one.command)
        if not is_ignored(str(Path(folder, target)), cwd, exclusions):
            tool_use.ran(in_folder(one.command, "" if target.startswith("/") else folder, cwd), one.ok)
        if one.command and not one.in_background:
            shell_folder = _folder_after(one, folder)
    return tool_use


def _leading_cd(command: str) -> tuple[str, str]:
    """The folder that a command first changes to, if it is plainly written, and the rest of the command."""
    found = _LEADING_CD.match(command)
    return ("".join(found.groups("")), command[found.end() :]) if found else ("", command)


def _folder_after(ran: FinishedCall, folder: str) -> str:
    """Empty where that cannot be told."""
    target, rest = _leading_cd(ran.command)
    if _ANY_CD.search(rest):
        return ""
    return str(Path(folder, target)) if target and not ran.missed_folder else folder


def _asked_in(row: HermesRow) -> dict[str, tuple[str, dict[str, Any]]]:
    calls = parsed(row.tool_calls) if isinstance(row.tool_calls, str) else row.tool_calls
    asked = {}
    for one in calls if isinstance(calls, list) else ():
        match one:
            case {"id": str(call), "function": {"name": str(name), "arguments": arguments}} if name in _TOOLS:
                if isinstance(given := parsed(arguments), dict):
                    asked[call] = name, given
    return asked


def _result_of(row: HermesRow) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):  # Hermes appends remarks of its own to the JSON.
        if isinstance(result := json.JSONDecoder().raw_decode(row.text)[0], dict):
            return result
    return {}


def _took_effect(result: dict[str, Any]) -> bool:
    return not result.get("error") and ("bytes_written" in result or result.get("success") is True)


def _ran(call: str, given: dict[str, Any], code: int, output: str = "") -> list[FinishedCall]:
    command = given.get("command")
    if code == _NOT_RUN or not isinstance(command, str) or command.endswith(_CUT_BY_COMPACTION):
        return []
    workdir, in_background = str(given.get("workdir") or ""), bool(given.get("background"))
    return [FinishedCall(call, (), command, workdir, code == 0, in_background, bool(_FAILED_CD.match(output)))]
