"""List sessions, and find the turns of one, for a person to look through."""

from collections.abc import Sequence
from sqlite3 import Row

from recalld.errors import Invalid, NotFound
from recalld.memory.types import Project
from recalld.store.database import Connection, execute
from recalld.work.turns import OF_SESSION

_OWN_TURNS = "FROM turns INDEXED BY turns_by_session WHERE session = sessions.id AND said IS NOT NULL"
_SESSIONS = f"""
    SELECT sessions.*, (SELECT label FROM projects WHERE id = project) AS label,
        (SELECT count(*) {_OWN_TURNS}) AS turns, (SELECT began {_OWN_TURNS} ORDER BY said LIMIT 1) AS began,
        (SELECT branch {_OWN_TURNS} ORDER BY said DESC LIMIT 1) AS branch
    FROM sessions WHERE said IS NOT NULL
"""


def latest(db: Connection, project: Project | None, limit: int, offset: int) -> list[Row]:
    """Newest first, without subagents."""
    where, values = ("AND project = ?", [project.id]) if project else ("", [])
    return execute(
        db, f"{_SESSIONS} AND +parent IS NULL {where} ORDER BY said DESC LIMIT ? OFFSET ?", *values, limit, offset
    )


def subagents_of(db: Connection, session: Row) -> list[Row]:
    return execute(
        db, f"{_SESSIONS} AND parent = ? AND harness = ? ORDER BY +said", session["name"], session["harness"]
    )


def named(db: Connection, name: str, harness: str | None) -> Row:
    """By its name, or by the start of it."""
    begins = "name >= ?1 AND name < ?1 || char(1114111) AND (?2 IS NULL OR harness = ?2) ORDER BY name LIMIT 5"
    found = execute(db, f"{_SESSIONS} AND {begins}", name, harness)
    found = [one for one in found if one["name"] == name] or found
    if not found:
        raise NotFound(f"No session called {name!r} has anything stored. `recalld sessions` lists them.")
    if len(found) > 1:
        choices = ", ".join(f"{one['name']} ({one['harness'] or 'no harness'})" for one in found)
        raise Invalid(
            f"{name!r} fits several sessions: {choices}. Give the whole name, or the harness.", code="ambiguous"
        )
    return found[0]


def first_turns(db: Connection, session: Row, limit: int, offset: int = 0) -> list[Row]:
    return execute(db, f"{OF_SESSION} ORDER BY turns.said, turns.id LIMIT ? OFFSET ?", session["id"], limit, offset)


def turns_at(db: Connection, sessions: Sequence[Row], place: int) -> list[Row]:
    """Of each session, the turn at that place from its start."""
    return [turn for session in sessions for turn in first_turns(db, session, 1, place)]
