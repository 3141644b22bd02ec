"""A real `systemd --user`, for a temporary home, in a mount namespace and a control group of its own."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.daemon import Daemon, eventually
from tests.support.unmanaged import ending_daemons_of

# It refuses to run unless /run says that the machine was booted with systemd, and it needs a control group to divide.

SCRIPT = """
echo $$ > "$0/cgroup.procs"
exec unshare --mount --cgroup sh -ec '
mount -t tmpfs none /run
mkdir -p /run/systemd/system
mount -t tmpfs none /sys/fs/cgroup
mount -t cgroup2 none /sys/fs/cgroup
exec /usr/lib/systemd/systemd --user --log-target=console'
"""
# It is given these, empty, in place of the machine's own units.
TARGETS = ("default", "basic", "timers", "shutdown")


@contextmanager
def control_group():
    mounts = (line.split() for line in Path("/proc/mounts").read_text().splitlines())
    top = next(mount[1] for mount in mounts if mount[2] == "cgroup2")
    group = Path(tempfile.mkdtemp(prefix="recalld-test-", dir=top))
    try:
        yield group
    finally:
        (group / "cgroup.kill").write_text("1")
        eventually(lambda: "populated 0" in (group / "cgroup.events").read_text())
        for folder, _, _ in os.walk(group, topdown=False):
            Path(folder).rmdir()


@pytest.fixture
def managed(root):
    """A user with a running manager, as a `Daemon` that was not started."""
    user = Daemon(root)
    user.configure("semantic: {enabled: false}\n")
    (runtime := root / "run").mkdir(mode=0o700)
    (units := root / "units").mkdir()
    for name in TARGETS:
        (units / f"{name}.target").write_text("[Unit]\nDefaultDependencies=no\nAllowIsolate=yes\n")
    user.env = {name: value for name, value in user.env.items() if name == "RECALLD_HOME" or "RECALLD_" not in name}
    user.env["XDG_RUNTIME_DIR"] = str(runtime)
    own = {name: user.env[name] for name in ("HOME", "XDG_RUNTIME_DIR")}
    own |= {"PATH": os.defpath, "SYSTEMD_UNIT_PATH": f"{user.env['HOME']}/.config/systemd/user:{units}"}
    with control_group() as group, ending_daemons_of(user.home), user.log.open("w") as log:
        manager = subprocess.Popen(["sh", "-ec", SCRIPT, group], env=own, stdout=log, stderr=log)

        def answers():
            assert manager.poll() is None, user.log.read_text()
            probe = ["systemctl", "--user", "show-environment"]
            return not subprocess.run(probe, env=own, capture_output=True).returncode

        try:
            eventually(answers)
            yield user
        finally:
            manager.kill()
            manager.wait()
