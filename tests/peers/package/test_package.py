"""recalld in an environment of its own, which holds its declared dependencies and nothing else."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

import pytest

from recalld.app.targets import all_targets
from recalld.client import Client, ClientError
from tests.support.daemon import Daemon, eventually
from tests.support.history import write
from tests.support.unmanaged import ending_daemons_of, running_in

TOP = Path(__file__).parents[3]
IMPORT_EVERYTHING = """
import importlib, pkgutil, recalld
for module in pkgutil.walk_packages(recalld.__path__, "recalld."):
    if module.name not in ("recalld.__main__", "recalld.harnesses.hermes"):  # Hermes alone imports the second.
        importlib.import_module(module.name)
print(recalld.__path__[0])
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def files_in(folder):
    found = (file for file in folder.rglob("*") if file.is_file() and "__pycache__" not in file.parts)
    return {file.relative_to(folder).as_posix() for file in found}


def wheel(folder):
    """Built from the source archive, so that is whole too."""
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder / "dist", TOP)
    return next((folder / "dist").glob("*.whl"))


def git_url(folder):
    """Of the files as they are now, committed or not."""
    run("git", "init", "--bare", repository := folder / "recalld.git")
    git = [
        "git",
        f"--git-dir={repository}",
        f"--work-tree={TOP}",
        "-c",
        "user.name=t",
        "-c",
        "user.email=t@example.com",
    ]
    run(*git, "add", "--all", cwd=TOP)
    run(*git, "commit", "--no-gpg-sign", "--no-verify", "--message=All")
    return f"git+file://{repository}"


@pytest.fixture(scope="module")
def environment():
    with tempfile.TemporaryDirectory(prefix="rd", dir="/tmp") as folder:
        run(sys.executable, "-m", "venv", "--without-pip", folder)
        yield Path(folder).resolve()


def install(environment, source, *options):
    uv = [sys.executable, "-m", "uv", "pip", "install", "--system-certs", "--python", environment / "bin/python"]
    run(*uv, "--reinstall-package", "recalld", *options, source, cwd=environment)


@pytest.fixture(scope="module", params=[wheel, git_url])
def programs(request, environment):
    install(environment, request.param(environment))
    return environment / "bin"


@pytest.fixture
def user(programs, root):
    """How to run a program: in an empty home, with no service manager on the PATH."""
    variables = Daemon(root, semantic=True).env | {"PATH": str(programs)}
    return {"env": variables, "cwd": root}


def test_every_file_ships_and_every_module_imports(programs, user):
    package = Path(run(programs / "python", "-c", IMPORT_EVERYTHING, **user).strip())
    assert package.is_relative_to(programs.parent)
    units = {f"units/{name}" for name in files_in(TOP / "systemd")}
    assert files_in(package) == files_in(TOP / "daemon/recalld") | units


def test_the_main_job_runs(programs, user, root):
    told = run(programs / "python", shutil.copy(TOP / "examples/demo.py", root), **user)
    _published, english, chinese, unrelated = told.split("A new session asks")
    assert "atlas" in english and "青鸟机房" in chinese and "nothing is injected" in unrelated
    assert "atlas" not in chinese and "Postgres" not in english


def test_every_installer_points_at_this_installation(programs, user, root):
    for target in all_targets():
        run(programs / "recalld", "install", target.name, *["--timer"] * (target.name == "systemd"), **user)
    written = "".join((root / "user" / name).read_text() for name in files_in(root / "user"))
    named = {Path(path) for path in re.findall(rf"{programs.parent}[\w./-]*", written)}
    assert {"recalld", "recalld-hook", "plugin.mjs"} <= {path.name for path in named}
    assert all(path.exists() for path in named)
    # The model cache is named on purpose, and may lie beside the checkout or inside it.
    in_checkout = re.findall(rf"{re.escape(str(TOP))}(?![\w.-])[\w./-]*", written)
    assert set(in_checkout) <= {user["env"]["XDG_CACHE_HOME"]}

    plugin = next(path for path in named if path.name == "plugin.mjs")
    run("node", "--input-type=module", "--eval", f"await import({json.dumps(str(plugin))})", cwd=root)
    units = sorted((root / "user/.config/systemd/user").glob("recalld*"))
    manager = {"PATH": os.environ["PATH"], "HOME": str(root / "user"), "XDG_RUNTIME_DIR": str(root)}
    run("systemd-analyze", "--user", "verify", "--recursive-errors=no", *units, env=manager)
    prompt = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(root), "prompt": "A zebra?"}
    run(programs / "recalld-hook", "claude-code", input=json.dumps(prompt), **user)
    assert any("A zebra?" in file.read_text() for file in (root / "home/spool").iterdir())


@pytest.mark.parametrize("programs", [wheel], indirect=True)
def test_setup_without_a_service_manager_gives_a_prompt_its_past_and_an_upgrade_takes_effect(programs, user, root):
    (shop := root / "shop").mkdir()
    write("claude-code", root / "user", "past", shop, [("Our staging server is called atlas.", "Noted.")])
    user["env"] = {name: value for name, value in user["env"].items() if not name.startswith("RECALLD_")}
    client = Client(home := root / "user/.local/share/recalld", timeout=60)
    with ending_daemons_of(home):
        assert "install on-demand" in run(programs / "recalld", "setup", "--yes", **user)
        (group,) = json.loads((root / "user/.claude/settings.json").read_bytes())["hooks"]["UserPromptSubmit"]
        call = {"hook_event_name": "UserPromptSubmit", "cwd": str(shop), "prompt": "What is the staging server called?"}

        def is_told():
            """A loaded machine can miss a hook's deadline."""
            prompt = json.dumps(call | {"session_id": uuid.uuid4().hex})
            return "called atlas" in run(*shlex.split(group["hooks"][0]["command"]), input=prompt, **user)

        assert any(is_told() for _ in range(5))
        run(programs / "recalld", "doctor", **user)

        before = client.status()["installation"]
        install(programs.parent, next((programs.parent / "dist").glob("*.whl")), "--no-cache", "--no-deps")

        def is_upgraded():
            with suppress(ClientError):
                return client.status()["installation"] != before

        eventually(is_upgraded, 120)
        assert client.status()["started_by"] == "recalld" and len(running_in(home)) == 1
        assert "other code" not in run(programs / "recalld", "status", **user)
        assert "has stopped" in run(programs / "recalld", "stop", **user)
