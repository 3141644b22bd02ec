"""Remember that a turn has been in an ignored folder, so that the rest of it stays out wherever it goes on.

Each hook call is a new process, so a session's current turn has a small file in the home. It holds no conversation.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import time

from recalld.client import layout
from recalld.client.exclusions import Exclusions
from recalld.client.ignore_list import names_in

_SUFFIX = ".visits"
_FOLDER_IN_TRANSCRIPT = rb'"cwd": ?("/(?:[^"\\]|\\.)*")'
# A harness that was killed never ends its turn.
_ABANDONED_SECONDS = 3600


class Visits:
    """The folders that a session's current turn has been in, by its hook calls and its transcript."""

    def __init__(self, file: str) -> None:
        self._file = file
        self.launched_in: str | None = None
        self.turn: str | None = None
        self.is_open = False
        self.folders: list[str] = []
        self.transcript: str | None = None
        self.read_to = 0
        with contextlib.suppress(OSError, ValueError), open(file, "rb") as stream:
            vars(self).update(json.load(stream))

    @classmethod
    def of_session(cls, home: str, harness: str, session: str) -> Visits:
        return cls(layout.mark(home, harness, session) + _SUFFIX)

    def begin(self, turn: str | None, transcript: str | None) -> None:
        """A prompt that steers a running turn begins no new one."""
        if not (turn and turn == self.turn):
            self.turn, self.folders, self.transcript, self.read_to = turn, [], transcript, 0
            with contextlib.suppress(OSError):
                self.read_to = os.path.getsize(transcript or "")
        self.is_open = True

    def ignored(self, exclusions: Exclusions) -> str | None:
        """The first of the folders that is on the ignore list."""
        since, self.read_to = folders_in(self.transcript, self.read_to)
        self.folders = list(dict.fromkeys([*self.folders, *since]))
        return next(filter(exclusions.ignores, self.folders), None)

    def save(self) -> None:
        state = {name: value for name, value in vars(self).items() if name != "_file"}
        layout.write_mark(self._file, json.dumps(state))

    def is_under_way(self) -> bool:
        files = [file for file in (self._file, self.transcript) if file and os.path.exists(file)]
        return self.is_open and any(time.time() - os.path.getmtime(file) < _ABANDONED_SECONDS for file in files)


def folders_in(transcript: str | None, start: int = 0) -> tuple[list[str], int]:
    """The working folders that a transcript names from an offset on, and the offset after its last whole line.

    Between two hook calls the agent can enter a folder and leave it again, which only the transcript shows.
    """
    found: dict[bytes, None] = {}
    with contextlib.suppress(OSError), open(transcript or "", "rb") as stream:
        stream.seek(start)
        for line in stream:
            found |= dict.fromkeys(re.findall(_FOLDER_IN_TRANSCRIPT, line))
            start += len(line) if line.endswith(b"\n") else 0
    folders = []
    for quoted in found:
        with contextlib.suppress(ValueError):
            folders.append(json.loads(quoted))
    return folders, start


def ignored_from(home: str, launched_in: str, exclusions: Exclusions) -> str | None:
    """An ignored folder that a running turn has been in, if its session was launched in this one.

    An MCP server knows only where it was launched, and not which session calls it.
    """
    marks = os.path.join(home, layout.MARKS)
    for name in names_in(marks):
        if not name.endswith(_SUFFIX):
            continue
        visits = Visits(os.path.join(marks, name))
        here = visits.is_under_way() and os.path.realpath(visits.launched_in or "/") == os.path.realpath(launched_in)
        if here and (folder := visits.ignored(exclusions)):
            return folder
    return None
