"""Bring a database to the current format. The format version is the number of the last migration."""

import sqlite3
from contextlib import closing
from pathlib import Path

from recalld.errors import SetupError

MIGRATIONS = {int(file.name[:4]): file for file in sorted(Path(__file__).with_name("migrations").glob("*.sql"))}
FORMAT_VERSION = max(MIGRATIONS)


def create(file: Path) -> None:
    """The file appears whole or not at all, so an empty one is always a sign of damage."""
    draft = file.with_name(f".{file.name}")
    for leftover in file.parent.glob(f"{draft.name}*"):
        leftover.unlink()
    with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
        migrate(connection, draft)
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # Closing does this too, but would hide a failure.
    draft.rename(file)


def migrate(connection: sqlite3.Connection, file: Path) -> None:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise SetupError(
            f"{file} has format {version}, written by a newer recalld; this one reads up to "
            f"format {FORMAT_VERSION}. Upgrade recalld. The file was not changed."
        )
    connection.execute("PRAGMA journal_mode = WAL")
    for number, script in MIGRATIONS.items():
        if number > version:
            statements = script.read_text(encoding="utf-8")
            connection.executescript(f"BEGIN IMMEDIATE; {statements} PRAGMA user_version = {number}; COMMIT;")
