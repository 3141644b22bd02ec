"""What a release's installers wrote into users' files keeps working, with no need to install again."""

import json
import os
import plistlib
import re
import shlex
import subprocess
import tomllib
from pathlib import Path

import pytest
from ruamel.yaml import YAML

import recalld
from recalld.client import spool
from tests.support.daemon import PROGRAMS

WRITTEN = json.loads(Path(__file__).with_name("installed-0.1.0.json").read_bytes())
HOME = ".local/share/recalld"
SAID = "The staging server is called atlas."
# Stands in for Hermes, which loads the plugin by its path in a Python that has none of recalld's dependencies.
HERMES = f"""
import pathlib, runpy, sys, types
sys.modules["agent.memory_provider"] = types.SimpleNamespace(MemoryProvider=object)
sys.modules["agent.runtime_cwd"] = types.SimpleNamespace(resolve_agent_cwd=pathlib.Path.cwd)
providers = []
runpy.run_path(sys.argv[1])["register"](types.SimpleNamespace(register_memory_provider=providers.append))
providers[0].initialize("s")
providers[0].sync_turn({SAID!r}, "Noted.")
"""


@pytest.fixture
def user(root):
    paths = {"USER": root, "PROGRAMS": PROGRAMS, "PACKAGE": Path(recalld.__file__).parent}
    for name, text in WRITTEN.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(re.sub("@([A-Z]+)@", lambda found: str(paths[found[1]]), text))
    return root


def run(user, *command, input=""):
    env = {"HOME": str(user), "PATH": os.environ["PATH"]}
    done = subprocess.run(command, input=input, env=env, cwd=user, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def spooled(user):
    return "".join(Path(file).read_text() for file in spool.waiting(str(user / HOME)))


@pytest.mark.parametrize("file", [".claude/settings.json", ".codex/hooks.json"])
def test_the_hook_captures_a_prompt(user, file):
    ((hook,),) = (group["hooks"] for group in json.loads((user / file).read_bytes())["hooks"]["UserPromptSubmit"])
    call = {"session_id": "s", "hook_event_name": "UserPromptSubmit", "prompt": SAID}
    run(user, *shlex.split(hook["command"]), input=json.dumps(call))
    assert SAID in spooled(user)


def test_the_hermes_plugin_captures_a_turn_with_the_standard_library_alone(user):
    run(user, PROGRAMS / "python", "-I", "-S", "-c", HERMES, user / ".hermes/plugins/recalld/__init__.py")
    assert SAID in spooled(user)


def test_the_dsh_plugin_loads_and_knows_its_options(user):
    ((row,),) = (patch["insert"] for patch in YAML().load(user / ".dsh/cordis.patch.yml"))
    script = "await (await import(process.argv[1])).apply({on() {}, effect() {}, inject: (of) => console.log(...of)}, "
    offered = run(user, "node", "--input-type=module", "-e", f"{script}{json.dumps(row['config'])})", row["name"])
    assert offered.split() == ["tools", "systemPrompt"]


def test_the_commands_of_services_and_mcp_servers_exist(user):
    servers = [
        json.loads((user / ".claude.json").read_bytes())["mcpServers"]["recalld"],
        tomllib.loads((user / ".codex/config.toml").read_text())["mcp_servers"]["recalld"],
    ]
    units = "".join(unit.read_text() for unit in (user / ".config/systemd/user").glob("*.service"))
    commands = {
        *((server["command"], *server["args"]) for server in servers),
        *(tuple(shlex.split(line)) for line in re.findall("(?m)^ExecStart=(.*)", units)),
        tuple(plistlib.loads((user / "Library/LaunchAgents/recalld.plist").read_bytes())["ProgramArguments"]),
    }
    assert {command[1] for command in commands} == {"mcp", "run", "hygiene"}
    for command in commands:
        run(user, *command, "--help")


@pytest.mark.parametrize("harness", ["claude-code", "codex", "dsh", "hermes", "omp"])
def test_the_installer_has_at_most_a_hook_to_add_and_can_uninstall(user, harness):
    if harness in ("claude-code", "codex", "omp"):  # They lack the hook for subagents, or the extension.
        assert "installed already" not in run(user, PROGRAMS / "recalld", "install", harness)
    assert "installed already" in run(user, PROGRAMS / "recalld", "install", harness)
    run(user, PROGRAMS / "recalld", "uninstall", harness)
    assert "not installed" in run(user, PROGRAMS / "recalld", "uninstall", harness)
