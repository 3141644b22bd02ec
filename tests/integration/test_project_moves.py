"""`recalld projects`, through a real daemon."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from recalld.client import Refused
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


def noted(daemon, **where):
    return {note["text"] for note in daemon.call("notes", action="read", tier="project", **where)["notes"]}


def write_note(daemon, key, text, **where):
    daemon.call("notes", action="write", key=key, content=text, **where)


@pytest.mark.parametrize("pairs", [("ab", "ba"), ("ab", "bc", "ca"), ("ac", "bc", "ab")])
def test_merges_at_once_lose_nothing(daemon, pairs):
    labels = sorted(set("".join(pairs)))
    for label in labels:
        daemon.tell(f"A fact of {label}.", project=label)
        write_note(daemon, label, f"A note of {label}.", project=label)

    def merge(pair):
        with suppress(Refused):
            return daemon.call("projects/merge", project=pair[0], into=pair[1], confirm=True)

    with ThreadPoolExecutor() as threads:
        assert list(threads.map(merge, pairs)).count(None) == 1
    (project,) = daemon.client.call("projects")["projects"]
    assert kept(daemon, project["label"]) == [f"A fact of {label}." for label in labels]
    assert noted(daemon, project="a") == {f"A note of {label}." for label in labels}


def test_notes_that_are_written_during_moves_are_kept(daemon):
    def write(writer):
        for number in range(25):
            write_note(daemon, f"k{writer}.{number}", f"Note {writer}.{number}", project="p0")

    write_note(daemon, "first", "Note", project="p0")
    with ThreadPoolExecutor() as threads:
        writing = [threads.submit(write, writer) for writer in range(3)]
        for number in range(1, 9):
            if number % 2:
                daemon.call("projects/rename", project="p0", label=f"p{number}")
            else:
                write_note(daemon, f"own{number}", f"Note of {number}", project=f"p{number}")
                daemon.call("projects/merge", project="p0", into=f"p{number}", confirm=True)
        for one in writing:
            one.result()
    assert len(noted(daemon, project="p0")) == 1 + 75 + 4


def test_a_merge_keeps_a_note_that_the_target_once_dropped_and_the_rules_of_both(shared):
    for label in ("giver", "taker"):
        write_note(shared, "editor", "I use vim.", project=label)
    shared.call("notes", action="forget", key="editor", project="taker")
    shared.tell(RULE, project="giver")
    shared.call("hygiene", {"action": "consolidate", "project": "giver"})
    shared.call("projects/merge", project="giver", into="taker", confirm=True)
    block = shared.context("hello", project="taker")["text"]
    assert "I use vim." in block and RULE in block


def test_an_export_that_spans_a_move_fails(shared):
    shared.tell(PORT, project="moving")
    cursor = shared.call("export", {})["cursor"]
    shared.call("projects/rename", project="moving", label="moved")
    assert shared.refusal("export", cursor=cursor) == (503, "export_outdated")


def test_kept_notes_stay_with_their_folders_though_the_database_that_moved_them_is_lost(daemon):
    where = {name: {"cwd": str(daemon.root / name)} for name in ("left", "right", "giver", "late")}
    for name, folder in where.items():
        if name == "late":
            backup = daemon.call("backup", {})["name"]
        (daemon.root / name).mkdir()
        write_note(daemon, name, f"Of {name}.", **folder)
    for old, new in (("left", "spare"), ("right", "left"), ("spare", "right"), ("late", "later")):
        daemon.call("projects/rename", project=old, label=new)
    write_note(daemon, "more", "Since the backup.", **where["giver"])
    daemon.call("projects/merge", project="giver", into="later", confirm=True)
    daemon.stop()
    (daemon.home / "recalld.db").write_bytes(b"damaged")

    daemon.cli("backup", "restore", backup, "--yes", "--keep-notes", check=True)
    daemon.start()
    assert {name: noted(daemon, **folder) for name, folder in where.items()} == {
        "left": {"Of left."},
        "right": {"Of right."},
        "giver": {"Of giver.", "Since the backup."},
        "late": {"Of late.", "Of giver.", "Since the backup."},
    }
