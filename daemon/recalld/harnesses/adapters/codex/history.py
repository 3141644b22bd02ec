"""Codex: a rollout file for each session, and one more for each revert. Older ones do not mark their turns."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from recalld.capture.turns import ABORTED, COMPLETED, INTERRUPTED, UNDONE
from recalld.client import layout
from recalld.client.exclusions import Exclusions
from recalld.harnesses.adapters.codex import rollout, words
from recalld.harnesses.adapters.codex.branch import branch_after, branch_in
from recalld.harnesses.adapters.codex.earlier_reading import EarlierTurn, earlier_prompt
from recalld.harnesses.adapters.codex.prompts import CustomPrompts
from recalld.harnesses.adapters.codex.rollout import Step, continuation_of
from recalld.harnesses.adapters.codex.tools import CodexTools, has_items
from recalld.harnesses.history.earlier_reading import earlier_text
from recalld.harnesses.history.fields import HistoryId, HistoryTime
from recalld.harnesses.history.lines import COMPRESSED, files_under, records
from recalld.harnesses.history.records import Damage, HistoryMessage, SessionFile, Turn
from recalld.harnesses.words.tool_results import ToolResult, tool_use_of

_UUID_CHARS = 36
_UNIQUE_ID_CHARS = 32  # Shorter ids are counters, which start again in each session.
_KIND_CHARS = 80


class _Header(BaseModel):
    id: HistoryId
    cwd: str | None = None
    parent: HistoryId | None = None
    is_internal: bool = False
    reverted_from: int | None = None
    branch: str | None = None
    is_itemised: bool = False


class _Place(BaseModel):
    timestamp: HistoryTime
    ordinal: int | None = None


@dataclass
class _ReadTurn:
    """A turn, with what a later rollback or revert needs."""

    turn: Turn
    ordinal: int | None
    is_undone: bool = False


@dataclass
class _Home:
    """What the files of one Codex home share while they are read."""

    custom: CustomPrompts
    damage: Damage
    exclusions: Exclusions
    is_undone: dict[str, bool]
    """By turn id. A fork's copy of a turn fares as the original does, whatever the fork takes back."""


def sources(home: Path, damage: Damage) -> list[SessionFile]:
    """Their names put them oldest first, so a fork comes after the session that it copies."""
    files = [
        file
        for folder in ("sessions", "archived_sessions")
        for file in files_under(home / folder, 3, "rollout-*.jsonl*", damage)
        if file.suffix in (".jsonl", *COMPRESSED)
    ]
    reverted = {_session_of(file) for file in files if continuation_of(file.name)}
    sessions = defaultdict(list)
    for file in sorted(files, key=lambda file: file.name):
        sessions[session if (session := _session_of(file)) in reverted else file].append(file)
    shared = _Home(CustomPrompts(str(home)), damage, Exclusions(layout.home()), {})
    return [SessionFile(files[0], _turns(files, shared)) for files in sessions.values()]


def _session_of(file: Path) -> str:
    return file.name.partition(".jsonl")[0].removesuffix(f"_{continuation_of(file.name)}")[-_UUID_CHARS:]


def _turns(files: list[Path], home: _Home) -> Iterator[Turn]:
    """A session is read whole first, since its last line can undo its first turn."""
    turns: list[_ReadTurn] = []
    standing: list[tuple[int, _ReadTurn]] = []
    for _, file in sorted({continuation_of(file.name): file for file in files}.items()):
        if not (reader := _read(file, home)):
            continue
        cut = reader.header.reverted_from
        while standing and cut is not None and standing[-1][0] >= cut:
            standing.pop()[1].is_undone = True
        turns += reader.turns
        standing += [(one.ordinal, one) for one in reader.turns if one.ordinal is not None]
    kept = {one.turn.id for one in turns if not one.is_undone}
    for one in turns:
        turn = one.turn
        if turn.id and len(turn.id) >= _UNIQUE_ID_CHARS:
            one.is_undone = home.is_undone.setdefault(turn.id, turn.id not in kept)
        turn.outcome = UNDONE if one.is_undone else turn.outcome
        yield turn.answers_only() if turn.parent else turn


