"""Copilot's history: one log of events for each session."""

from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any

from recalld.client import layout
from recalld.client.exclusions import Exclusions
from recalld.harnesses.adapters.copilot.log import LoggedTurn, LogReader
from recalld.harnesses.history.lines import files_under, records
from recalld.harnesses.history.records import Damage, SessionFile, Turn, UnreadableHistory
from recalld.harnesses.words.tool_results import tool_use_of

_KINDS = ("abort", "user.message", "human_response.recorded")
# Every release adds kinds to these families, none of which is for what the person says.
_FAMILIES = "assistant external_tool hook mcp model permission session skill subagent system tool tool_search".split()


def sources(home: Path, damage: Damage) -> list[SessionFile]:
    exclusions = Exclusions(layout.home())
    files = files_under(home / "session-state", 1, "events.jsonl", damage)
    return [SessionFile(file, _turns(file, damage, exclusions)) for file in files]


class _Session:
    """Reads one log, without the copy of another session's with which a fork begins."""

    def __init__(self, damage: Damage) -> None:
        self.reader = LogReader()
        self._damage = damage
        self._copied_before = ""

    def read(self, line: dict[str, Any]) -> list[LoggedTurn]:
        if str(line.get("timestamp")) < self._copied_before:
            return []
        ended, kind = self.reader.read(line), line["type"]
        self._copied_before = str(line["data"].get("startTime", "")) if kind == "session.start" else ""
        if kind not in _KINDS and kind.partition(".")[0] not in _FAMILIES:
            self._damage.unknown[f"copilot: {kind:.80}"] += 1
        if self.reader.open and not self.reader.folder:
            raise UnreadableHistory("its first line, which names the session's folder, is damaged")
        return ended


def _turns(file: Path, damage: Damage, exclusions: Exclusions) -> Iterator[Turn]:
    session = _Session(damage)
    for logged in chain.from_iterable(records(file, damage, session.read)):
        yield _turn(logged, file.parent.name, exclusions)
    for logged in session.reader.open.values():
        yield _turn(logged, file.parent.name, exclusions)


def _turn(logged: LoggedTurn, session: str, exclusions: Exclusions) -> Turn:
    folder, parent = logged.folders[0], session if logged.agent else None
    turn = Turn(logged.agent or session, folder, parent, outcome=logged.outcome, id=logged.key, branch=logged.branch)
    turn.visited = set(logged.folders)
    turn.tool_use = tool_use_of(logged.tools.results, folder, exclusions)
    for line, time, said in logged.messages:
        turn.hear(line, said, datetime.fromisoformat(time))
    return turn
