"""Daemons that recalld starts itself, which are no test's children."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from recalld.client import ClientError
from tests.support.daemon import PROGRAMS


def running_in(home):
    """The ids of the daemons that were started for a home, whether or not they answer yet."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            is_daemon = b"\0run\0--lock\0" in (process / "cmdline").read_bytes()
            if is_daemon and (process / "fd/2").readlink().parent == home:
                found += [int(process.name)] * (b"/bin/sh\0" not in (process / "cmdline").read_bytes())
    return found


@contextmanager
def ending_daemons_of(home):
    try:
        yield
    finally:
        for pid in running_in(home):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


def pid_of(daemon):
    with suppress(ClientError):
        return daemon.status()["pid"]


def succeeds(daemon, *words, **run):
    done = daemon.cli(*words, **run)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def hook(daemon, session, event="UserPromptSubmit", env=None, **fields):
    """One call of Claude Code's hook. Gives what it printed."""
    call = {"hook_event_name": event, "session_id": session, "prompt_id": "p", "cwd": str(daemon.root)} | fields
    command, env = [PROGRAMS / "recalld-hook", "claude-code"], daemon.env | (env or {})
    done = subprocess.run(command, input=json.dumps(call), env=env, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout
