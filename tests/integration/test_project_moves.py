"""`recalld projects`, through a real daemon."""

import subprocess

import pytest

from tests.support.daemon import turn
from tests.support.erasure import kept, write_notes
from tests.support.shared import changed, shared_daemon

PORT = "The staging database listens on port 5433."
RULE = "We always run the linter before we commit."


@pytest.fixture(scope="module")
def shared():
    with shared_daemon("projects: {quiet: {auto_recall: false}}\n") as daemon:
        for label in ("one", "two", "quiet"):
            daemon.tell(PORT, project=label)
        yield daemon


def test_a_renamed_project_keeps_its_memories_notes_folder_and_old_label(shared):
    (folder := shared.root / "Shop").mkdir()
    shared.tell(PORT, cwd=str(folder))
    write_notes(shared, "shop", "- `editor` I use vim.\n")
    assert shared.cli("projects", "rename", "Shop", "商店").returncode == 0

    for where in ({"cwd": str(folder)}, {"project": "商店"}, {"project": "shop"}):
        assert shared.texts("staging port", **where) == [PORT]
        assert "vim" in shared.context("hello", **where)["text"]
    (project,) = [one for one in shared.cli_json("projects")["projects"] if one["folders"] == [str(folder)]]
    assert (project["label"], project["former_labels"], project["memories"]) == ("商店", ["shop"], 1)
    assert shared.call("projects/rename", project="商店", label="shop")["label"] == "shop"
    assert "商店" not in shared.cli("projects", "list").stdout


def test_a_merge_moves_everything_and_a_restore_undoes_it(make_daemon):
    daemon = make_daemon(semantic=True).start()
    (folder := daemon.root / "old").mkdir()
    daemon.tell(RULE, cwd=str(folder))
    daemon.tell(PORT, project="new")
    assert daemon.texts("linter", project="old") == [RULE] and RULE not in daemon.texts("linter", project="new")
    for label in ("old", "new"):
        daemon.call("hygiene", {"action": "consolidate", "project": label})
        write_notes(daemon, label, f"- `owner` It is {label}.\n- `{label}` Only here.\n")
    *begun, end = turn("open", 1, "The ferry leaves at noon.", cwd=str(folder))
    daemon.call("events", begun)

    assert daemon.cli_json("projects", "merge", "old", "new", stdin=subprocess.DEVNULL)["error"] == "confirm_required"
    merged = daemon.cli_json("projects", "merge", "old", "new", "--yes")
    daemon.call("events", [end])
    assert kept(daemon, "new") == ["The ferry leaves at noon.", PORT, RULE] and merged["conflicts"] == ["owner"]
    assert daemon.texts("提交之前要先做什么代码检查？", project="new")[0] == RULE
    assert daemon.texts("staging port", cwd=str(folder), budget="low") == [PORT]
    daemon.call("hygiene", {"action": "consolidate", "project": "new"})
    block = daemon.context("hello", project="new")["text"]
    assert "It is new." in block and "It is old." not in block and block.count("Only here.") == 2 and RULE in block
    assert [one["label"] for one in daemon.cli_json("projects")["projects"]] == ["new"]
    assert daemon.status()["healthy"] and daemon.sql("PRAGMA foreign_key_check") == []

    daemon.stop()
    assert daemon.cli("backup", "restore", merged["backup"], "--yes").returncode == 0
    assert kept(daemon.start(), "new") == [PORT] and "It is old." in daemon.context("hello", project="old")["text"]


@pytest.mark.parametrize(
    ("action", "body", "code"),
    [
        ("rename", {"project": "one", "label": "TWO"}, "label_taken"),
        ("rename", {"project": "one", "label": " "}, "invalid"),
        ("rename", {"project": "nothing", "label": "three"}, "not_found"),
        ("rename", {"project": "quiet", "label": "loud"}, "switches_differ"),
        ("merge", {"project": "one", "into": "one", "confirm": True}, "same_project"),
        ("merge", {"project": "one", "into": "", "confirm": True}, "invalid"),
    ],
)
def test_a_move_that_makes_no_sense_is_refused(shared, action, body, code):
    assert shared.refusal(f"projects/{action}", body)[1] == code
    assert kept(shared, "one") == kept(shared, "quiet") == [PORT]


@pytest.mark.parametrize(
    ("switch", "action", "body"),
    [
        ("write_enabled", "rename", {"project": "one", "label": "three"}),
        ("write_enabled", "merge", {"project": "one", "into": "two", "confirm": True}),
        ("projects__two__write_enabled", "merge", {"project": "one", "into": "two", "confirm": True}),
    ],
)
def test_read_only_memory_is_not_moved(make_daemon, switch, action, body):
    daemon = make_daemon().start()
    daemon.tell(PORT, project="one")
    daemon.tell(RULE, project="two")
    with changed(daemon, **{switch: False}):
        assert daemon.refusal(f"projects/{action}", body) == (403, "write_disabled")
    assert (kept(daemon, "one"), kept(daemon, "two")) == ([PORT], [RULE])
