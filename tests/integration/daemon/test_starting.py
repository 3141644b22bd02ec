"""`recalld start` and `stop`, and starts on demand, with no service manager."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import recalld
from recalld.client import background, on_demand, tool_calls
from tests.support.daemon import PROGRAMS, eventually
from tests.support.unmanaged import ending_daemons_of, hook, pid_of, running_in, succeeds

FACT = "The staging server is called atlas."


@pytest.fixture
def user(make_daemon):
    daemon = make_daemon()
    daemon.env["PATH"] = str(PROGRAMS)
    with ending_daemons_of(daemon.home):
        yield daemon


def checked(user, name):
    return next(check for check in user.cli_json("doctor")["checks"] if check["name"] == name)


def logged(user, event):
    return (user.home / "daemon.log").read_text().count(event)


def is_free(user):
    with background.free_lock(str(user.home)) as lock:
        return lock is not None


def kill(user):
    os.kill(pid_of(user), signal.SIGKILL)
    eventually(lambda: is_free(user))


def test_start_and_stop_wait_and_can_be_repeated_and_a_frozen_daemon_is_stopped(user):
    assert "was not running" in succeeds(user, "stop") and not user.home.exists()
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda _: succeeds(user, "start", env=user.env | {"RECALLD_ENABLED": "false"}), range(2)))
    pid = pid_of(user)
    assert running_in(user.home) == [pid] and user.status()["started_by"] == "recalld"
    assert user.status()["semantic"] == "off"  # The shell's settings count, but for the one that is about a session.
    user.tell(FACT)
    assert "running already" in succeeds(user, "start")
    assert "install on-demand" in checked(user, "on-demand")["remedy"]
    assert [file.name for file in user.home.iterdir() if file.stat().st_mode & 0o077] == []
    os.kill(pid, signal.SIGSTOP)
    succeeds(user, "restart")
    assert pid_of(user) != pid and user.texts("staging") == [FACT]
    assert "has stopped" in succeeds(user, "stop")
    assert (logged(user, '"ready"'), logged(user, '"stopped"')) == (2, 2)
    hook(user, "s", prompt=FACT)
    assert is_free(user)


def test_stop_ends_a_daemon_that_was_run_by_hand(user):
    assert user.start().status()["started_by"] == "hand"
    assert "running already" in succeeds(user, "start")
    succeeds(user, "stop")
    assert user.process.wait(60) == 0


def test_a_start_that_fails_names_the_cause(user):
    done = user.configure("retain: {every_n_turns: never}").cli("start")
    assert done.returncode == 1 and "retain.every_n_turns" in done.stderr and "daemon.log" in done.stderr
    done = user.cli("setup", "--yes")
    assert done.returncode == 1 and "retain.every_n_turns" in done.stderr


def test_racing_hooks_start_one_daemon_in_a_clean_environment_but_none_after_stop(user):
    hook(user, "early", prompt="Nothing allows a start yet.")
    assert is_free(user)
    succeeds(user, "install", "on-demand")
    harness = {"ANTHROPIC_API_KEY": "k", "PYTHONWARNINGS": "ignore", "RECALLD_AUTO_RETAIN": "false", "TZ": "UTC-9"}
    with ThreadPoolExecutor(8) as threads:
        assert not any(threads.map(lambda n: hook(user, f"s{n}", env=harness, prompt=f"Zebra {n} is ill."), range(8)))
    pid = eventually(lambda: pid_of(user))
    assert running_in(user.home) == [pid] and not logged(user, "already running")
    variables = {entry.partition("=")[0] for entry in Path(f"/proc/{pid}/environ").read_text().split("\0")}
    assert "RECALLD_SEMANTIC__ENABLED" in variables and variables.isdisjoint(harness)
    assert Path(f"/proc/{pid}/cwd").resolve() == Path("/") and os.getsid(pid) != os.getsid(0)
    eventually(lambda: user.status()["backlog"]["open_turns"] == 9)
    assert checked(user, "on-demand")["result"] == "ok"

    kill(user)
    assert tool_calls.list_tools(user.client, 60)["error"] == "daemon_down"
    eventually(lambda: pid_of(user))
    succeeds(user, "stop")
    hook(user, "late", prompt=FACT)
    assert is_free(user) and "recalld stop" in checked(user, "daemon")["message"]
    succeeds(user, "start")
    kill(user)
    subprocess.run(json.loads((user.home / "on-demand.json").read_bytes())["wake"], env={}, check=True)
    eventually(lambda: pid_of(user))
    succeeds(user, "uninstall", "on-demand")
    hook(user, "last", prompt=FACT)
    assert is_free(user) and not (user.home / "on-demand.json").exists()


def test_starts_pause_after_three_failures_and_are_tried_again_later(user):
    succeeds(user, "install", "on-demand")
    (user.home / "recalld.db").write_text("not a database" * 1000)

    def attempt():
        user.client.wake()
        eventually(lambda: is_free(user))
        return logged(user, "recalld: ")

    assert [attempt() for _ in range(5)] == [1, 2, 3, 3, 3]
    check = checked(user, "daemon")
    assert "failed several times" in check["message"] and "daemon.log" in check["remedy"]
    os.utime(user.home / "unproven-starts", (time.time() - 601,) * 2)
    assert [attempt(), attempt()] == [4, 4]
    (user.home / "recalld.db").unlink()
    succeeds(user, "start")
    assert not on_demand.paused_until(str(user.home))


def test_a_damaged_record_is_named_and_harms_no_prompt(user):
    key = "a-plain-key"
    said = succeeds(user, "install", "on-demand", "--dry-run", env=user.env | {"RECALLD_LLM__API_KEY": key})
    assert "RECALLD_LLM__API_KEY" in said and key not in said and not user.home.exists()
    succeeds(user, "install", "on-demand")
    (user.home / "on-demand.json").write_text('["')
    assert hook(user, "s", prompt=FACT) == ""
    assert "install on-demand" in user.cli("start").stderr and checked(user, "on-demand")["result"] == "failed"
    succeeds(user, "install", "on-demand")
    assert checked(user, "on-demand")["result"] == "ok"


def test_the_log_is_bounded(user):
    log, earlier = user.configure("").home / "daemon.log", user.home / "daemon.log.1"
    log.write_text("x" * (background.LOG_BYTES - 1))
    succeeds(user, "start")
    succeeds(user, "stop")
    assert earlier.read_text().startswith("x") and logged(user, '"stopped"') and log.stat().st_size < 10_000
    log.write_text("y" * background.LOG_BYTES)
    os.close(background.open_log(str(log)))
    assert earlier.read_text().startswith("y") and sorted(user.home.glob("daemon.log*")) == [log, earlier]


@pytest.fixture
def package(user):
    """A copy that can be upgraded, with a `recalld` command of its own."""
    copy = shutil.copytree(Path(recalld.__file__).parent, user.root / "bin/recalld_copy/recalld")
    script = f"import sys; sys.path.insert(0, {str(copy.parent)!r}); from recalld.cli.main import main; main()"
    (command := user.root / "bin/recalld").write_text(f"#!{sys.executable}\n{script}\n")
    command.chmod(0o755)
    return copy


def test_a_daemon_of_another_installation_is_reported_and_start_replaces_it(user, package):
    (package / "__init__.py").write_text('__version__ = "0.0.1"\n')
    subprocess.run([user.root / "bin/recalld", "start"], env=user.env, check=True)
    assert "recalld restart" in user.cli("status").stdout and checked(user, "daemon")["result"] == "warning"
    succeeds(user, "start")
    assert user.status()["version"] == recalld.__version__ and checked(user, "daemon")["result"] == "ok"


def test_a_daemon_that_was_run_by_hand_only_reports_an_upgrade(user, package):
    with subprocess.Popen([user.root / "bin/recalld", "run"], env=user.env, stderr=subprocess.DEVNULL) as user.process:
        try:
            eventually(lambda: pid_of(user))
            assert "outdated" not in user.findings()
            (package / "__init__.py").touch()
            assert "outdated" in user.findings() and user.status()["healthy"]
            assert "End `recalld run`" in succeeds(user, "start") and pid_of(user) == user.process.pid
        finally:
            user.kill()


def test_a_copied_home_starts_no_second_daemon_on_the_first(user):
    succeeds(user, "install", "on-demand")
    copy = shutil.copytree(user.home, user.root / "copy")
    succeeds(user, "start")
    done = user.cli("start", env=user.env | {"RECALLD_HOME": str(copy)})
    assert done.returncode == 1 and "for another home" in done.stderr
    assert running_in(user.home) == [pid_of(user)] and not running_in(copy)


def test_a_daemon_whose_api_takes_no_connection_can_still_be_restarted(user):
    succeeds(user, "start")
    (user.home / "api.sock").unlink()
    assert "recalld restart" in user.cli("start").stderr
    succeeds(user, "restart")
    assert pid_of(user)


def test_stop_refuses_a_daemon_that_a_manager_out_of_reach_would_start_again(user):
    user.env["XPC_SERVICE_NAME"] = "recalld"
    done = user.start().cli("stop")
    assert done.returncode == 1 and "would start it again" in done.stderr and pid_of(user) == user.process.pid


def test_a_record_of_another_installation_is_named_and_no_restart_is_advised(user, package):
    (package / "__init__.py").touch()
    subprocess.run([other := user.root / "bin/recalld", "install", "on-demand"], env=user.env, check=True)
    assert "recalld install on-demand" in succeeds(user, "start")
    pid = pid_of(user)
    assert "recalld install on-demand" in succeeds(user, "start") + user.cli("status").stdout and pid_of(user) == pid
    other.unlink()
    assert "is gone" in user.cli("restart").stderr
    succeeds(user, "install", "on-demand")
    assert "other code" not in succeeds(user, "start") and not list(user.home.glob("on-demand.json.*"))


def test_an_upgrade_waits_while_the_settings_are_broken(user, package):
    subprocess.run([user.root / "bin/recalld", "start"], env=user.env, check=True)
    user.configure("semantic: [")
    (package / "__init__.py").touch()
    eventually(lambda: logged(user, "upgrade_does_not_load"))
    assert "outdated" in user.findings()


def test_a_lock_that_cannot_be_opened_is_named(user):
    (user.configure("").home / "daemon.lock").mkdir()
    for command in ("start", "stop"):
        done = user.cli(command)
        assert done.returncode == 1 and done.stderr.startswith("recalld: ") and "daemon.lock" in done.stderr
