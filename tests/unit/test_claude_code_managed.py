"""Managed settings that silence recalld's hooks in Claude Code."""

import json
import plistlib

import pytest

from recalld.harnesses import adapters
from recalld.harnesses.adapters.claude_code.install import ClaudeCodeInstaller

MAIN, DROP_IN = "etc/claude-code/managed-settings.json", "etc/claude-code/managed-settings.d/10-team.json"
SERVER, USER = "claude/remote-settings.json", "claude/settings.json"
WINDOWS = "mnt/c/Program Files/ClaudeCode/managed-settings.json"
MAC = "Library/Application Support/ClaudeCode/managed-settings.json"
PROFILE = "Library/Managed Preferences/com.anthropic.claudecode.plist"
ONLY, OFF, PLUGINS = "allowManagedHooksOnly", "disableAllHooks", "strictPluginOnlyCustomization"
HOOK = [{"hooks": [{"type": "command", "command": "/opt/bin/recalld-hook claude-code"}]}]
OURS = {"hooks": {"UserPromptSubmit": HOOK, "Stop": HOOK}}

# The files, and the one that is to blame.
ON_THIS_MACHINE = [
    ({MAIN: {"model": "opus"}}, None),
    ({MAIN: {ONLY: True}}, MAIN),
    ({MAIN: {ONLY: "yes"}}, MAIN),
    ({MAIN: {ONLY: True}, DROP_IN: OURS}, None),
    ({MAIN: {ONLY: True, "hooks": {"SessionEnd": HOOK}}}, MAIN),
    ({MAIN: {OFF: True} | OURS}, MAIN),
    ({MAIN: {OFF: "true"}}, None),
    ({MAIN: {ONLY: False}, DROP_IN: {ONLY: True}}, DROP_IN),
    ({MAIN: {ONLY: True}, DROP_IN: {ONLY: False}}, None),
    ({DROP_IN + ".old": {ONLY: True}, DROP_IN.replace("10-", "."): {ONLY: True}}, None),
    ({MAIN: {PLUGINS: True}}, MAIN),
    ({MAIN: {PLUGINS: ["skills"]}}, None),
    ({MAIN: {PLUGINS: ["hooks"]}, DROP_IN: {PLUGINS: ["skills"]}}, MAIN),
    ({MAIN: {PLUGINS: ["hooks"]}, DROP_IN: {PLUGINS: False}}, None),
    ({MAIN: {"env": {"CLAUDE_CODE_SAFE_MODE": "1"}}}, MAIN),
    ({MAIN: {"env": {"CLAUDE_CODE_SAFE_MODE": "1"}} | OURS}, None),
    ({MAIN: {"env": {"CLAUDE_CODE_SIMPLE": "1"}}}, MAIN),
    ({MAIN: {"env": {"CLAUDE_CODE_SIMPLE": "1"}} | OURS}, None),
    ({USER: {ONLY: True}}, None),
    ({USER: {OFF: True}}, USER),
    ({USER: {OFF: True}, MAIN: {OFF: False}}, None),
    ({USER: {OFF: True}, MAIN: OURS}, None),
]
FROM_ELSEWHERE = [
    ({SERVER: {ONLY: True}, MAIN: OURS}, SERVER),
    ({SERVER: {"model": "opus"}, MAIN: {ONLY: True}}, None),
    ({SERVER: {}, MAIN: {ONLY: True}}, MAIN),
    ({SERVER: {"model": "opus", "managedSourcesBehavior": "merge"}, MAIN: {ONLY: True}}, MAIN),
    ({WINDOWS: {ONLY: True}}, None),
    ({WINDOWS: {ONLY: True, "wslInheritsWindowsSettings": True}}, WINDOWS),
]


@pytest.fixture
def concerns(root, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(root / "claude"))
    for name in ("ANTHROPIC_BASE_URL", *(f"CLAUDE_CODE_USE_{one}" for one in ("BEDROCK", "VERTEX", "FOUNDRY"))):
        monkeypatch.delenv(name, raising=False)

    def of(files, platform="linux"):
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return ClaudeCodeInstaller(adapters.named("claude-code"), root=root, platform=platform).concerns()

    return of


@pytest.mark.parametrize(("files", "blamed"), [*ON_THIS_MACHINE, *FROM_ELSEWHERE])
def test_the_setting_that_silences_the_hooks_is_found(concerns, files, blamed):
    problems = [found.message + found.remedy for found in concerns(files) if found.problem]
    assert [blamed in problem for problem in problems] == ([True] if blamed else [])


def test_on_macos_a_profile_goes_before_the_file(concerns):
    assert concerns({MAIN: {ONLY: True}}, "darwin") == []
    assert MAC in concerns({MAC: {ONLY: True}}, "darwin")[0].message
    (found,) = concerns({PROFILE: plistlib.dumps({OFF: True}, fmt=plistlib.FMT_BINARY)}, "darwin")
    assert PROFILE in found.message


def test_a_servers_settings_do_not_count_with_another_provider(concerns, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_USE_BEDROCK", "1")
    assert concerns({SERVER: {ONLY: True}}) == []


def test_copying_the_hooks_is_advised_only_where_it_helps(concerns):
    assert "copy recalld's hooks" in concerns({MAIN: {ONLY: True}})[0].remedy
    assert "copy" not in concerns({MAIN: {OFF: True}})[0].remedy


@pytest.mark.parametrize(
    ("name", "content"),
    [(MAC, b"{broken"), (MAC, b"[]"), (MAC, b"\xff\xfe"), (f"{MAC}/folder", b""), (PROFILE, b"<?xml version='1.0'?><")],
)
def test_a_broken_file_is_named_and_hides_no_other(concerns, name, content):
    drop_in = MAC.replace(".json", ".d/hooks.json")
    ban, notice = concerns({name: content, drop_in: b'\xef\xbb\xbf{"allowManagedHooksOnly": true}\r\n'}, "darwin")
    assert drop_in in ban.message
    assert name.removesuffix("/folder") in notice.message and not notice.problem
