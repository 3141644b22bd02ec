"""Backups, restores, and a database that is damaged or lost."""

import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from recalld.store.migrate import FORMAT_VERSION, MIGRATIONS
from tests.support.daemon import Daemon
from tests.support.erasure import forget, kept, write_notes

OLD, NEW = "The staging database listens on port 5433.", "The release train leaves on Thursday."


@pytest.fixture(scope="module")
def used_home(tmp_path_factory):
    """OLD is in its one backup, and NEW came after."""
    daemon = Daemon(tmp_path_factory.mktemp("r")).start()
    try:
        daemon.tell(OLD)
        write_notes(daemon, "p", "- `state` old\n")
        assert daemon.cli("backup", "create").returncode == 0
        daemon.tell(NEW)
        write_notes(daemon, "p", "- `state` new\n")
        daemon.stop()
    finally:
        daemon.kill()
    return daemon.home


@pytest.fixture
def stopped(make_daemon, used_home):
    daemon = make_daemon()
    shutil.copytree(used_home, daemon.home)
    return daemon


def notes(daemon):
    return (daemon.home / "notes" / "projects" / "p.md").read_text()


def database_files(daemon):
    return {file.name: file.read_bytes() for file in daemon.home.glob("recalld.db")}


def test_a_restore_goes_back_and_can_itself_be_undone(stopped):
    (backup,) = stopped.cli_json("backup", "list")["backups"]
    assert stopped.cli_json("backup", "restore", stdin=subprocess.DEVNULL)["error"] == "confirm_required"
    previous = stopped.cli_json("backup", "restore", backup["name"], "--yes")["previous"]
    stopped.start().flush()
    assert stopped.texts("staging port release Thursday") == [OLD] and "old" in notes(stopped)
    assert stopped.status()["healthy"]
    assert stopped.cli_json("backup", "restore", previous, "--yes")["error"] == "already_running"

    stopped.kill()
    assert stopped.cli("backup", "restore", previous, "--yes").returncode == 0
    stopped.start().flush()
    assert set(stopped.texts("staging port release Thursday")) == {OLD, NEW} and "new" in notes(stopped)


def overwrite_a_table(file):
    with closing(sqlite3.connect(file)) as db:
        select = "SELECT rootpage, page_size FROM sqlite_schema, pragma_page_size WHERE name = 'memories'"
        page, size = db.execute(select).fetchone()
    with file.open("r+b") as stream:
        stream.seek((page - 1) * size)
        stream.write(b"\xff" * size)


UNIT = (Path(__file__).parents[2] / "systemd/recalld.service").read_text()
NOT_RESTARTED = int(UNIT.partition("RestartPreventExitStatus=")[2].split()[0])
DAMAGE = {
    "missing": lambda file: file.unlink(),
    "empty": lambda file: file.write_bytes(b""),
    "cut short": lambda file: file.write_bytes(file.read_bytes()[:20_000]),
    "a table overwritten": overwrite_a_table,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_stops_the_daemon_and_the_command_that_it_names_mends_it(stopped, damage):
    DAMAGE[damage](stopped.home / "recalld.db")
    damaged = database_files(stopped)
    done = stopped.cli("run")
    assert done.returncode == NOT_RESTARTED and "`recalld backup restore --keep-notes`" in done.stderr
    assert "Traceback" not in done.stderr
    checks = {check["name"]: check["message"] for check in stopped.cli_json("doctor")["checks"]}
    assert "recalld backup restore" in checks["database"] and database_files(stopped) == damaged

    assert stopped.cli("backup", "restore", "--keep-notes", "--yes").returncode == 0
    assert {file.name: file.read_bytes() for file in stopped.home.glob("backups/replaced-*/recalld.db")} == damaged
    assert kept(stopped.start(), "p") == [OLD] and "new" in notes(stopped)


def test_restoring_the_oldest_backup_keeps_it(stopped):
    (oldest,) = (stopped.home / "backups").iterdir()
    for year in range(7):
        shutil.copytree(oldest, oldest.with_name(f"299{year}{oldest.name[4:]}"))
    assert stopped.cli("backup", "restore", oldest.name, "--yes").returncode == 0
    assert (oldest / "recalld.db").exists()


def test_a_damaged_or_unknown_backup_changes_nothing(stopped):
    (file,) = stopped.home.glob("backups/*/recalld.db")
    overwrite_a_table(file)
    before = database_files(stopped)
    assert "cannot be restored" in stopped.cli("backup", "restore", "--yes").stderr
    assert stopped.cli_json("backup", "restore", "nothing", "--yes")["error"] == "not_found"
    assert database_files(stopped) == before and "new" in notes(stopped)


def test_no_daemon_starts_on_half_a_restore(stopped):
    (backup,) = stopped.home.glob("backups/*")
    (obstacle := stopped.home / "notes" / "folder.md").mkdir()
    assert "The restore stopped" in stopped.cli("backup", "restore", backup, "--yes").stderr
    assert "A restore was cut short" in stopped.cli("run").stderr
    obstacle.rmdir()
    assert stopped.cli("backup", "restore", backup, "--yes").returncode == 0
    assert kept(stopped.start(), "p") == [OLD] and "old" in notes(stopped)


def test_a_fresh_start_keeps_a_note_that_was_forgotten_and_then_written_anew(stopped):
    forget(stopped.start(), containing="new")
    write_notes(stopped, "p", "- `state` new again\n")
    stopped.stop()
    for path in [*stopped.home.glob("recalld.db*"), stopped.home / "backups"]:
        path.rename(stopped.root / path.name)
    assert "new again" in stopped.start().context("hello")["text"] and kept(stopped, "p") == []


def test_a_migration_runs_only_after_a_backup(make_daemon):
    daemon = make_daemon().configure("")
    with closing(sqlite3.connect(daemon.home / "recalld.db")) as db:
        for number in range(1, FORMAT_VERSION):
            db.executescript(f"{MIGRATIONS[number].read_text()} PRAGMA user_version = {number};")
    (obstacle := daemon.home / "backups").touch()
    assert "only after a backup" in daemon.cli("run").stderr
    assert daemon.sql("PRAGMA user_version") == [(FORMAT_VERSION - 1,)]

    obstacle.unlink()
    assert daemon.start().sql("PRAGMA user_version") == [(FORMAT_VERSION,)]
    assert [backup["format"] for backup in daemon.cli_json("backup", "list")["backups"]] == [FORMAT_VERSION - 1]
