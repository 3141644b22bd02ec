import json
import os
import plistlib
import shlex
import subprocess
import tomllib
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from recalld.app.targets import named
from recalld.errors import SetupError
from recalld.harnesses.install import edits, steps
from recalld.service.systemd import Systemd
from tests.support.daemon import PROGRAMS

THEIR_HOOKS = '{\n\t"model": "大", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}}'
THEIRS = {
    ".claude/settings.json": THEIR_HOOKS,
    ".claude.json": '{"history": ["half \\ud83d"], "mcpServers": {}}',
    ".codex/hooks.json": THEIR_HOOKS,
    ".codex/config.toml": "# mine\nmodel = 'o'  # fast\n\n[mcp_servers.docs]\ncommand = 'd'\n\n# look\n[tui]\nx = 1",
    ".dsh/cordis.patch.yml": "# mine\n-   id: tool-web   # off\n    disabled: !!js 1 > 0\n# the end",
    ".hermes/config.yaml": "# mine\nmemory:\n    provider: 'honcho'  # paid\n    nudge: ~\n\n# look\nskin: [a,  b]",
}
HARNESSES = ["claude-code", "codex", "dsh", "hermes"]


class User:
    def __init__(self, folder):
        self.folder = folder

    def write(self, name, content):
        (file := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def read(self, name):
        return (self.folder / name).read_text("utf-8-sig")

    def files(self, backups=False):
        found = (file for file in self.folder.rglob("*") if file.is_file())
        return {file: file.read_bytes() for file in found if backups or "recalld-backup" not in file.name}


@pytest.fixture
def user(root, monkeypatch):
    """An empty home, and a PATH with no service manager on it."""
    for name in list(os.environ):
        if name.startswith(("XDG_", "RECALLD_", "DSH_", "CLAUDE_", "CODEX_", "HERMES_", "HF_")):
            monkeypatch.delenv(name)
    (root / "bin").mkdir()
    monkeypatch.setenv("PATH", str(root / "bin"))
    monkeypatch.setenv("HOME", str(root / "user"))
    return User(root / "user")


def manager(root, name, script=""):
    """A stand-in for a service manager, which a test may not use. Gives the file of its calls."""
    (file := root / "bin" / name).write_text(f'#!/bin/sh\necho "$*" >> {root}/calls\n{script}\n')
    file.chmod(0o755)
    return root / "calls"


def install(name, **options):
    return "\n".join(steps.install(named(name), **options))


def uninstall(name, **options):
    return "\n".join(steps.uninstall(named(name), **options))


@pytest.mark.parametrize("name", [*HARNESSES, "systemd", "launchd"])
def test_install_is_idempotent_and_uninstall_leaves_no_file(user, name):
    assert "Would write" in install(name, dry_run=True) and user.files() == {}
    install(name)
    installed = user.files(backups=True)
    assert any(b"/.local/share" in content for content in installed.values())
    assert "already" in install(name)
    assert "Would remove" in uninstall(name, dry_run=True) and user.files(backups=True) == installed
    uninstall(name)
    assert user.files(backups=True) == {}
    assert "not installed" in uninstall(name)


@pytest.mark.parametrize("name", HARNESSES)
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_the_users_files_are_backed_up_and_come_back_byte_for_byte(user, name, saved):
    for file, text in THEIRS.items():
        user.write(file, saved(text))
    before = user.files()
    install(name)
    changed = {file: content for file, content in user.files().items() if before.get(file, content) != content}
    assert changed
    for file, content in changed.items():
        assert Path(f"{file}.recalld-backup-1").read_bytes() == before[file]
        assert content.count(b"\r\n") == (content.count(b"\n") if b"\r\n" in before[file] else 0)
        if file.suffix != ".json":
            assert set(before[file].replace(b"'honcho'", b"recalld").splitlines()) <= set(content.splitlines())
    uninstall(name)
    assert user.files() == before


@pytest.mark.parametrize("name", HARNESSES)
def test_uninstall_keeps_what_the_user_changed_meanwhile(user, name):
    def edited(text):
        return text.replace("# mine", "# still mine").replace("say done", "say bye").replace("half", "whole")

    for file, text in THEIRS.items():
        user.write(file, text)
    install(name)
    for file in THEIRS:
        user.write(file, edited(user.read(file)))
    uninstall(name)
    for file, text in THEIRS.items():
        if file.endswith(".json"):
            assert {"mcpServers": {}} | json.loads(user.read(file)) == {"mcpServers": {}} | json.loads(edited(text))
        else:
            assert user.read(file).strip().replace("'honcho'", "honcho") == edited(text).replace("'honcho'", "honcho")


@pytest.mark.parametrize(
    ("name", "file", "content", "cause"),
    [
        ("claude-code", ".claude/settings.json", '{\n// mine\n"a": 1}', "line 2.*no comments"),
        ("claude-code", ".claude/settings.json", '{"hooks": []}', "`hooks` is not a mapping"),
        ("codex", ".codex/hooks.json", '{"hooks": {},\n}', "no comma after the last"),
        ("hermes", ".hermes/config.yaml", "memory:\n\tprovider: x", "line 2.*no tab"),
        ("claude-code", ".claude.json", "[]", "JSON object"),
        ("codex", ".codex/config.toml", "model = \n", "line 1"),
        ("codex", ".codex/config.toml", "a = 1".encode("utf-16"), "not UTF-8"),
        ("codex", ".codex/config.toml", 'mcp_servers.recalld.command = "x"\nmodel = "o"\n', "as a table"),
        ("dsh", ".dsh/cordis.patch.yml", "a: 1", "list of patches"),
        ("hermes", ".hermes/config.yaml", "a: 1\n b: [", "line 2"),
        ("hermes", ".hermes/config.yaml", "memory: yes", "no mapping"),
        ("hermes", ".hermes/config.yaml", "a: &m {x: 1}\nmemory: *m", "aliases"),
    ],
)
def test_a_file_that_cannot_be_edited_is_named_and_nothing_changes(user, name, file, content, cause):
    user.write(file, content)
    before = user.files(backups=True)
    with pytest.raises(SetupError, match=f"{file}.*{cause}"):
        install(name)
    assert user.files(backups=True) == before


@pytest.mark.parametrize(
    "text",
    [
        "[]",
        "# nothing yet",
        "---\n",
        "# mine\n[] # none\n",
        "[{id: a, disabled: true}]",
        "  - id: a\n    config:\n      text: |\n        words\n",
        "- insert:\n  - id: a\n  - id: recalld\n    name: old\n    config:\n  - id: b\n",
        "- insert: [{id: recalld, name: old, config: {}}, {id: b}]\n",
    ],
)
def test_the_dsh_row_goes_into_any_layout_and_out_again(user, text):
    def rows():
        patches = YAML(typ="safe").load(user.read(file)) or []
        return [row for patch in patches for row in patch.get("insert", [patch])]

    user.write(file := ".dsh/cordis.patch.yml", text)
    others = [row for row in rows() if row["id"] != "recalld"]
    install("dsh")
    (row,) = (row for row in rows() if row not in others)
    assert Path(row["name"]).is_file()
    assert row["config"] == {"home": f"{user.folder}/.local/share/recalld", "executable": f"{PROGRAMS}/recalld"}
    user.write(file, f"# later\n{user.read(file)}")
    uninstall("dsh")
    assert rows() == others


def test_a_new_home_keeps_what_the_user_set_on_the_row_and_the_hook(user, monkeypatch):
    install("dsh"), install("codex")
    user.write(".dsh/cordis.patch.yml", user.read(".dsh/cordis.patch.yml") + "        tools: false  # mine\n")
    user.write(".codex/hooks.json", user.read(".codex/hooks.json").replace('"timeout": 12', '"timeout": 20'))
    user.write(".codex/config.toml", user.read(".codex/config.toml") + 'TZ = "UTC"\n')
    monkeypatch.setenv("RECALLD_HOME", home := f"{user.folder}/记忆 it's: #1 $x")
    install("dsh"), install("codex")
    ((row,),) = (patch["insert"] for patch in YAML().load(user.read(".dsh/cordis.patch.yml")))
    assert (row["config"]["home"], row["config"]["tools"]) == (home, False)
    ((hook,),) = (group["hooks"] for group in json.loads(user.read(".codex/hooks.json"))["hooks"]["UserPromptSubmit"])
    assert (shlex.split(hook["command"])[1:], hook["timeout"]) == (["codex", "--home", home], 20)
    assert tomllib.loads(user.read(".codex/config.toml"))["mcp_servers"]["recalld"]["env"] == {
        "TZ": "UTC",
        "RECALLD_HOME": home,
    }


@pytest.mark.parametrize(
    "text", ["", "memory:\n", "memory: {}\n", "memory:\n  provider: ''\n", "memory:\n  a: 1\nb: 2"]
)
def test_hermes_gets_its_provider_in_any_layout(user, text):
    user.write(".hermes/config.yaml", text)
    install("hermes")
    assert YAML().load(user.read(".hermes/config.yaml"))["memory"]["provider"] == "recalld"


@pytest.mark.parametrize(
    "text", ['mcp_servers = { docs = { command = "d" } }', 'mcp_servers.docs.command = "d"', "[mcp_servers]\ndocs = {}"]
)
def test_codex_gets_its_server_in_any_layout_and_loses_it_again(user, text):
    user.write(file := ".codex/config.toml", text)
    install("codex")
    assert set(tomllib.loads(user.read(file))["mcp_servers"]) == {"docs", "recalld"}
    user.write(file, f"# later\n{user.read(file)}")
    uninstall("codex")
    assert tomllib.loads(user.read(file)) == tomllib.loads(text)


@pytest.mark.parametrize("own", ["[mcp_servers.recalld]\n", '[mcp_servers.recalld.env]\nTZ = "UTC"\n'])
def test_codex_keeps_the_comment_below_a_server_that_changes_or_goes(user, own):
    user.write(file := ".codex/config.toml", own + (theirs := "  # look\n[tui]\nx = 1\n"))
    install("codex")
    assert tomllib.loads(user.read(file))["mcp_servers"]["recalld"]["args"] == ["mcp"] and "# look" in user.read(file)
    uninstall("codex")
    assert user.read(file).endswith(theirs) and "recalld" not in user.read(file)


def test_codex_takes_a_file_with_a_value_that_equals_nothing(user):
    user.write(file := ".codex/config.toml", "ratio = nan\n")
    install("codex")
    assert user.read(file).startswith("ratio = nan\n") and "recalld" in tomllib.loads(user.read(file))["mcp_servers"]


def test_a_dry_run_shows_none_of_the_users_keys(user):
    key = "sk-ant-api03-" + "k7x" * 12
    user.write(".claude.json", json.dumps({"primaryApiKey": key}, indent=2))
    user.write(".claude/settings.json", json.dumps({"env": {"ANTHROPIC_AUTH_TOKEN": "k7x" * 8}}))
    said = install("claude-code", dry_run=True)
    assert "recalld-hook" in said and "k7x" not in said


@pytest.mark.parametrize(
    ("name", "file", "text"),
    [
        ("omp", ".config/recalld/config.yaml", "compat:\n  port: 18999\n  token: swordfish\n"),
        ("omp", ".config/recalld/config.yaml", "compat:\n  port: 18999\n  token: 'a swordfish\"s fin'\n"),
        ("omp", ".omp/agent/config.yml", "hindsight:\n  apiToken: swordfish  # or swordfish2\n"),
        ("omp", ".omp/agent/config.yml", "\ufeffhindsight.apiToken: >-\r\n  swordfish\r\n"),
        ("hermes", ".hermes/config.yaml", "memory: {provider: honcho, key: swordfish}\n"),
        ("dsh", ".dsh/cordis.patch.yml", "[{id: web, config: {pass: swordfish}}]\n"),
        ("claude-code", ".claude/settings.json", '{"env": {"PAT": "swordfish"}, "args": ["-p", "swordfish"]}'),
        ("codex", ".codex/config.toml", "mcp_servers = {docs = {env = {PAT = 'swordfish'}}}\n"),
        ("systemd", ".config/systemd/user/recalld.service", "Environment=PAT=swordfish\n"),
        ("launchd", "Library/LaunchAgents/recalld.plist", "<string>swordfish</string>\n"),
    ],
)
def test_a_dry_run_shows_no_secret_however_plain(user, monkeypatch, name, file, text):
    monkeypatch.delenv("PI_CODING_AGENT_DIR", raising=False)
    monkeypatch.setenv("HF_ENDPOINT", "http://swordfish@127.0.0.1:9")
    user.write(file, text)
    before = install(name, dry_run=True)
    install(name)
    for said in (before, uninstall(name, dry_run=True)):
        assert "[redacted]" in said and "swordfish" not in said


def test_a_dry_run_shows_keys_and_what_recalld_writes(user):
    user.write(".hermes/config.yaml", "memory:\n  provider: honcho\n")
    assert "  -  provider: [redacted]\n  +  provider: recalld" in install("hermes", dry_run=True)


def test_a_linked_file_stays_a_link_and_keeps_its_mode(user):
    (real := user.write("dotfiles/claude.json", "{}")).chmod(0o640)
    (link := user.folder / ".claude.json").symlink_to(real)
    install("claude-code")
    assert link.is_symlink() and "recalld" in real.read_text() and real.stat().st_mode & 0o777 == 0o640


def test_install_says_what_remains_and_what_would_clash(user):
    user.write(".dsh/cordis.patch.yml", "- insert:\n  - {id: m, name: dsh-mnemon}\n# - dsh-memory-beta\n")
    user.write(".dsh/profiles/web/package.json", '{"dependencies": {"dsh-hindsight-memory": "1"}}')
    user.write(".dsh/profiles/web/cordis.patch.yml", "- insert: [{id: b, name: dsh-memory-beta, disabled: True}]")
    user.write(".hermes/config.yaml", THEIRS[".hermes/config.yaml"])
    user.write(".claude/settings.json", '{"disableAllHooks": true}')
    said = install("dsh")
    assert "dsh-mnemon" in said and "dsh-hindsight-memory" in said and "dsh-memory-beta" not in said
    assert "/hooks" in install("codex")
    assert "honcho" in install("hermes")
    assert "disableAllHooks" in install("claude-code")
    assert "was not started" in install("systemd")


def test_systemd_accepts_the_units_and_is_asked_to_run_them(user, root, monkeypatch):
    monkeypatch.setenv("RECALLD_HOME", f"{user.folder}/100% of it")
    calls = manager(root, "systemctl")
    list(steps.install(Systemd(timer=True)))
    units = sorted(user.files())
    assert [unit.name for unit in units] == ["recalld-nightly.service", "recalld-nightly.timer", "recalld.service"]
    for service in (units[0].read_text(), units[2].read_text()):
        assert f'\nEnvironment="RECALLD_HOME={user.folder}/100%% of it"\n' in service
        assert f"\nExecStart={PROGRAMS}/recalld " in service
    verify = ["systemd-analyze", "--user", "--recursive-errors=no", "verify", *units]
    subprocess.run(verify, env={"PATH": os.defpath, "XDG_RUNTIME_DIR": str(root)}, check=True)
    install("systemd")
    uninstall("systemd")
    verbs = [line.split()[1] for line in calls.read_text().splitlines() if "nightly.timer" in line]
    assert verbs == ["enable", "restart", "enable", "start", "disable"]
    assert user.files() == {}


def test_the_service_of_a_default_home_still_reads_the_default_settings(user):
    install("launchd")
    agent = plistlib.loads(user.read("Library/LaunchAgents/recalld.plist").encode())
    assert agent["ProgramArguments"] == [f"{PROGRAMS}/recalld", "run"]
    code = "from recalld.client.layout import *; print(home(), config_file())"
    places = subprocess.check_output([PROGRAMS / "python", "-c", code], env=agent["EnvironmentVariables"], text=True)
    assert places.split() == [f"{user.folder}/.local/share/recalld", f"{user.folder}/.config/recalld/config.yaml"]


def test_a_service_that_does_not_start_is_an_error(user, root):
    manager(root, "systemctl", '[ "$2" != restart ] || { echo "Job failed" >&2; exit 1; }')
    with pytest.raises(SetupError, match=r"Job failed\s+See `journalctl"):
        install("systemd")


def test_the_timer_fires_at_the_nightly_time_of_the_settings(user, root, monkeypatch):
    monkeypatch.setenv("RECALLD_HOME", str(root))
    (root / "config.yaml").write_text('upkeep: {nightly_at: "23:05"}\n')
    list(steps.install(Systemd(timer=True)))
    assert "\nOnCalendar=*-*-* 23:05\n" in (user.folder / ".config/systemd/user/recalld-nightly.timer").read_text()


@pytest.mark.parametrize(("name", "file"), [("claude-code", ".claude/settings.json"), ("codex", ".codex/hooks.json")])
@pytest.mark.parametrize("upgrades", [False, True])
def test_hooks_from_before_subagent_start_are_whole_but_noticed_and_uninstall_exactly(user, name, file, upgrades):
    def trusting_concerns():
        (codex := user.folder / ".codex/config.toml").parent.mkdir(exist_ok=True)
        before = codex.read_text() if codex.exists() else ""
        events = ("session_start", "user_prompt_submit", "stop", "interrupt", "subagent_stop", "session_end")
        keys = [f"{user.folder / file}:{event}:{int(event == 'stop')}:0" for event in (*events, "subagent_start")]
        codex.write_text(before + "".join(f'[hooks.state."{key}"]\ntrusted_hash = "x"\n' for key in keys))
        concerns = [(concern.code, concern.problem) for concern in named(name).concerns()]
        codex.write_text(before)
        return concerns

    user.write(file, THEIR_HOOKS)
    install(name)
    current, settings = user.read(file), json.loads(user.read(file))
    del settings["hooks"]["SubagentStart"]
    user.write(file, json.dumps(settings, indent="\t", ensure_ascii=False) + "\n")
    assert not edits.adding(named(name).edits()) and trusting_concerns() == [("hook_missing", False)]
    if upgrades:
        install(name)
        assert user.read(file) == current and trusting_concerns() == []
    uninstall(name)
    assert user.read(file) == THEIR_HOOKS
