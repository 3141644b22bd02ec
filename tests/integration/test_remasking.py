"""What 0.1.0 stored is masked on the upgrade, and is still known when it comes again."""

import os
import sqlite3
from contextlib import closing

import pytest

from recalld.client import redact
from tests.support import earlier_home, history
from tests.support.daemon import eventually, turn
from tests.support.earlier_home import BACKFILLED, FOLDER, FORGOTTEN_BY, LIVE, SECRET, prompts, write_history
from tests.support.moving import imported


@pytest.fixture
def old(make_daemon):
    return earlier_home.unpack(make_daemon())


def upgraded(daemon):
    daemon.start().flush()
    eventually(lambda: not daemon.findings() & {"masking", "masking_unfinished"})
    daemon.await_consolidations()
    return daemon


def leaks(daemon):
    return [file for file in daemon.files_holding(SECRET) if file.is_relative_to(daemon.home)]


def states(file):
    with closing(sqlite3.connect(file)) as db:
        return dict(db.execute("SELECT uid, state FROM memories WHERE type != 'observation'"))


def said(daemon, animal):
    daemon.flush()
    query = "SELECT text FROM memories WHERE type != 'observation' AND text LIKE ? ORDER BY id"
    return [text for (text,) in daemon.sql(query, f"%{animal}%")]


def test_no_secret_stays_in_the_home_and_every_memory_does(old):
    before = states(old.home / "recalld.db")
    assert {file.relative_to(old.home).parts[0] for file in leaks(old)} >= {"recalld.db", "backups", "notes"}
    upgraded(old)
    assert leaks(old) == []
    after = states(old.home / "recalld.db")
    assert after.keys() == before.keys()
    changes = {(before[uid], state) for uid, state in after.items() if state != before[uid]}
    assert changes <= {("pruned", "active")}  # The upgrade also reviews prunes.
    assert said(old, "walrus") == ["The walrus contract is long. [redacted]"]
    assert said(old, "May") == ["[redacted] It ends in May."]
    assert said(old, "agreed") == old.texts(SECRET, cwd=FOLDER) == []
    block = old.context("ok", cwd=FOLDER)["text"]
    assert "mysql -u root -p[redacted] from now on" in block
    assert "second API Key: [redacted]" in block
    old.call("notes", action="write", key="feed", content="It is still a model's note.", cwd=FOLDER)


def test_backups_keep_their_format_and_their_memories(old):
    before = {file: states(file) for file in old.home.glob("backups/*/recalld.db")}
    live = states(old.home / "recalld.db")
    upgraded(old)
    (made,) = set(old.home.glob("backups/*/recalld.db")) - set(before)
    for file, rows in (before | {made: live}).items():
        assert states(file) == rows
        with closing(sqlite3.connect(file)) as db:
            assert db.execute("PRAGMA user_version").fetchone() == (9,)
            assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)


def test_what_a_person_typed_into_the_notes_stays(old):
    (file,) = old.home.glob("notes/projects/*.md")
    typed = file.read_text().replace("second", "corrected") + f"- Mine has API Key: {SECRET}\n"
    file.write_text(typed)
    block = upgraded(old).context("ok", cwd=FOLDER)["text"]
    assert "Mine has API Key: [redacted]" in block and SECRET not in block
    assert file.read_text() == typed


def test_a_restored_backup_of_the_earlier_release_is_masked_again(old, make_daemon):
    backup = max(earlier_home.unpack(make_daemon()).home.glob("backups/*Z"))
    upgraded(old).stop()
    old.cli("backup", "restore", backup, "--yes", check=True)
    assert leaks(old)
    assert leaks(upgraded(old)) == []


def test_other_rules_run_it_again(daemon):
    daemon.tell("The otter feed is open.")
    daemon.stop()
    daemon.sql("UPDATE memories SET text = ?", f"The otter feed has API Key: {SECRET}")
    daemon.sql("UPDATE masking SET rules = 'earlier ones'")
    assert upgraded(daemon).texts("otter") == ["The otter feed has API Key: [redacted]"]


