import os
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.daemon import eventually, turn

pytestmark = pytest.mark.true_start

TOP = Path(__file__).parents[3]


def test_a_second_daemon_is_refused_and_the_first_stays_reachable(shared):
    done = shared.cli("run")
    assert done.returncode == 1 and "already running" in done.stderr
    assert shared.status()["pid"] == shared.process.pid


def test_the_home_is_private_and_no_tcp_port_is_open(shared):
    assert shared.home.stat().st_mode & 0o777 == 0o700
    assert [file.name for file in shared.home.iterdir() if file.stat().st_mode & 0o077] == []
    process = Path(f"/proc/{shared.process.pid}")
    held = set()
    for link in (process / "fd").iterdir():
        with suppress(FileNotFoundError):  # The daemon has closed it meanwhile.
            held.add(link.readlink().name)
    tcp = {line.split()[9] for table in process.glob("net/tcp*") for line in table.read_text().splitlines()}
    assert any(name.startswith("socket:") for name in held)
    assert not held & {f"socket:[{inode}]" for inode in tcp}


def test_a_home_too_deep_for_a_socket_is_explained(make_daemon, root):
    done = make_daemon(home=root / ("x" * 100)).cli("run")
    assert done.returncode == 1 and "Set RECALLD_HOME to a shorter one" in done.stderr


def test_systemd_hears_of_each_stage_and_sigterm_drains(make_daemon, root):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(root / "notify"))
        manager.settimeout(60)
        daemon = make_daemon()
        daemon.env |= {"NOTIFY_SOCKET": str(root / "notify"), "WATCHDOG_USEC": "3000000"}
        daemon.start()
        heard = iter(lambda: manager.recv(100), None)
        assert b"READY=1" in heard and next(heard) == b"WATCHDOG=1"
        daemon.call("events", turn("s", 1, "a part batch", project="p"))
        with daemon.connect(), daemon.connect("bus.sock"):  # Idle clients do not keep it alive.
            assert daemon.stop() == 0
        assert b"STOPPING=1" in heard
    assert daemon.sql("SELECT text FROM memories") == [("a part batch",)]
    assert list(daemon.home.glob("*.sock")) == []


def test_the_unit_passes_verification(root):
    command = ["systemd-analyze", "--user", "verify", "--recursive-errors=no", TOP / "systemd" / "recalld.service"]
    environment = {"PATH": os.environ["PATH"], "HOME": str(root), "XDG_RUNTIME_DIR": str(root)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_missed_jobs_run_once_on_return_and_fold_exact_repeats(daemon):
    def consolidations():
        return daemon.sql("SELECT state FROM operations WHERE kind = 'consolidate'")

    eventually(lambda: consolidations() == [("done",)])
    for day in (2, 3, 1):
        daemon.tell("Zebras are deployed on Fridays only.", time=f"2026-03-0{day}T09:00:00Z")
    daemon.tell("Zebras are deployed on Fridays only.", project="other")
    for question in ("Should we drop the cache?", "Should we keep the queue?"):
        daemon.tell(question, "Yes, do that.")
    daemon.stop()
    daemon.sql("UPDATE job_runs SET started = started - 5 * 3600")
    daemon.sql("DELETE FROM operations WHERE kind = 'consolidate'")
    daemon.start()
    eventually(lambda: consolidations() == [("done",)])
    daemon.flush()
    assert [memory["time"][:10] for memory in daemon.recall("zebras")] == ["2026-03-03"]
    assert daemon.texts("zebras", project="other")
    assert daemon.sql("SELECT count(*) FROM memories WHERE text = 'Yes, do that.' AND state = 'active'") == [(2,)]
    assert daemon.sql("SELECT count(*) FROM memories WHERE type != 'observation'") == [(8,)]
    assert consolidations() == [("done",)]


def test_a_flush_that_runs_out_of_time_still_sends_ended_turns_on(make_daemon):
    daemon = make_daemon(retain__idle_seconds=3600).start()
    daemon.call("events", turn("s", 1, "a zebra", project="p"))
    assert daemon.refusal("flush", timeout=0) == (503, "flush_timeout")
    assert eventually(lambda: daemon.texts("zebra")) == ["a zebra"]


def test_the_sweep_takes_back_stuck_work(make_daemon):
    # The short setting leaves quick ticks behind. In force, it would also cut the second attempt short.
    daemon = make_daemon().configure("upkeep: {stuck_minutes: 0.02}").start()
    daemon.call("settings/change", changes={"upkeep.stuck_minutes": 30})
    daemon.sql(
        "INSERT INTO operations (uid, kind, project, payload, state, attempts, created, claimed) "
        "VALUES ('stuck', 'retain', 0, '{}', 'running', 1, 0, 0)"
    )
    daemon.sql("DELETE FROM job_runs WHERE job = 'sweep'")
    eventually(lambda: daemon.sql("SELECT 1 FROM operations WHERE uid = 'stuck' AND state != 'running'"))
    daemon.flush()
    assert daemon.sql("SELECT state, attempts FROM operations WHERE uid = 'stuck'") == [("done", 2)]
