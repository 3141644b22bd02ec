"""Indexes are derived: they persist, follow the record, and mend themselves."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.daemon import eventually, turn

FACT = "Backups of the database are kept in the Frankfurt data centre."
IN_CHINESE = "数据库备份存放在哪个机房"


def vector_sql(daemon, statement):
    with closing(sqlite3.connect(daemon.home / "index/vectors.db")) as db, db:
        return db.execute(statement).fetchall()


def test_a_restart_embeds_nothing_again(semantic_daemon):
    semantic_daemon.tell(FACT)
    semantic_daemon.stop()
    vector_sql(semantic_daemon, "UPDATE vectors SET digest = 'untouched'")
    semantic_daemon.start().flush()
    assert semantic_daemon.texts(IN_CHINESE) == [FACT]
    assert vector_sql(semantic_daemon, "SELECT digest FROM vectors") == [("untouched",)]


def test_the_project_last_worked_on_is_loaded_before_any_prompt(semantic_daemon):
    semantic_daemon.tell("The codeword is zanzibar.", project="other")
    semantic_daemon.tell(FACT, "They are kept there for thirty days.")
    semantic_daemon.restart()
    eventually(lambda: '"facts": 2, "vectors": 2, "event": "project_loaded"' in semantic_daemon.log.read_text())


def test_vectors_found_damaged_while_that_project_loads_are_made_again(semantic_daemon):
    semantic_daemon.tell(FACT)
    semantic_daemon.stop()
    vector_sql(semantic_daemon, "DROP TABLE vectors")
    semantic_daemon.start()
    eventually(lambda: semantic_daemon.texts(IN_CHINESE) == [FACT])


def test_vectors_of_another_encoder_are_made_again(semantic_daemon):
    semantic_daemon.tell(FACT)
    semantic_daemon.stop()
    before = vector_sql(semantic_daemon, "SELECT whole FROM vectors")
    vector_sql(semantic_daemon, "UPDATE progress SET made_from = made_from || '-other'")
    vector_sql(semantic_daemon, "UPDATE vectors SET whole = zeroblob(384)")
    semantic_daemon.start().flush()
    assert vector_sql(semantic_daemon, "SELECT whole FROM vectors") == before


def test_memories_from_before_the_encoder_are_embedded_once_it_is_on(daemon):
    daemon.tell(FACT)
    assert daemon.texts(IN_CHINESE) == []
    daemon.env["RECALLD_SEMANTIC__ENABLED"] = "true"
    daemon.restart().flush()
    assert daemon.texts(IN_CHINESE) == [FACT]


def scramble(folder, pattern):
    files = [file for file in folder.rglob(pattern) if file.is_file()]
    assert files
    for file in files:
        file.write_bytes(b"\xa5" * file.stat().st_size)


@pytest.mark.parametrize("pattern", ["*", "*.term", "*.idx", "meta.json", None])
def test_a_damaged_or_missing_index_is_rebuilt(semantic_daemon, pattern):
    semantic_daemon.tell(FACT)
    semantic_daemon.stop()
    if pattern:
        scramble(semantic_daemon.home / "index", pattern)
    else:
        shutil.rmtree(semantic_daemon.home / "index")
    semantic_daemon.start().flush()
    assert semantic_daemon.texts("Frankfurt", budget="low") == [FACT]
    assert semantic_daemon.texts(IN_CHINESE) == [FACT]
    assert semantic_daemon.status()["healthy"]


def test_an_index_with_one_wrong_byte_is_rebuilt(daemon):
    daemon.tell("The codeword is zanzibar.")
    daemon.stop()
    (file,) = (daemon.home / "index").rglob("*.term")
    content = file.read_bytes()
    file.write_bytes(content[:24] + bytes([content[24] ^ 1]) + content[25:])
    daemon.start().flush()
    assert not file.exists()
    assert daemon.texts("zanzibar") == ["The codeword is zanzibar."]


def delete_indexes(daemon):
    """In one step, since a running daemon makes a missing file again and the folder could then not be removed."""
    shutil.rmtree((daemon.home / "index").rename(daemon.root / "deleted"))


def test_an_index_deleted_under_a_running_daemon_is_rebuilt(daemon):
    daemon.tell(FACT)
    delete_indexes(daemon)
    daemon.tell("The codeword is zanzibar.")
    assert daemon.texts("Frankfurt") == [FACT]
    assert daemon.texts("zanzibar") == ["The codeword is zanzibar."]
    eventually(lambda: daemon.status()["healthy"])


def test_vectors_deleted_under_a_running_daemon_are_made_again(semantic_daemon):
    semantic_daemon.tell(FACT)
    delete_indexes(semantic_daemon)
    eventually(lambda: semantic_daemon.tell("Carry on with the parser.") or FACT in semantic_daemon.texts(IN_CHINESE))
    assert len(vector_sql(semantic_daemon, "SELECT memory FROM vectors")) == semantic_daemon.stored()


def test_a_store_too_large_to_score_whole_is_searched_by_words_meaning_and_date(semantic_daemon):
    daemon = semantic_daemon
    events = [
        e
        for n in range(200)
        for e in turn(f"s{n}", n, f"Parcel {n} left the depot.", project="p", time="2026-01-05T10:00:00Z")
    ]
    daemon.call("events", events)
    daemon.tell(FACT)
    daemon.tell("Parcel 900 left the depot late.", time="2025-06-02T10:00:00Z")
    assert daemon.texts("parcel 137")[0] == "Parcel 137 left the depot."
    assert daemon.texts(IN_CHINESE)[0] == FACT
    assert "900" in daemon.texts("which parcel left on 2 June 2025?")[0]
    assert len(daemon.texts("parcel", limit=150)) == 150


def test_a_kill_in_a_backlog_of_vectors_loses_none(semantic_daemon):
    daemon = semantic_daemon
    events = [e for n in range(600) for e in turn(f"s{n}", n, f"Parcel {n} left the depot.", project=f"p{n % 3}")]
    daemon.call("events", events[:900])
    daemon.call("events", [*events[900:], *turn("last", 1, FACT, project="p", time="2020-01-05T10:00:00Z")])
    daemon.call("events", [{"type": "session/end", "session": f"s{n}", "harness": "test"} for n in range(600)])
    eventually(lambda: vector_sql(daemon, "SELECT 1 FROM vectors"))
    daemon.restart().flush()
    assert vector_sql(daemon, "SELECT count(*) FROM vectors") == [(601,)]
    assert daemon.texts(IN_CHINESE) == [FACT]
