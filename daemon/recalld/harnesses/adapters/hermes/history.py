"""Hermes Agent: one SQLite database, in which compaction and branching write earlier turns again."""

import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import zip_longest
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, TypeAdapter

from recalld.capture.past_turns import RUNNING
from recalld.capture.turns import ABORTED, INTERRUPTED, UNDONE, UNENDED_AFTER_SECONDS
from recalld.client import layout
from recalld.client.exclusions import Exclusions
from recalld.harnesses.adapters.hermes import state
from recalld.harnesses.adapters.hermes.earlier_reading import EarlierMessage, earlier_messages, wording_of
from recalld.harnesses.adapters.hermes.tools import FinishedCall, finished_calls, joined, tool_use_of
from recalld.harnesses.adapters.hermes.words import HermesRow, HermesTurn, beside_result, prompted, row_of, turns_in
from recalld.harnesses.history.fields import HistoryId, HistoryTime
from recalld.harnesses.history.records import Damage, SessionFile, Turn, UnreadableHistory
from recalld.harnesses.words.said import Said

_UNATTENDED = ("cron", "subagent")
_SPEAKERS = ("user", "assistant", "tool")
_WORDLESS = ("system", "session_meta")
_TIME = TypeAdapter[HistoryTime](HistoryTime)


class _Session(BaseModel):
    id: HistoryId
    source: str | None = None
    cwd: str | None = None
    git_repo_root: str | None = None
    git_branch: str | None = None
    parent_session_id: str | None = None
    options: str | None = Field(None, alias="model_config")
    ended_at: Any = None
    end_reason: Any = None


def sources(home: Path, damage: Damage) -> list[SessionFile]:
    file = home / state.FILE
    if not file.exists():
        return []
    sessions = {}
    for row in _select(file, "SELECT * FROM sessions ORDER BY rowid"):
        try:
            sessions[row["id"]] = _Session.model_validate(row)
        except ValueError:
            damage.lines[file] += 1
    exclusions = Exclusions(layout.home())
    return [
        SessionFile(file, _turns(file, session, sessions.get(session.parent_session_id or ""), damage, exclusions))
        for session in sessions.values()
        if session.source not in _UNATTENDED and '"_delegate_from"' not in (session.options or "")
    ]


def _select(file: Path, query: str, *parameters: str) -> list[dict[str, Any]]:
    try:
        return state.select(file, query, *parameters)
    except sqlite3.Error as error:
        raise UnreadableHistory(str(error)) from None


def _rows(file: Path, session: str, damage: Damage) -> Iterator[HermesRow]:
    for values in _select(file, "SELECT * FROM messages WHERE session_id = ? ORDER BY rowid", session):
        if (role := values["role"]) in _SPEAKERS:
            try:
                yield row_of(values | {"timestamp": _TIME.validate_python(values["timestamp"]).timestamp()})
            except (ValueError, RecursionError):
                damage.lines[file] += 1
                yield HermesRow(role, number=values.get("id", 0))  # Blank, it still parts its turn from the one before.
        elif role not in _WORDLESS:
            damage.unknown[f"hermes: {role!s:.80}"] += 1


def _turns(
    file: Path, session: _Session, parent: _Session | None, damage: Damage, exclusions: Exclusions
) -> Iterator[Turn]:
    rows = list(_rows(file, session.id, damage))
    inherited = [row for row in _rows(file, parent.id, Damage()) if not row.undone] if parent else []
    own = _without_copies(rows, inherited)
    marked = any(row.finished for row in rows)
    outcomes = _outcomes(session, own, marked)
    earlier = _earlier(rows, inherited, own)
    repeated = {turn.prompt.text: turn for turn in own if not turn.prompt.undone}
    copied = {
        prompt: {one.text for _, said in _said(turn, marked) for one in said} for prompt, turn in repeated.items()
    }
    cwd = session.cwd or session.git_repo_root or (parent.cwd if parent else None)
    occurrences: Counter[str] = Counter()
    left_behind = _unfinished_work(parent, inherited)
    own_calls = _finished_calls_by_turn(rows, own)
    for stored, outcome in zip(own, outcomes, strict=True):
        turn = Turn(session.id, cwd, outcome=outcome, id=str(stored.prompt.number), branch=session.git_branch)
        # A compaction in mid-turn leaves the turn's beginning behind, and the turn goes on in a copy.
        goes_on = outcome == INTERRUPTED and stored.prompt.compacted and repeated[stored.prompt.text] is not stored
        for row, said in _said(stored, marked):
            if goes_on and all(one.text in copied[stored.prompt.text] for one in said):
                said = []
            if old := earlier.get(row.number):
                misread = [old.text] if row.role == "user" else []
                turn.hear(old.id, said, _time_of(row), misread)
            elif said:  # Wording and occurrence last when Hermes rewrites its rows.
                occurrences[wording := wording_of(row.role, "\n".join(one.text for one in said))] += 1
                turn.hear(f"{wording}-{occurrences[wording]}", said, _time_of(row))
        calls = joined(left_behind.pop(stored.prompt.text, []), own_calls[stored.prompt.number])
        if goes_on:
            left_behind[stored.prompt.text] = calls
        else:
            turn.tool_use = tool_use_of(calls, cwd, exclusions)
        yield turn


