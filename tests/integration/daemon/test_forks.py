"""Tests fork `recalld` from a server that has imported it. Such a process must pass for one that was truly started."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import forks
from tests.support.daemon import eventually

TOP = Path(__file__).parents[3]
PRELOAD = """
import json, os, runpy, sys
asked, get = set(), type(os.environ).__getitem__
type(os.environ).__getitem__ = lambda self, name: asked.add(name) or get(self, name)
runpy.run_path(sys.argv[1])["preload"]("daemon")
print(json.dumps([sorted(asked), len(os.listdir("/proc/self/task"))]))
"""
KILLED_CALLER = """
import os, sys
from tests.support.daemon import Daemon
Daemon.forking = True
print(Daemon(sys.argv[1]).start().process.pid, flush=True)
os.kill(os.getpid(), 9)
"""


def test_importing_reads_no_variable_that_a_fork_sets_and_starts_no_thread():
    command = [sys.executable, "-P", "-c", PRELOAD, forks.SERVER]
    env = forks.SERVER_ENV | {"PYTHONUSERBASE": "/unused"}  # Or `sysconfig` works it out from HOME.
    asked, threads = json.loads(subprocess.check_output(command, env=env))
    assert "COLUMNS" in asked and [name for name in asked if name.startswith(forks.READ_LATE)] == []
    assert threads == 1


@pytest.mark.parametrize("words", [["--help"], ["recall", "斑马", "--json"], ["no-such-command"], ["publish", "-"]])
def test_a_forked_command_answers_as_the_executable_does(make_daemon, words):
    daemon = make_daemon()
    forked = daemon.cli(*words, input="斑马\n")
    daemon.forking = False
    assert vars(forked) == vars(daemon.cli(*words, input="斑马\n"))


@pytest.mark.true_start
def test_the_heavy_commands_import_what_they_need(daemon):
    daemon.tell("Zebras are deployed on Fridays only.")
    daemon.cli("export", "all.jsonl", check=True)
    for words in (["backup", "create"], ["backup", "list"], ["import", "all.jsonl"], ["backfill"]):
        daemon.cli(*words, check=True)
    assert daemon.cli_json("doctor")
    assert daemon.stop() == 0
    daemon.cli("backup", "restore", "--yes", check=True)


def test_a_forked_daemon_reports_how_it_ended(daemon):
    assert isinstance(daemon.process, forks.Forked) and daemon.status()["pid"] == daemon.process.pid
    with pytest.raises(subprocess.TimeoutExpired):
        daemon.process.wait(0.01)
    daemon.kill()
    assert daemon.process.returncode == -signal.SIGKILL and daemon.start().stop() == 0


def test_a_variable_that_python_may_read_early_gets_a_true_start(make_daemon):
    daemon = make_daemon()
    daemon.env["PYTHONHASHSEED"] = "1"
    assert isinstance(daemon.start().process, subprocess.Popen)


def test_a_forked_daemon_does_not_outlive_the_tests(root):
    done = subprocess.run([sys.executable, "-c", KILLED_CALLER, root], cwd=TOP, stdout=subprocess.PIPE)
    process = Path(f"/proc/{int(done.stdout)}")
    eventually(lambda: not process.exists())
