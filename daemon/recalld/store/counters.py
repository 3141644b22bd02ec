"""Running totals for status, and marks of progress, under dotted names such as `skipped.aborted`."""

from recalld.store.database import Connection

STORED_MESSAGES = "stored.messages"


def add(db: Connection, name: str, amount: int = 1) -> None:
    if amount:
        db.execute(
            "INSERT INTO counters VALUES (?, ?) ON CONFLICT DO UPDATE SET value = value + excluded.value",
            (name, amount),
        )


def put(db: Connection, name: str, number: int) -> None:
    db.execute("INSERT OR REPLACE INTO counters VALUES (?, ?)", (name, number))


def value(db: Connection, name: str) -> int:
    row = db.execute("SELECT value FROM counters WHERE name = ?", (name,)).fetchone()
    return int(row[0]) if row else 0


def group(db: Connection, prefix: str) -> dict[str, int]:
    rows = db.execute("SELECT name, value FROM counters WHERE name GLOB ?", (f"{prefix}.*",))
    return {name.removeprefix(f"{prefix}."): total for name, total in rows}
