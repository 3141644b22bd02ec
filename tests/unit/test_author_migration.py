"""What migration 11 makes of copies that were folded or pruned while nobody's author was known."""

import sqlite3
from contextlib import closing

from recalld.store.migrate import MIGRATIONS, migrate

_ADD = (
    "INSERT INTO memories (id, uid, role, state, replaced_by, project, type, time, epoch, document, passage, form, "
    "fingerprint, text) VALUES (?1, ?1, ?2, ?3, ?4, 0, 'world', '', 0, '', 0, 'statement', '', 'Use tabs.')"
)


def test_the_persons_words_come_back_from_behind_a_kept_fact_and_nothing_else_is_indexed_again(tmp_path):
    with closing(sqlite3.connect(file := tmp_path / "old.db", isolation_level=None)) as db:
        db.executescript("".join(MIGRATIONS[number].read_text() for number in range(1, 11)) + "PRAGMA user_version=10")
        rows = [
            (1, "user", "repeat", 5),
            (2, None, "repeat", 5),
            (3, "user", "pruned", None),
            (4, None, "pruned", None),
        ]
        db.executemany(_ADD, [*rows, (5, None, "active", None), (6, "user", "retracted", None)])
        prune = (
            "INSERT INTO history (id, memory, project, action, reason, time, replaced_by) VALUES (?1, ?1, 0, 'prune'"
        )
        db.executemany(f"{prune}, '', 0, '5')", [(3,), (4,)])
        db.execute("INSERT INTO reviewed_prunes SELECT id FROM history")
        (before,) = db.execute("SELECT max(number) FROM revisions").fetchone()

        migrate(db, file)

        assert db.execute("SELECT id FROM memories WHERE state = 'active' ORDER BY id").fetchall() == [(1,), (5,)]
        assert db.execute("SELECT entry FROM reviewed_prunes").fetchall() == [(4,)]
        assert db.execute("SELECT memory FROM revisions WHERE number > ?", (before,)).fetchall() == [(1,)]
