"""The files, commands and branch of an event, as they may leave the publisher. A value of another shape is ignored."""

from __future__ import annotations

import re

from recalld.client import limits
from recalld.client.redaction import redact

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A here-document, text that is printed into a file, an edit by sed, or a script's source. dsh's work.mjs has the same.
_CARRIES_TEXT = (
    r"<<|\bapply_patch\b"
    r"""|\b(?:echo|printf)\b(?:"[^"]*"|'[^']*'|[^;&|>\n"'])*"""
    r"""(?:(?<![0-9])>>?(?![>&]| */dev/)|\| *(?:sudo +)?(?:tee|patch|git apply|python3?|node)\b)"""
    r"|\bg?sed\b[^;&|]* (?:-[A-Za-z]*i|--in-place)"
    r"|\b(?:python[0-9.]*|node|ruby|perl|php|bun|deno|lua)(?: +-(?!m )[^ ]+(?: +[a-z]+)?){0,4}?"
    r" +(?:-[a-z]*[ce]|(?:--)?eval)[ =]"
)


def masked_branch(value: object) -> str | None:
    """Git calls a detached checkout HEAD, which is no branch."""
    return None if value == "HEAD" else _masked(value, limits.BRANCH_CHARS)


def masked_files(value: object) -> list[str]:
    paths = (_masked(path, limits.PATH_CHARS) for path in _last(value, limits.SENT_FILES))
    return list(dict.fromkeys(path for path in paths if path and path.isprintable()))


def masked_commands(value: object) -> list[dict[str, Any]]:
    """One that is too long is left out, since a part of it is another command. So is one that holds contents."""
    commands = []
    for run in _last(value, limits.SENT_COMMANDS):
        if isinstance(run, dict) and isinstance(run.get("ok"), bool):
            command = _masked(run.get("command"), limits.COMMAND_CHARS)
            if command and not re.search(_CARRIES_TEXT, command, re.ASCII):
                commands.append({"command": command, "ok": run["ok"]})
    return commands


def _last(value: object, most: int) -> list[object]:
    return list(value[-most:]) if isinstance(value, list | tuple) else []


def _masked(value: object, most_chars: int) -> str | None:
    if not isinstance(value, str) or len(value) > most_chars or "\0" in value:
        return None
    masked = redact(value).strip()
    return masked if 0 < len(masked) <= most_chars else None