def test_work_that_fails_is_reported_and_is_finished_after_a_kill(old):
    unmasked = (backup := min(old.home.glob("backups/*/recalld.db"))).read_bytes()
    upgraded(old).stop()  # The obstacle would stop the upgrade's own backup too.
    backup.write_bytes(unmasked)
    old.sql("UPDATE masking SET rules = 'earlier ones'")
    (obstacle := old.home / "backups" / "partial").touch()
    old.start()
    eventually(lambda: "masking_unfinished" in old.findings())
    block = old.context("How do I reach the otter database?", cwd=FOLDER)["text"]
    assert "[redacted]" in block and SECRET not in block
    old.kill()
    assert leaks(old) == [backup]
    obstacle.unlink()
    obstacle.mkdir()
    (obstacle / "recalld.db").write_text(f"half a copy with {SECRET}")
    assert leaks(upgraded(old)) == []


def test_a_damaged_backup_is_named_and_left(old):
    damaged = min(old.home.glob("backups/*/recalld.db"))
    os.truncate(damaged, size := damaged.stat().st_size // 2)
    upgraded(old).restart()
    (finding,) = [one for one in old.status()["findings"] if one["code"] == "backup_unmasked"]
    assert damaged.parent.name in finding["message"]
    assert damaged.stat().st_size == size


def test_a_backfill_doubles_nothing_and_brings_nothing_back(old):
    for animal in (LIVE, BACKFILLED, *FORGOTTEN_BY):
        write_history(old, animal, animal)
    # Or a sweep would end that open turn, and count its message, at any time.
    upgraded(old).call("events", {"type": "session/end", "session": "waiting", "harness": "test"})
    old.flush()
    stored = old.stored()
    for _run in range(2):
        assert old.cli_json("backfill")["messages"]["new"] == 0
    assert old.stored() == stored
    write_history(old, "new", "badger")
    old.cli("backfill", check=True)
    assert said(old, "badger") == [redact(prompt) for prompt in prompts("badger")]
    assert leaks(old) == []


def test_the_tombstones_alone_keep_it_out_of_a_new_home(old, make_daemon):
    new = make_daemon().configure("")
    (old.home / "tombstones.json").rename(new.home / "tombstones.json")
    new.start()
    for animal in FORGOTTEN_BY:
        write_history(new, animal, animal)
    new.cli("backfill", check=True)
    assert [said(new, animal) for animal in FORGOTTEN_BY] == [[], [], []]


def test_a_resend_brings_nothing_back(old):
    upgraded(old)
    when = {"cwd": FOLDER, "time": history.LONG_AGO.isoformat()}
    for animal in FORGOTTEN_BY:
        for number, prompt in enumerate(prompts(animal)):
            old.call("events", turn(animal, number, prompt, **when))
        assert said(old, animal) == []
    assert old.refusal("retain", content=prompts("tapir")[2], **when) == (403, "forgotten")


def test_an_earlier_export_doubles_nothing_and_brings_nothing_back(old):
    stored = upgraded(old).stored()
    imported(old, old.root / "export.jsonl")
    assert old.stored() == stored


def test_an_earlier_export_is_masked_as_the_upgrade_masks(old, daemon):
    imported(daemon, old.root / "export.jsonl")
    upgraded(old)
    for word in (LIVE, "walrus", "agreed", "May"):
        assert said(daemon, word) == said(old, word)
    write_history(daemon, LIVE, LIVE)
    assert daemon.cli_json("backfill")["messages"]["new"] == 0
    assert leaks(daemon) == []


def test_what_is_forgotten_after_the_upgrade_stays_out_of_an_import_and_a_resend(old):
    upgraded(old)
    assert said(old, BACKFILLED)
    for text in said(old, BACKFILLED):
        old.call("forget", containing=text, confirm=True)
    old.call("forget", session=BACKFILLED, confirm=True)
    imported(old, old.root / "export.jsonl")
    for prompt in prompts(BACKFILLED):
        old.tell(prompt, cwd=FOLDER, time=history.LONG_AGO.isoformat())
    assert said(old, BACKFILLED) == []
