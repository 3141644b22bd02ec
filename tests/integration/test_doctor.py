import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from recalld.actions.doctor import _LABEL
from tests.support.daemon import PROGRAMS
from tests.support.shared import changed

# Logs of change and of the daemon's own schedule, which hold nothing of a project.
BOOKKEEPING = {"revisions", "sqlite_sequence", "job_runs"}


@pytest.fixture
def alone(make_daemon):
    """A daemon, not yet started, whose user has no harness and no service manager."""
    daemon = make_daemon()
    daemon.env["PATH"] = str(PROGRAMS)
    return daemon


def doctor(daemon):
    done = daemon.cli("doctor", "--json")
    report = json.loads(done.stdout)
    assert done.returncode == (0 if report["ok"] else 1)
    assert all(check["remedy"] for check in report["checks"] if check["result"] != "ok")
    return {check["name"]: check for check in report["checks"]}


def failed(checks):
    return {name for name, check in checks.items() if check["result"] == "failed"}


def contents(daemon):
    tables = {name for (name,) in daemon.sql("SELECT name FROM sqlite_master WHERE type = 'table'")} - BOOKKEEPING
    return {table: daemon.sql(f"SELECT * FROM {table}") for table in tables}


def test_the_round_trip_leaves_nothing_behind_and_is_left_out_while_nothing_may_be_kept(alone):
    alone.start().tell("we deploy on Tuesdays", "Noted.")
    before = contents(alone)
    checks = doctor(alone)
    assert {name: check["result"] for name, check in checks.items()} == dict.fromkeys(
        ("settings", "daemon", "sockets", "model", "disk", "round trip"), "ok"
    )
    with ThreadPoolExecutor() as threads:
        assert all(reply["ok"] for reply in threads.map(lambda _: alone.call("doctor"), range(3)))
    assert contents(alone) == before
    assert alone.texts("Tuesdays") == ["we deploy on Tuesdays"]
    with changed(alone, write_enabled=False):
        assert doctor(alone)["round trip"]["result"] == "warning"
    alone.cli("pause")
    checks = doctor(alone)
    assert not failed(checks) and "recalld resume" in checks["round trip"]["remedy"]


def test_a_store_that_cannot_retain_fails_the_round_trip_and_keeps_no_trace(alone):
    alone.start().sql("CREATE TRIGGER fault BEFORE INSERT ON memories BEGIN SELECT raise(ABORT, 'no room'); END")
    assert alone.refusal("doctor", timeout=0.5)[0] == 503
    status = alone.status()
    assert (status["healthy"], status["stored"]["messages"], status["harnesses"]) == (True, 0, {})
    assert alone.sql("SELECT label FROM projects") == [("",)]


def test_what_an_earlier_round_trip_left_goes_with_the_next(alone):
    alone.start().call("retain", project=_LABEL, content="From now on, always deploy on Tuesdays.")
    alone.call("hygiene", project=_LABEL, action="consolidate")
    assert alone.sql("SELECT 1 FROM rules JOIN projects ON projects.id = project WHERE label != ''")
    alone.call("doctor")
    assert alone.sql("SELECT label FROM projects") == [("",)]
    assert not alone.sql("SELECT 1 FROM memories")


def test_each_fault_is_found(alone):
    alone.start()
    for name in ("claude-code", "dsh"):
        alone.cli("install", name)
    alone.tell("hello there", harness="dsh")
    checks = doctor(alone)
    assert "last event" in checks["dsh"]["message"] and "no event" in checks["claude-code"]["message"]
    assert not failed(checks)
    settings = Path(alone.env["HOME"], ".claude/settings.json")
    settings.write_text(settings.read_text().replace(str(PROGRAMS), "/moved"))
    Path(alone.env["HOME"], ".dsh/cordis.patch.yml").write_text("- [")
    (alone.home / "bus.sock").unlink()
    alone.configure("retain: {every_n_turns: never}")
    assert failed(doctor(alone)) == {"claude-code", "dsh", "sockets", "settings", "health"}


def test_a_stopped_daemon_is_a_failure_with_a_remedy(alone):
    alone.client.publish([{"type": "session/end", "session": "s"}])
    done = alone.cli("doctor")
    assert done.returncode == 1 and "1 spool file" in done.stdout and "`recalld start`" in done.stdout


def test_setup_offers_what_it_finds_and_does_what_is_accepted(alone):
    user = Path(alone.env["HOME"])
    for folder in (".claude", ".codex", ".hermes"):
        (user / folder).mkdir()
    (user / ".hermes/config.yaml").write_text("memory: {provider: honcho}")
    offered = alone.cli("setup", "--dry-run").stdout
    assert "install codex" in offered and "honcho? No" in offered and "dsh" not in offered
    assert "install on-demand" in offered and "systemd" not in offered
    done = alone.cli("setup", input="n\nn\nn\ny\n\ny\n")
    assert done.returncode == 1 and "Run: recalld start; recalld backfill" in done.stdout
    assert [file.parent.name for file in user.glob("*/*.json")] == [".codex"]
    done = alone.start().cli("setup", "--yes")
    assert done.returncode == 0 and "Stored 0 message" in done.stdout
    assert (user / ".claude/settings.json").exists() and not (user / ".hermes/plugins").exists()


def test_setup_carries_on_past_a_failure(alone):
    user = Path(alone.env["HOME"])
    for folder in (".claude", ".codex"):
        (user / folder).mkdir()
    (user / ".claude/settings.json").write_text("{")
    done = alone.start().cli("setup", "--yes")
    assert done.returncode == 1 and "then run: recalld install claude-code" in done.stdout
    assert (user / ".codex/hooks.json").exists()
