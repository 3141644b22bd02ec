import os
import shutil
import signal
import subprocess
from pathlib import Path

import recalld
from tests.support.daemon import eventually
from tests.support.unmanaged import pid_of, succeeds


def shown(user, name, unit="recalld.service"):
    command = ["systemctl", "--user", "show", "--value", "--property", name, unit]
    return subprocess.check_output(command, env=user.env, text=True).strip()


def test_the_unit_runs_the_daemon_and_the_commands_go_through_it(managed, root):
    succeeds(managed, "install", "on-demand")
    succeeds(managed, "start")
    assert "install systemd" in succeeds(managed, "setup", "--yes")
    first = pid_of(managed)
    assert managed.status()["started_by"] == "systemd" and shown(managed, "MainPID") == str(first)
    assert not (managed.home / "on-demand.json").exists()
    assert "uninstall systemd" in managed.cli("install", "on-demand").stderr
    checks = {check["name"]: check["result"] for check in managed.cli_json("doctor")["checks"]}
    assert checks["systemd"] == checks["round trip"] == "ok" and "on-demand" not in checks

    os.kill(first, signal.SIGKILL)
    second = eventually(lambda: (pid := pid_of(managed)) != first and pid)
    assert "was not running" in succeeds(managed, "stop", env=managed.env | {"RECALLD_HOME": str(root / "other")})
    assert pid_of(managed) == second

    succeeds(managed, "install", "systemd", "--timer")
    succeeds(managed, "stop")
    assert shown(managed, "ActiveState") == shown(managed, "ActiveState", "recalld-nightly.timer") == "inactive"
    assert not pid_of(managed)
    assert "journalctl" in succeeds(managed, "start")
    assert shown(managed, "MainPID") == str(pid_of(managed))
    subprocess.run(["systemctl", "--user", "start", "recalld-nightly.service"], env=managed.env, check=True)
    succeeds(managed, "uninstall", "systemd")
    assert not pid_of(managed) and shown(managed, "LoadState") == "not-found"


def test_the_model_runs_within_the_units_limits_and_an_upgrade_restarts_it(managed, root):
    """The package is a copy, which a drop-in puts before the checkout."""
    managed.configure("")
    package = shutil.copytree(Path(recalld.__file__).parent, root / "packages/recalld")
    (drop_in := root / "user/.config/systemd/user/recalld.service.d").mkdir(parents=True)
    (drop_in / "copy.conf").write_text(f"[Service]\nEnvironment=PYTHONPATH={package.parent}\n")
    succeeds(managed, "install", "systemd")
    eventually(lambda: managed.status()["semantic"] == "ready")
    subprocess.run(["git", "init", "--quiet", root / "shop"], check=True)
    managed.tell("Our staging server is called atlas.", cwd=str(root / "shop"))
    assert managed.texts("预发布服务器叫什么", cwd=str(root / "shop")) == ["Our staging server is called atlas."]
    first = pid_of(managed)
    (package / "__init__.py").write_text('__version__ = "9.9.9"\n')
    eventually(lambda: pid_of(managed) not in (None, first))
    assert managed.status()["version"] == "9.9.9" and "outdated" not in managed.findings()
