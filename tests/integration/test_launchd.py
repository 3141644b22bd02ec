"""The launchd agent, against a stand-in for launchctl that has its known faults. The real one needs a Mac."""

import pytest

from tests.support.daemon import PROGRAMS
from tests.support.unmanaged import succeeds

# An agent lingers for two looks after `bootout`, and the first `bootstrap` after that fails too.
LAUNCHCTL = """#!/bin/sh
cd {root}
case "$1 $2" in
print*/recalld) [ -e loaded ] || exit 113
    if [ -e going ]; then [ -e seen ] && rm loaded going seen || touch seen; fi ;;
bootout*) touch going busy ;;
bootstrap*) if [ -e loaded ] || rm busy; then echo "Bootstrap failed: 5: Input/output error" >&2; exit 5; fi
    touch loaded ;;
esac
"""


@pytest.fixture
def mac(make_daemon):
    user = make_daemon()
    (program := user.root / "launchctl").write_text(LAUNCHCTL.format(root=user.root))
    program.chmod(0o755)
    user.env["PATH"] = f"{user.root}:{PROGRAMS}:/usr/bin:/bin"
    return user


def test_a_changed_agent_is_loaded_again_and_stop_waits_until_it_is_gone(mac):
    assert "~/Documents" in succeeds(mac, "install", "launchd")
    succeeds(mac, "install", "launchd", env=mac.env | {"HF_ENDPOINT": "http://127.0.0.1:8"})
    succeeds(mac, "install", "launchd")
    assert (mac.root / "loaded").exists() and not (mac.root / "going").exists()
    check = next(check for check in mac.cli_json("doctor")["checks"] if check["name"] == "launchd")
    assert check["result"] == "ok" and "~/Documents" in check["message"]
    succeeds(mac, "stop")
    assert not (mac.root / "loaded").exists()


def test_the_agents_log_is_bounded(mac):
    (log := mac.root / "user/Library/Logs/recalld.log").parent.mkdir(parents=True)
    log.write_text("x" * 2**20)
    mac.log, mac.env["XPC_SERVICE_NAME"] = log, "recalld"
    assert mac.start().status()["started_by"] == "launchd"
    assert log.stat().st_size < 10_000 and log.with_name("recalld.log.1").exists()


def test_start_shows_why_the_agent_fails(mac):
    succeeds(mac, "install", "launchd")
    succeeds(mac, "stop")
    (log := mac.root / "user/Library/Logs/recalld.log").parent.mkdir()
    script = (mac.root / "launchctl").read_text()
    (mac.root / "launchctl").write_text(script.replace("touch loaded", f"touch loaded; recalld run 2>>{log} || true"))
    done = mac.configure("retain: {every_n_turns: never}").cli("start")
    assert done.returncode == 1 and "retain.every_n_turns" in done.stderr