def _finished_calls_by_turn(rows: Sequence[HermesRow], own: Sequence[HermesTurn]) -> dict[int, list[FinishedCall]]:
    """By the row of its prompt. An unanswered turn also has those that it made in a copy, after a compaction."""
    calls = {turn.prompt.number: finished_calls(turn.rows) for turn in own}
    originals: dict[str, int] = {}
    for turn in turns_in(row for row in rows if not row.undone):
        if turn.last_text:
            continue
        if turn.prompt.number in calls:
            originals[turn.prompt.text] = turn.prompt.number
        elif (original := originals.get(turn.prompt.text)) is not None:
            calls[original] = joined(calls[original], finished_calls(turn.rows))
    return calls


def _unfinished_work(parent: _Session | None, inherited: Sequence[HermesRow]) -> dict[str, list[FinishedCall]]:
    """By its prompt, the work of a turn that a compaction moved from the parent into this session."""
    last = turns_in(inherited)[-1:] if parent and parent.end_reason == "compression" else []
    return {turn.prompt.text: finished_calls(turn.rows) for turn in last if not turn.last_text}


def _time_of(row: HermesRow) -> datetime:
    return datetime.fromtimestamp(row.time or 0).astimezone()


def _said(turn: HermesTurn, marked: bool) -> Iterator[tuple[HermesRow, list[Said]]]:
    yield turn.prompt, prompted(turn.prompt.text)
    # Compaction can keep the answer of a turn whose prompt it summarised.
    answer = None if turn.prompt.is_summary or not turn.prompt.text else turn.answer(marked)
    for row in turn.rows:
        yield row, [Said("assistant", row.text)] if row is answer else beside_result(row)


def _without_copies(rows: Sequence[HermesRow], inherited: Sequence[HermesRow]) -> list[HermesTurn]:
    answers: defaultdict[str, set[str]] = defaultdict(set)
    results: set[tuple[str | None, str]] = set()

    def note(turn: HermesTurn) -> None:
        answers[turn.prompt.text].add(turn.last_text)
        results.update((row.call, row.text) for row in turn.rows if row.role == "tool")

    for turn in turns_in(inherited):
        note(turn)
    own = []
    turns = sorted(_kept_and_undone(rows), key=lambda turn: turn.prompt.number)
    for turn, following in zip_longest(turns, turns[1:]):
        seen = answers.get(turn.prompt.text, ())
        cut_by_summary = following and following.prompt.is_summary and not turn.last_text
        if turn.prompt.is_summary:  # It can be followed by the end of a turn.
            turn.rows = [row for row in turn.rows if (row.call, row.text) not in results]
        if turn.last_text not in seen and not (seen and cut_by_summary):
            own.append(turn)
        if turn.prompt.compacted:
            note(turn)
    return own


def _kept_and_undone(rows: Sequence[HermesRow]) -> list[HermesTurn]:
    """/undo can begin at a nudge, which leaves the turn's prompt standing."""
    return turns_in(row for row in rows if not row.undone) + turns_in(row for row in rows if row.undone)


def _outcomes(session: _Session, turns: Sequence[HermesTurn], marked: bool) -> list[str]:
    outcomes = [UNDONE if turn.prompt.undone else turn.outcome(marked) for turn in turns]
    if session.end_reason == "compression" and outcomes[-1:] == [INTERRUPTED]:
        outcomes[-1] = ABORTED  # It goes on in the next session, which has a copy.
    # The provider publishes an unanswered turn with the next answer, or when the session ends.
    for at in reversed(range(len(turns))):
        recent = abs(time.time() - (turns[at].prompt.time or 0)) < UNENDED_AFTER_SECONDS
        if session.ended_at or not recent or turns[at].answer(marked):
            break
        if outcomes[at] == INTERRUPTED:
            outcomes[at] = RUNNING
    return outcomes


def _earlier(
    rows: Sequence[HermesRow], inherited: Sequence[HermesRow], turns: Sequence[HermesTurn]
) -> dict[int, EarlierMessage]:
    """An undone turn has the ids under which it was stored before the undo, unless a standing turn has one of them."""
    earlier = earlier_messages((row for row in rows if not row.undone), inherited)
    if undone := [turn for turn in turns if turn.prompt.undone]:
        taken, before = {message.id for message in earlier.values()}, earlier_messages(rows, inherited)
        for turn in undone:
            had = {row.number: before[row.number] for row in (turn.prompt, *turn.rows) if row.number in before}
            if taken.isdisjoint(message.id for message in had.values()):
                earlier |= had
    return earlier