def _parse(line: dict[str, Any]) -> _Header | Step | tuple[Step, _Place] | None:
    if line.get("type") == "session_meta":
        if not isinstance(payload := line.get("payload"), dict):
            raise ValueError("the payload is missing")
        parent = rollout.parent_of(payload)
        is_internal = bool(rollout.subagent_of(payload) and not parent)
        known = {"parent": parent, "is_internal": is_internal, "reverted_from": rollout.reverted_from(payload)}
        return _Header.model_validate(
            payload | known | {"branch": branch_in(payload), "is_itemised": has_items(payload)}
        )
    if not (step := rollout.step_of(line)) or step.kind == "unknown":
        return step
    if step.kind == "folder":
        step.text.encode()  # A lone surrogate names no folder.
    return step, _Place.model_validate(line)


def _read(file: Path, home: _Home) -> "_Rollout | None":
    reader = None
    try:
        for line in records(file, home.damage, _parse):
            if isinstance(line, Step):
                _count_unknown(home.damage, line.text)
            elif isinstance(line, tuple):
                reader = reader or _Rollout(_Header.model_construct(id=_session_of(file)), home)
                reader.read(*line)
            elif reader is None:  # A later header is the parent's, copied by a fork.
                if line.is_internal:
                    return None
                reader = _Rollout(line, home)
    except OSError as error:
        home.damage.unreadable[file] = error.strerror or str(error)
    if reader:
        reader.close(None)
    return reader


def _count_unknown(damage: Damage, kind: str) -> None:
    damage.unknown[f"codex: {ascii(kind[:_KIND_CHARS])[1:-1]}"] += 1


