"""The SQL of what lies beside each turn: its times, its branch, its files and its commands."""

import json
import math
import posixpath
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from recalld.memory.turn_work import Command, TurnWork
from recalld.store.database import AMONG, Connection, first_column

KEPT_FILES = 50
KEPT_COMMANDS = 20
_MOST_TURNS_OF_A_FILE = 200
_WORK = (
    "SELECT uid, turns.said AS turn_said, work.* FROM json_each(?) AS asked CROSS JOIN turns ON uid = asked.key "
    "CROSS JOIN {} AS work ON turn = turns.id WHERE +work.project = asked.value ORDER BY work.id"
)


def set_said(db: Connection, turn: int, epoch: float) -> None:
    db.execute(
        "UPDATE turns SET began = min(coalesce(began, ?1), ?1), said = max(coalesce(said, ?1), ?1) WHERE id = ?2",
        (epoch, turn),
    )


def set_branch(db: Connection, turn: int, branch: str) -> None:
    db.execute("UPDATE turns SET branch = ?1 WHERE id = ?2 AND branch IS NOT ?1", (branch, turn))


def add(db: Connection, turn: int, project: int, work: TurnWork, epoch: float) -> None:
    """A file or a command that the turn has already moves to the end. Only the last few stay."""
    db.executemany(
        "INSERT OR REPLACE INTO edits (turn, project, path, name, checksum) "
        "VALUES (?1, ?2, ?3, ?4, coalesce(?5, (SELECT checksum FROM edits WHERE turn = ?1 AND path = ?3)))",
        [(turn, project, path, posixpath.basename(path), checksum) for path, checksum in work.files.items()],
    )
    db.executemany(
        "INSERT OR REPLACE INTO commands (turn, project, command, ok, said) VALUES (?, ?, ?, ?, ?)",
        [(turn, project, run.command, run.ok, epoch) for run in work.commands],
    )
    for table, most in (("edits", KEPT_FILES), ("commands", KEPT_COMMANDS)):
        beyond = f"SELECT id FROM {table} WHERE turn = ? ORDER BY id DESC LIMIT -1 OFFSET ?"
        db.execute(f"DELETE FROM {table} WHERE id IN ({beyond})", (turn, most))


def drop(db: Connection, turns: Collection[int]) -> None:
    for table in ("edits", "commands"):
        db.execute(f"DELETE FROM {table} WHERE turn {AMONG}", (json.dumps(list(turns)),))


def drop_turns(db: Connection, turns: Collection[int]) -> None:
    """For turns of which nothing is kept any more."""
    drop(db, turns)
    db.execute(
        f"UPDATE turns SET began = NULL, said = NULL, branch = NULL WHERE id {AMONG} "
        "AND coalesce(said, branch) IS NOT NULL",
        (json.dumps(list(turns)),),
    )


def of_turns(db: Connection, projects: Mapping[str, int]) -> defaultdict[str, TurnWork]:
    """For each turn's uid and a project, what the turn did in that project."""
    files: defaultdict[str, dict[str, int | None]] = defaultdict(dict)
    commands, said, asked = defaultdict(list), {}, (json.dumps(projects),)
    for row in db.execute(_WORK.format("edits"), asked):
        files[row["uid"]][row["path"]], said[row["uid"]] = row["checksum"], row["turn_said"]
    for row in db.execute(_WORK.format("commands"), asked):
        commands[row["uid"]].append(Command(command=row["command"], ok=row["ok"]))
        said[row["uid"]] = row["turn_said"]
    return defaultdict(TurnWork, {uid: TurnWork(files[uid], commands[uid], said[uid] or 0) for uid in said})


def last_failed(db: Connection, project: int, command: str) -> bool:
    """Whether its latest run in the project did."""
    latest = "SELECT ok FROM commands WHERE project = ? AND command = ? ORDER BY said DESC, id DESC"
    return first_column(db, f"{latest} LIMIT 1", project, command) == [0]


def paths_meant(db: Connection, project: int, named: str) -> list[str]:
    """The edited files that a path stands for: itself, those that end with it, or the one that it ends with."""
    select = "SELECT DISTINCT path FROM edits INDEXED BY edits_by_name WHERE project = ? AND name = ?"
    paths = first_column(db, select, project, posixpath.basename(named))
    if named in paths:
        return [named]
    if named.startswith("/"):
        return sorted((path for path in paths if named.endswith(f"/{path}")), key=len)[-1:]
    return [path for path in paths if path.endswith(f"/{named}")]


def paths_below(db: Connection, project: int, folder: str) -> list[str]:
    select = "SELECT DISTINCT path FROM edits WHERE project = ?1 AND path > ?2 || '/' AND path < ?2 || '0'"
    return first_column(db, select, project, folder)


def turns_that_edited(
    db: Connection, project: int, paths: Sequence[str], since: float = -math.inf, until: float = math.inf
) -> list[str]:
    """The uids of the latest, newest first."""
    return first_column(
        db,
        f"SELECT uid FROM turns WHERE id IN (SELECT turn FROM edits WHERE project = ? AND path {AMONG}) "
        "AND said >= ? AND began <= ? ORDER BY said DESC LIMIT ?",
        *(project, json.dumps(list(paths)), since, until, _MOST_TURNS_OF_A_FILE),
    )
