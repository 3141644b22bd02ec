"""Hermes Agent: one SQLite database, which is opened read-only and may be in use."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, TypeAdapter

from recalld.harnesses.history.earlier_reading import earlier_text
from recalld.harnesses.history.fields import Blocks, HistoryId, HistoryTime
from recalld.harnesses.history.records import Damage, HistoryMessage, SessionFile, Turn, UnreadableHistory

_STRUCTURED = "\0json:"
_UNATTENDED = ("cron", "subagent")
_SUMMARIES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]", "[PRIOR CONTEXT")
_NUDGES = ("[System:", "[Your active task list")
_INTERRUPTION = "Operation interrupted"
_SKILL = "[IMPORTANT: The user has invoked the "
# What precedes and what follows the person's own words, in the expansion of a skill and of a bundle of them.
_SKILL_WORDS = (
    ("alongside the skill invocation: ", "\n\n[Runtime note:"),
    ("\nUser instruction: ", "\n\n[Loaded as part of the "),
)
_BLOCKS = TypeAdapter[Blocks](Blocks)


class _Session(BaseModel):
    id: HistoryId
    source: str | None = None
    cwd: str | None = None
    git_repo_root: str | None = None
    parent_session_id: str | None = None
    options: str | None = Field(None, alias="model_config")


def _flattened(content: Any) -> Any:
    """A message with pictures, spelled as Hermes gives it to a memory provider."""
    if not (isinstance(content, str) and content.startswith(_STRUCTURED)):
        return content or ""
    blocks = _BLOCKS.validate_python(json.loads(content.removeprefix(_STRUCTURED)))
    images = sum(block.type in ("image_url", "input_image") for block in blocks)
    note = f"[{images} image{'s' if images > 1 else ''}] " if images else ""
    return note + "\n".join(block.text for block in blocks if block.text)


class _Row(BaseModel):
    role: str
    content: Annotated[str, BeforeValidator(_flattened)]
    timestamp: HistoryTime
    tool_calls: str | None = None
    active: bool | None = None
    compacted: bool | None = None


def sources(home: Path, damage: Damage) -> list[SessionFile]:
    file = home / "state.db"
    if not file.exists():
        return []
    sessions = {}
    for row in _select(file, "SELECT * FROM sessions ORDER BY rowid"):
        try:
            sessions[row["id"]] = _Session.model_validate(row)
        except ValueError:
            damage.lines[file] += 1
    return [
        SessionFile(file, _own_turns(file, session, sessions, damage))
        for session in sessions.values()
        if session.source not in _UNATTENDED and '"_delegate_from"' not in (session.options or "")
    ]


def _select(file: Path, query: str, *parameters: str) -> list[dict[str, Any]]:
    """A connection for each query, so that no lock is held while the daemon is waited for."""
    try:
        with closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)) as db:
            db.row_factory = sqlite3.Row
            db.text_factory = partial(bytes.decode, errors="replace")
            return [dict(row) for row in db.execute(query, parameters)]
    except sqlite3.Error as error:
        raise UnreadableHistory(str(error)) from None


def _own_turns(file: Path, session: _Session, sessions: dict[str, _Session], damage: Damage) -> Iterator[Turn]:
    """Compaction and branching write earlier turns again, under new ids and times. The copies are left out."""
    parent = sessions.get(session.parent_session_id or "")
    earlier = {_wording(turn) for turn, _ in _turns(file, parent, Damage())} if parent else set()
    for turn, compacted in _turns(file, session, damage):
        if (wording := _wording(turn)) not in earlier:
            turn.cwd = turn.cwd or (parent.cwd if parent else None)
            yield turn
        if compacted:
            earlier.add(wording)


def _wording(turn: Turn) -> tuple[str, ...]:
    return tuple(message.text for message in turn.messages)


def _turns(file: Path, session: _Session, damage: Damage) -> Iterator[tuple[Turn, bool]]:
    """Each turn, and whether it has been compacted away. Hermes hands a provider no turn that lacks an answer."""
    turn, compacted = None, False
    for row in _rows(file, session.id, damage):
        if row.content.startswith(_SUMMARIES) or row.role == "user":
            if turn:
                yield turn, compacted
            turn = Turn(session.id, session.cwd or session.git_repo_root, outcome="aborted")
            compacted = bool(row.compacted)
            if not row.content.startswith(_SUMMARIES):
                turn.add(HistoryMessage(None, "user", _typed(row.content), row.timestamp))
        elif turn and turn.messages:
            del turn.messages[1:]
            if row.tool_calls in (None, "", "[]") and not row.content.startswith(_INTERRUPTION):
                turn.add(HistoryMessage(None, "assistant", row.content, row.timestamp))
            turn.outcome = "completed" if turn.messages[1:] else "aborted"
    if turn:
        yield turn, compacted


def _rows(file: Path, session: str, damage: Damage) -> Iterator[_Row]:
    query = "SELECT * FROM messages WHERE session_id = ? AND role IN ('user', 'assistant') ORDER BY rowid"
    for values in _select(file, query, session):
        try:
            row = _Row.model_validate(values)
        except (ValueError, RecursionError):
            damage.lines[file] += 1
            # Blank, it still parts its turn from the one before.
            row = _Row(role=values["role"], content="", timestamp=datetime.now(UTC))
        undone = row.active is False and not row.compacted
        if not undone and not row.content.startswith(_NUDGES):
            yield row


def _typed(text: str) -> str:
    if text.startswith(_SKILL):
        words = (text.rpartition(before)[2].partition(after)[0] for before, after in _SKILL_WORDS if before in text)
        text = next(words, "")
    return earlier_text(text)
