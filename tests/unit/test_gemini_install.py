import json

import pytest

from recalld.errors import SetupError
from recalld.harnesses.adapters.gemini import HARNESS
from recalld.harnesses.install import steps
from recalld.harnesses.install.commented_json import blanked, rewritten

COMMENTED = """// Mine
{
\t"ui": {"theme": "大 // no comment"}, /* kept, too */
\t"hooks": {"enabled": true, "AfterAgent": [{"hooks": [{"type": "command", "command": "say done"}]} // last
\t]},
\t"mcpServers": { /* none yet */ } // the end
}"""


@pytest.fixture
def settings(root, monkeypatch):
    monkeypatch.setenv("RECALLD_HOME", str(root / "recalld"))
    monkeypatch.setenv("GEMINI_CLI_HOME", str(root))
    monkeypatch.setenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH", str(root / "system.json"))
    (root / ".gemini").mkdir()
    return root / ".gemini/settings.json"


def run(step):
    return list(step(HARNESS.installer()))


def comments_in(text):
    return "".join(char for char, bare in zip(text, blanked(text), strict=True) if char != bare)


@pytest.mark.parametrize("before", [None, "{}", "// Only this", COMMENTED, COMMENTED.replace("\n", "\r\n")])
def test_install_keeps_comments_can_be_repeated_and_is_undone_byte_for_byte(settings, before):
    if before:
        settings.write_bytes(before.encode())
    run(steps.install)
    written = json.loads(blanked(text := settings.read_text()))
    (hook,) = written["hooks"]["BeforeAgent"][0]["hooks"]
    assert "recalld-hook gemini --home" in hook["command"] and hook["timeout"] == 12_000
    assert written["mcpServers"]["recalld"]["args"] == ["mcp"]
    assert comments_in(text) == comments_in((before or "").replace("\r", ""))
    assert run(steps.install) == ["gemini is installed already."]
    run(steps.uninstall)
    assert (settings.read_bytes().decode() if settings.exists() else None) == before


def test_uninstall_keeps_what_was_written_since(settings):
    settings.write_text(COMMENTED)
    run(steps.install)
    edited = settings.read_text().replace("大", "小").replace('"timeout": 12000', '"timeout": 20000 // slow')
    settings.write_text(edited)
    run(steps.uninstall)
    wanted = json.loads(blanked(COMMENTED.replace("大", "小")))
    del wanted["mcpServers"]
    assert json.loads(blanked(text := settings.read_text())) == wanted
    assert comments_in(text) == comments_in(edited)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ('{"a": 1, // one\n"b": 2 /* two */, "c": 3}', {"b": [2]}),
        ('{"a": 1, // one\n"b": 2}', {"a": 1}),
        ('{"a": 1, "a": /* again */ 2}', {}),
        ("[1, /* , */ [2], 3 // three\n]", [[2, {"x": "/*"}], 3]),
        ('{"a": {"b": 1 // inside\n}}', {"a": None, 'quote"': "\\"}),
    ],
)
def test_any_change_keeps_every_comment(text, wanted):
    new = rewritten(text, wanted, "  ")
    assert json.loads(blanked(new)) == wanted and comments_in(new) == comments_in(text)


def test_a_file_that_gemini_would_refuse_is_left_alone(settings):
    settings.write_text(text := '/* one\ntwo */\n{"ui": {} "x": 1}')
    with pytest.raises(SetupError, match="line 3"):
        run(steps.install)
    assert settings.read_text() == text


@pytest.mark.parametrize(
    ("own", "system", "found"),
    [
        ({}, {}, []),
        ({"hooksConfig": {"enabled": False}}, {}, [("hooks_off", "settings.json")]),
        ({"hooksConfig": {"enabled": False}}, {"hooksConfig": {"enabled": True}}, []),
        ({"hooksConfig": {"enabled": True}}, {"hooksConfig": {"enabled": False}}, [("hooks_off", "system.json")]),
        ({}, {"hooksConfig": {"disabled": ["recalld"]}}, [("hooks_off", "system.json")]),
        ({"hooksConfig": {"disabled": ["lint"]}, "mcp": {"allowed": ["recalld"]}}, {}, []),
        ({"mcp": {"excluded": ["recalld"]}}, {}, [("tools_off", "settings.json")]),
        ({}, {"mcp": {"allowed": ["docs"]}}, [("tools_off", "system.json")]),
    ],
)
def test_doctor_names_the_file_that_switches_recalld_off(settings, root, own, system, found):
    settings.write_text(json.dumps(own))
    (root / "system.json").write_text(f"// Managed\n{json.dumps(system)}")
    run(steps.install)
    concerns = HARNESS.installer().concerns()
    assert [(one.code, one.remedy.rpartition("/")[2].removesuffix(".")) for one in concerns] == found


def test_the_variable_is_named_only_where_gemini_would_not_pass_it_on(settings, monkeypatch):
    for name in ("GITHUB_SHA", "SURFACE"):
        monkeypatch.delenv(name, raising=False)
    run(steps.install)
    assert "RECALLD_ENABLED" not in settings.read_text()
    monkeypatch.setenv("GITHUB_SHA", "1")
    run(steps.install)
    assert settings.read_text().count('"RECALLD_ENABLED": "${RECALLD_ENABLED:-}"') == 5