class _Rollout:
    """The turns of one file, as its lines are read."""

    def __init__(self, header: _Header, home: _Home) -> None:
        self.header = header
        self.turns: list[_ReadTurn] = []
        self._home = home
        self._standing: list[list[Any]] = []
        self._cwd = header.cwd
        self._branch = header.branch
        self._review: str | None = None
        self._user_lines = 0
        self._begin()

    def _begin(self, start: Step | None = None, ordinal: int | None = None) -> None:
        self._turn = Turn(self.header.id, self._cwd, self.header.parent, id=start.key if start else None)
        self._earlier = EarlierTurn(self._turn.id)
        self._ordinal = ordinal
        self._is_marked = bool(start)
        self._is_scheduled = bool(start and start.is_scheduled)
        self._has_worked = False
        self._prompts = 0
        self._answer: HistoryMessage | None = None
        self._questions: dict[str, str] = {}
        self._tools = CodexTools(self.header.is_itemised)
        self._results: list[ToolResult] = []

    def read(self, step: Step, place: _Place) -> None:
        if step.tool_line:
            self._results += self._tools.read(step.tool_line, self._turn.id)
        match step.kind:
            case "start":
                self.close(None)
                self._begin(step, place.ordinal)
            case "complete":
                self._review = None
                self.close(COMPLETED)
            case "abort":
                self._answer = self._review = None
                self.close(INTERRUPTED if self._has_worked else ABORTED)
            case "rollback":
                self.close(None)
                for undone in rollout.rolled_back(self._standing, step.count):
                    undone.is_undone = True
            case "folder":
                self._move(step.text)
            case "user":
                self._hear_user(step, place.timestamp)
            case "agent":
                self._prompts += 1
            case "review":
                self._review = step.text
            case "shown" if self._review is not None:
                self._hear_review(step.text, place.timestamp)
            case "reply" if step.key and step.key in self._questions:
                said = words.dialogue(self._questions.pop(step.key), step.text)
                self._turn.hear(self._id(step.key), [] if self._turn.parent else said, place.timestamp)
            case "answer" | "call" | "work":
                self._hear_agent(step, place.timestamp)

    def close(self, outcome: str | None) -> None:
        turn = self._turn
        turn.add(self._answer)
        turn.outcome = outcome or (COMPLETED if self._answer else None)
        turn.tool_use = tool_use_of(self._results, turn.cwd, self._home.exclusions)
        self._branch = branch_after(self._branch, self._results)
        turn.branch = self._branch if turn.cwd == self.header.cwd else None
        if turn.messages or turn.misread or self._prompts:
            _make_ids_unique(turn.messages)
            self.turns.append(_ReadTurn(turn, self._ordinal))
            self._standing.append([self.turns[-1], self._prompts])
        self._begin()

    def _move(self, cwd: str) -> None:
        if self._answer and not self._is_marked:
            self.close(None)
        if self._turn.messages or self._turn.misread:
            self._turn.visited.add(self._cwd)
        self._turn.cwd = self._cwd = cwd or self._cwd

    def _hear_agent(self, step: Step, time: datetime) -> None:
        self._has_worked |= not step.is_summary
        if step.kind == "call":
            self._earlier.answer("")
            self._answer = None
            self._questions |= {step.key: step.text} if step.key else {}
        elif step.kind == "answer":
            answer = HistoryMessage(self._earlier.answer(step.text), "assistant", step.text, time)
            self._answer = None if step.is_summary else answer
            if step.is_summary and step.text.strip():
                self._turn.misread.append(answer)

    def _hear_user(self, step: Step, time: datetime) -> None:
        for origin in step.unknown_origins():
            _count_unknown(self._home.damage, f"message/{origin}")
        submitted, stored = step.submitted(), earlier_prompt(step)
        if (submitted or stored) and not self._is_marked and self._review is None:
            steers = self._has_worked and not self._answer
            self.close(None)
            self._has_worked = steers
        if self._review is not None and submitted:  # These are the findings, and no prompt was shown before them.
            self._hear_review(self._review, time)
        if submitted or stored or step.prolongs():
            self._turn.add(self._answer)
            self._answer = None
        is_typed = not (step.is_scheduled or self._is_scheduled or self._turn.parent)
        said = words.prompt("\n".join(submitted), self._home.custom) if is_typed else []
        if submitted:
            self._prompts, self._is_scheduled = self._prompts + 1, False
        # A hook is given the texts with nothing between them.
        earlier = [stored, earlier_text("".join(submitted))]
        self._user_lines += 1
        own, line = self._id(f"line{self._user_lines}"), self._earlier.prompt() if stored else None
        if self._turn.parent:  # No backfill stored it, and in a fork its id would be that of the parent's prompt.
            self._turn.hear(f"task{self._user_lines}", [], time, earlier)
        elif line or [one.text for one in said] == [stored]:
            self._turn.hear(line, said, time, earlier)
        else:  # Ids by wording count occurrences, which a text that is new must not add to.
            self._turn.hear(None, [], time, [stored])
            self._turn.hear(own, said, time, [text for text in earlier if text != stored])

    def _hear_review(self, text: str, time: datetime) -> None:
        if not self._is_marked:
            self.close(None)
        self._review = None
        line = self._id("review" if self._turn.id else f"review{self._user_lines}")
        self._turn.hear(line, words.review(text), time, [earlier_text(text)])

    def _id(self, name: str) -> str:
        """For a message that 0.1.0 did not keep. The turn's id comes first, so that a fork's copy is recognised."""
        return f"{self._turn.id}.{name}" if self._turn.id else name


def _make_ids_unique(messages: list[HistoryMessage]) -> None:
    """An answer that a hook made the agent go on from has the id of the next message, which 0.1.0 kept instead."""
    last = {message.id: number for number, message in enumerate(messages)}
    for number, message in enumerate(messages):
        if message.id and last[message.id] != number:
            messages[number] = replace(message, id=f"{message.id}~{number}")
