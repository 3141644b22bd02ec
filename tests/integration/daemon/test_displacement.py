"""A daemon whose home or database is deleted or swapped stops, and loses nothing."""

import contextlib
import shutil
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from recalld.client import spool
from tests.support import mqtt
from tests.support.daemon import Daemon, turn
from tests.support.erasure import kept

BEFORE, LATER, AFTER = "Said before.", "Said after the backup.", "Said after the swap."


def copy_home(source, target):
    shutil.copytree(source, target, ignore=shutil.ignore_patterns("*.sock"))


def swap_home(daemon):
    copy_home(daemon.home.rename(daemon.root / "old"), daemon.home)


def repoint_home(daemon):
    copy_home(daemon.home, daemon.root / "new")
    daemon.home.unlink()
    daemon.home.symlink_to(daemon.root / "new")


def replace(file, source=None):
    Path(shutil.copyfile(source or file, file.with_name("draft"))).replace(file)


def backup_of(daemon):
    (file,) = daemon.home.glob("backups/2*/recalld.db")
    return file


def contents(folder):
    return {file: file.is_file() and file.read_bytes() for file in folder.rglob("*")}


def stopped(daemon):
    return daemon.process.wait(60) == 1 and "while recalld was running" in daemon.log.read_text()


SWAPS = {
    "home copied": (swap_home, [BEFORE, LATER]),
    "link to the home re-pointed": (repoint_home, [BEFORE, LATER]),
    "home deleted": (lambda daemon: shutil.rmtree(daemon.home), []),
    "database copied": (lambda daemon: replace(daemon.home / "recalld.db"), [BEFORE, LATER]),
    "backup moved in": (lambda daemon: replace(daemon.home / "recalld.db", backup_of(daemon)), [BEFORE]),
    "backup written over": (lambda daemon: shutil.copyfile(backup_of(daemon), daemon.home / "recalld.db"), [BEFORE]),
    "log deleted": (lambda daemon: (daemon.home / "recalld.db-wal").unlink(), [BEFORE, LATER]),
    "older log moved in": (
        lambda daemon: replace(daemon.home / "recalld.db-wal", daemon.root / "wal"),
        [BEFORE, LATER],
    ),
    "log's index deleted": (lambda daemon: (daemon.home / "recalld.db-shm").unlink(), [BEFORE, LATER]),
    "lock deleted": (lambda daemon: (daemon.home / "daemon.lock").unlink(), [BEFORE, LATER]),
}


@pytest.mark.parametrize("name", SWAPS)
def test_nothing_is_acknowledged_after_a_swap_and_the_next_start_has_the_turn(make_daemon, name):
    swap, survivors = SWAPS[name]
    daemon = make_daemon()
    if swap is repoint_home:
        (daemon.root / "first").mkdir()
        daemon.home.symlink_to(daemon.root / "first")
    daemon.start().tell(BEFORE)
    daemon.call("backup")
    shutil.copyfile(daemon.home / "recalld.db-wal", daemon.root / "wal")
    daemon.tell(LATER)
    with mqtt.greeted(daemon) as bus:
        with daemon.frozen():
            swap(daemon)
            bus.sendall(mqtt.publish(turn("bus", 1, project="p")[0]))
        assert daemon.client.publish(turn("s", 1, AFTER, project="p"))["spooled"] == 3
        with contextlib.suppress(ConnectionError):
            assert bus.recv(4) == b""
    assert stopped(daemon)
    assert kept(daemon.start(), "p") == sorted([*survivors, AFTER])
    assert daemon.sql("PRAGMA integrity_check") == [("ok",)]


def test_an_idle_daemon_stops_and_does_not_make_its_home_again(daemon):
    with daemon.frozen():
        shutil.rmtree(daemon.home)
    assert stopped(daemon) and "was deleted or moved" in daemon.log.read_text()
    assert not daemon.home.exists()


def test_a_database_that_is_moved_away_alone_gets_the_commits_of_its_log(daemon):
    daemon.tell(BEFORE)
    moved = (daemon.home / "recalld.db").rename(daemon.root / "moved.db")
    assert stopped(daemon) and not (daemon.home / "recalld.db").exists()
    with contextlib.closing(sqlite3.connect(moved)) as db:
        assert (BEFORE,) in db.execute("SELECT text FROM memories").fetchall()


@pytest.mark.parametrize("in_place", [True, False])
@pytest.mark.parametrize("stalls_at", [0, 8192])
def test_a_slow_copy_of_the_database_itself_keeps_its_log(daemon, in_place, stalls_at):
    daemon.tell(BEFORE)
    with daemon.frozen():
        content = (file := daemon.home / "recalld.db").read_bytes()
        if not in_place:
            file.unlink()
        file.write_bytes(content[:stalls_at])
    assert daemon.client.publish(turn("s", 1, AFTER, project="p"))["spooled"] == 3
    time.sleep(2)  # The fault: a copy that stalls.
    with file.open("ab") as stream:
        stream.write(content[stalls_at:])
    assert stopped(daemon) and kept(daemon.start(), "p") == sorted([BEFORE, AFTER])


def test_the_log_of_a_database_that_stays_empty_is_set_aside(daemon):
    daemon.tell(BEFORE)
    (daemon.home / "recalld.db").write_bytes(b"")
    assert daemon.client.publish(turn("s", 1, AFTER, project="p"))["spooled"] == 3
    assert stopped(daemon)
    (log,) = daemon.home.glob("backups/unmatched-log-*/recalld.db-wal")
    assert BEFORE.encode() in log.read_bytes()


def test_a_log_that_is_emptied_in_place_stops_the_daemon(daemon):
    daemon.tell(BEFORE)
    (daemon.home / "recalld.db-wal").write_bytes(b"")
    assert daemon.client.publish(turn("s", 1, AFTER, project="p"))["spooled"] == 3
    assert stopped(daemon)


@pytest.mark.parametrize("signals", [[], [signal.SIGTERM]])
def test_the_new_home_and_its_daemon_are_left_alone(daemon, signals):
    daemon.tell(BEFORE)
    successor = Daemon(daemon.root)
    try:
        with daemon.frozen():
            swap_home(daemon)
            successor.start().tell(LATER)
            successor.process.send_signal(signal.SIGSTOP)
            spool.write(str(daemon.home), turn("s", 1, AFTER, project="p"))
            before = contents(daemon.home)
            for each in signals:
                daemon.process.send_signal(each)
        assert stopped(daemon) and contents(daemon.home) == before
        successor.process.send_signal(signal.SIGCONT)
        assert kept(successor, "p") == sorted([BEFORE, LATER, AFTER])
    finally:
        successor.kill()


def test_another_programs_writes_and_checkpoints_are_no_swap(daemon):
    def meddle():
        for number, mode in enumerate(["PASSIVE", "TRUNCATE", "RESTART", "FULL"] * 25):
            daemon.sql(f"CREATE TABLE extra{number} AS SELECT zeroblob(200000)")
            daemon.sql(f"PRAGMA wal_checkpoint({mode})")
            (daemon.home / "recalld.db").touch()

    turns = 0
    with ThreadPoolExecutor(1) as pool:
        meddling = pool.submit(meddle)
        while not meddling.done():
            daemon.client.publish(turn("s", turns := turns + 1, f"Turn {turns}.", project="p"))
        meddling.result()
    daemon.flush()
    assert daemon.stored() == turns and daemon.stop() == 0
