"""Settings change while the daemon runs."""

import json
import signal

import pytest

from recalld.client import Refused
from tests.support.daemon import eventually

FILE = """\
# Mine.
context:
  max_matches: 4  # few
projects:
  Shop.Web: {auto_retain: false}
llm:
  api_key: "0123-sesame"
"""
FACT, PROMPT = "The staging database listens on port 5433.", "Which port does the staging database listen on?"


@pytest.fixture
def daemon(make_daemon):
    return make_daemon(kb__passages=9).configure(FILE).start()


def settings(daemon):
    return {setting["key"]: setting for setting in daemon.client.call("settings")["settings"]}


def change(daemon, changes):
    return daemon.call("settings/change", changes=changes)


def test_a_change_applies_at_once_or_is_marked_and_the_file_keeps_its_comments(daemon):
    daemon.tell(FACT)
    assert daemon.context(PROMPT)["memories"]
    assert daemon.cli_json("config", "set", "projects.p.auto_recall", "no")["applied"] == ["projects.p.auto_recall"]
    assert not daemon.context(PROMPT)["memories"]

    reply = change(daemon, {"backend": "hindsight", "kb.passages": "2", "hindsight.tags": "a， b", "llm.model": "1.10"})
    assert reply["applied"] == ["llm.model"]
    assert (reply["needs_restart"], reply["overridden"]) == (["backend", "hindsight.tags"], ["kb.passages"])
    assert daemon.status()["healthy"] and "restart_needed" in daemon.findings()
    change(daemon, {"context.max_matches": None, "projects.shop.web.auto_retain": None})
    now = settings(daemon)
    assert [now[key]["value"] for key in ("hindsight.tags", "llm.model", "kb.passages")] == [["a", "b"], "1.10", 9]
    assert (now["context.max_matches"]["value"], now["context.max_matches"]["origin"]) == (8, "default")
    assert not now["backend"]["in_force"] and "projects.shop.web.auto_retain" not in now
    assert now["llm.api_key"]["value"] is True and "sesame" not in json.dumps(now)
    assert all(kept in (daemon.home / "config.yaml").read_text() for kept in ("# Mine.", "# few", '"0123-sesame"'))

    folder = daemon.root / "v1.2"
    folder.mkdir()
    assert not daemon.texts(PROMPT, cwd=str(folder))
    change(daemon, {f"labels.{folder}": "p"})
    assert daemon.texts(PROMPT, cwd=str(folder)) == [FACT]
    assert change(daemon, {f"labels.{folder}": None})["applied"] == [f"labels.{folder}"]


def test_a_bad_change_or_file_leaves_the_settings_in_force(daemon):
    file = daemon.home / "config.yaml"
    for key, value in {"context.max_matches": "many", "context.max": 1, "enabled": "maybe", "llm.url": "ftp:"}.items():
        with pytest.raises(Refused) as refused:
            change(daemon, {"notes.max_entries": 3, key: value})
        assert (refused.value.status, list(refused.value.reply["fields"])) == (422, [key])
    assert file.read_text() == FILE

    file.write_text("enabled: false\nretain:\n  every_n_turns: 0\n")
    daemon.process.send_signal(signal.SIGHUP)
    (finding,) = eventually(lambda: [f for f in daemon.status()["findings"] if f["code"] == "invalid_settings"])
    assert "line 3: retain.every_n_turns" in finding["message"] and not daemon.status()["healthy"]
    assert daemon.recall("anything") == []
    assert settings(daemon)["context.max_matches"]["value"] == 4

    file.write_bytes(b"\xef\xbb\xbfenabled: false\r\n")
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: daemon.status()["healthy"])
    assert daemon.refusal("recall", query="anything", project="p") == (403, "disabled")


def test_a_setting_is_saved_while_the_daemon_is_down(make_daemon):
    daemon = make_daemon()
    assert "did not answer" in daemon.cli("config", "set", "llm.api_key", "-", input="007\r\n").stdout
    assert (daemon.home / "config.yaml").read_text() == 'llm:\n  api_key: "007"\n'
