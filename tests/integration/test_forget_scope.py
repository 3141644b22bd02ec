"""Forget takes what was named and nothing else, now and whenever text comes in again."""

import json
import shutil
from datetime import datetime, timedelta

import pytest

from recalld.store.tombstones import Tombstone
from tests.support import earlier_home
from tests.support.daemon import eventually, turn
from tests.support.erasure import EARLIER, forget, kept, traces, write_notes
from tests.support.moving import imported

RULE = "Always run make lint before committing."
PORT = "The gannet worker listens on port 7001."
AHEAD = datetime.now().astimezone() + timedelta(hours=8)


def consolidate(daemon, *projects):
    for project in projects:
        daemon.call("hygiene", {"action": "consolidate", "project": project})


def standing(daemon, project="p"):
    return " ".join(line["text"] for line in daemon.context("ok", project=project)["standing"])


def id_of(daemon, text, project="p"):
    return next(memory["id"] for memory in daemon.recall(text, project=project) if memory["text"] == text)


def exported(daemon, name="export.jsonl"):
    daemon.cli("export", daemon.root / name, check=True)
    return daemon.root / name


def backups(daemon):
    return {folder.name for folder in (daemon.home / "backups").iterdir()}


@pytest.fixture
def move_house(make_daemon):
    """A new home that has the old one's tombstones."""

    def move(old):
        new = make_daemon().configure("")
        shutil.copy(old.home / "tombstones.json", new.home)
        return new.start()

    return move


@pytest.mark.parametrize("kind", ["project", "session", "ids"])
def test_the_same_sentence_stays_elsewhere(daemon, move_house, kind):
    daemon.tell(RULE, project="p", session="s")
    daemon.tell(RULE, project="other")
    daemon.call("events", turn("waiting", 1, RULE, project="third")[:2])
    for project in ("noted", None):
        where = {"project": project} if project else {"tier": "global"}
        daemon.call("notes", action="write", key="lint", content=RULE, **where)
    daemon.call("notes", action="write", key="lint", content="Lint is optional.", tier="global")
    consolidate(daemon, "p", "other")
    before = exported(daemon)

    forget(daemon, **{kind: {"project": "p", "session": "s", "ids": [id_of(daemon, RULE)]}[kind]})
    new = move_house(daemon)
    imported(new, before)
    consolidate(new, "other")
    for home in (daemon, new):
        home.call("events", turn("waiting", 1, project="third")[1:])
        home.tell(RULE, project="late", time=EARLIER)
        assert [kept(home, project) for project in ("p", "other", "third", "late")] == [[], [RULE], [RULE], [RULE]]
        assert RULE in standing(home, "other") and RULE in standing(home, "noted") and RULE not in standing(home)
        assert [one["text"] for one in home.call("notes/history", tier="global")["versions"]] == [RULE]


def test_a_rule_that_another_session_stated_too_goes_on_standing(daemon):
    daemon.tell(RULE, session="first")
    daemon.tell(RULE, session="second")
    consolidate(daemon, "p")
    forget(daemon, session="second")
    assert RULE in standing(daemon)


def test_a_rule_that_a_forgotten_session_replaced_stands_again(daemon):
    rule = "Always write unit tests with jest."
    daemon.tell(rule, time=EARLIER)
    daemon.tell("We moved the unit tests from jest to vitest.", session="mistaken")
    consolidate(daemon, "p")
    assert rule not in standing(daemon)
    forget(daemon, session="mistaken")
    assert rule in standing(daemon) and "vitest" not in standing(daemon)


@pytest.mark.parametrize("after_a_restore", [False, True])
def test_a_pruned_fact_comes_back_when_its_keepers_session_goes(daemon, after_a_restore):
    daemon.tell(PORT.lower(), session="first", time=EARLIER)
    daemon.tell(PORT, session="second")
    daemon.call("hygiene/nightly")
    (keeper,) = daemon.recall("gannet")
    copy = shutil.copytree(daemon.call("backup", {})["path"], daemon.root / "copy")
    forget(daemon, session=keeper["source"]["session"])
    if after_a_restore:
        daemon.stop()
        daemon.cli("backup", "restore", copy, "--yes", check=True)
        daemon.start()
    daemon.flush()
    assert daemon.texts("gannet") == list({PORT, PORT.lower()} - {keeper["text"]})


def test_an_id_takes_what_was_pruned_as_its_equal(daemon):
    daemon.tell(PORT.rstrip("."), time=EARLIER)
    daemon.tell(PORT.replace(" worker", ", worker"), time=EARLIER)
    daemon.tell(PORT)
    daemon.call("hygiene/nightly")
    forget(daemon, ids=[memory["id"] for memory in daemon.recall("gannet")])
    assert kept(daemon, "p") == []


def test_a_superseded_fact_comes_back_unless_a_later_one_holds(daemon):
    def supersede(fact, port):
        change = {"action": "supersede", "id": fact, "content": PORT.replace("7001", port), "reason": "moved"}
        return daemon.call("hygiene", change | {"project": "p", "confirm": True})["replaced_by"]

    daemon.tell(PORT)
    second = supersede(id_of(daemon, PORT), "7002")
    third = supersede(second, "7003")
    forget(daemon, ids=[second])
    assert daemon.texts("gannet") == [PORT.replace("7001", "7003")]
    forget(daemon, ids=[third])
    assert daemon.texts("gannet") == [PORT]


@pytest.mark.parametrize("kind", ["project", "session", "ids", "containing"])
def test_only_backups_that_hold_it_go(daemon, kind):
    daemon.tell(PORT.replace("7001", "7002") if kind == "containing" else PORT, project="other")
    older = daemon.call("backup", {})["name"]
    daemon.tell(PORT, session="s")
    newer = daemon.call("backup", {})["name"]
    target = {kind: {"project": "p", "session": "s", "ids": [id_of(daemon, PORT)], "containing": "port 7001"}[kind]}
    assert daemon.call("forget", target)["backups"] == [newer] and backups(daemon) == {older, newer}
    assert forget(daemon, **target)["backups"] == [newer]
    assert older in backups(daemon) and newer not in backups(daemon) and len(backups(daemon)) == 2


def test_a_backup_goes_for_what_it_alone_holds(daemon):
    def backup():
        return daemon.call("backup", {})["name"]

    daemon.tell(PORT)
    clean = backup()
    notes = write_notes(daemon, "p", "- The door code is\n  wombat-7731.\n")
    noted = backup()
    notes.unlink()
    daemon.context("Is the alarm code numbat-12 or the gannet port?")
    eventually(lambda: daemon.sql("SELECT 1 FROM injections"))
    prompted = backup()
    (damaged := daemon.home / "backups" / "replaced-20260101T000000.0Z").mkdir()
    (damaged / "recalld.db").write_bytes(b"\xff" * 5000 + b"quokka-99")

    for text, gone in [
        ("never said", []),
        ("numbat-12", [prompted]),
        ("is wombat", [noted]),
        ("quokka", [damaged.name]),
    ]:
        assert forget(daemon, containing=text)["backups"] == gone
    assert clean in backups(daemon) and traces(daemon, "wombat") == traces(daemon, "numbat") == []


@pytest.mark.parametrize("kind", ["project", "session", "ids", "containing"])
def test_text_that_was_dated_ahead_stays_gone_but_can_be_said_anew(daemon, move_house, kind):
    def said(time):
        common = {"session": "s", "project": "p", "time": time.isoformat()}
        return [common | {"type": "message", "role": "user", "text": PORT}, common | {"type": "turn/end"}]

    daemon.call("events", said(AHEAD))
    daemon.flush()
    before = exported(daemon)
    forget(daemon, **{kind: {"project": "p", "session": "s", "ids": [id_of(daemon, PORT)], "containing": "7001"}[kind]})
    for home in (daemon, move_house(daemon)):
        imported(home, before)
        home.call("events", said(AHEAD) + said(AHEAD + timedelta(seconds=2)))
        assert kept(home, "p") == []
        home.call("events", said(datetime.now().astimezone()))
        assert kept(home, "p") == [PORT]


@pytest.mark.parametrize("move", ["merge", "rename"])
def test_a_later_project_with_a_forgotten_label_is_whole(daemon, move_house, move):
    daemon.tell("A failed experiment.", project="shop", time=EARLIER)
    daemon.call("notes", action="write", key="old", content="From the experiment.", project="shop")
    daemon.tell(PORT, project="second", time=EARLIER)
    write_notes(daemon, "second", "- `editor` I use vim. <!-- @2025-01-01 src=human -->\n- Undated.\n")
    write_notes(daemon, "shop", "- `old` From the experiment.\n")
    before = exported(daemon, "before.jsonl")
    forget(daemon, project="shop")
    daemon.call("notes", action="write", key="new", content="Written afterwards.", project="second")
    if move == "merge":
        write_notes(daemon, "shop", "- `own` Also afterwards.\n")
        daemon.call("projects/merge", project="second", into="shop", confirm=True)
    else:
        daemon.call("projects/rename", project="shop", label="dead")
        daemon.call("projects/rename", project="second", label="shop")
    new = move_house(daemon)
    imported(new, exported(daemon))
    for home in (daemon, new):
        home.tell(RULE, project="shop", time=EARLIER)
        imported(home, before)
        assert kept(home, "shop") == [RULE, PORT]
        notes = standing(home, "shop")
        assert "vim" in notes and "Undated" in notes and "Written afterwards" in notes and "experiment" not in notes


def test_another_folder_of_a_forgotten_projects_name_keeps_its_history(daemon, move_house):
    forgotten, namesake = daemon.root / "a" / "shop", daemon.root / "b" / "shop"
    for folder in (forgotten, namesake):
        folder.mkdir(parents=True)
    daemon.tell("A failed experiment.", cwd=str(forgotten))
    forget(daemon, project="shop")
    new = move_house(daemon)
    new.tell(PORT, cwd=str(namesake), time=EARLIER)
    new.tell("Missed at the time.", cwd=str(forgotten), time=EARLIER)
    assert [text for (text,) in new.sql("SELECT text FROM memories")] == [PORT]


def test_an_old_backup_loses_the_forgotten_project_and_not_the_one_that_had_its_label(daemon):
    daemon.tell(PORT, project="shop")
    daemon.tell(RULE, project="trial")
    copy = shutil.copytree(daemon.call("backup", {})["path"], daemon.root / "copy")
    daemon.call("projects/rename", project="shop", label="webshop")
    daemon.call("projects/rename", project="trial", label="shop")
    forget(daemon, project="shop")
    daemon.stop()
    daemon.cli("backup", "restore", copy, "--yes", check=True)
    assert (kept(daemon.start(), "shop"), kept(daemon, "trial")) == ([PORT], [])


@pytest.mark.parametrize("target", [{"project": "p"}, {"containing": "gannet"}])
def test_a_note_written_afterwards_survives_a_restore_and_a_move(daemon, move_house, target):
    daemon.tell(PORT)
    for content in ("The gannet is old.", "The gannet is older."):
        daemon.call("notes", action="write", key="bird", content=content, project="p")
    copy = shutil.copytree(daemon.call("backup", {})["path"], daemon.root / "copy")
    forget(daemon, **target)
    daemon.call("notes", action="write", key="new", content="The gannet is back.", project="p")
    daemon.stop()
    daemon.cli("backup", "restore", copy, "--yes", "--keep-notes", check=True)
    new = move_house(daemon.start())
    imported(new, exported(daemon))
    for home in (daemon, new):
        assert "is back" in standing(home) and kept(home, "p") == []
        assert "old" not in json.dumps(home.call("notes/history", project="p"))


def test_a_notes_file_saved_afterwards_can_be_imported_into_a_forgotten_project(daemon):
    daemon.call("notes", action="write", key="old", content="From before.", project="p")
    forget(daemon, project="p")
    (file := daemon.root / "plugin" / "projects" / "p--0.longterm.md").parent.mkdir(parents=True)
    file.write_text("- `old` From before.\n- `new` From afterwards.\n")
    daemon.call("notes/import", folder=str(file.parents[1]), places={file.name: "p"})
    assert "From afterwards." in standing(daemon) and "From before." not in standing(daemon)


@pytest.mark.parametrize("restores", [1, 2])
def test_no_backup_of_a_restored_database_keeps_what_was_forgotten(make_daemon, restores):
    """An old format is backed up before it is upgraded, and a second restore backs up what the first put in place."""
    daemon = earlier_home.unpack(make_daemon())
    copy = shutil.copytree(max((daemon.home / "backups").iterdir()), daemon.root / "copy")
    daemon.start().flush()
    eventually(lambda: "masking" not in daemon.findings())
    assert forget(daemon, containing="walrus contract")["backups"]
    daemon.tell("The Walrus Contract was signed afterwards.", session="later")
    daemon.stop()
    for _ in range(restores):
        daemon.cli("backup", "restore", copy, "--yes", check=True)
    daemon.start().flush()
    assert traces(daemon, "contract is long") == []
    assert traces(daemon, "signed afterwards")  # In the backup that undoes the restore.


@pytest.mark.parametrize(("exported_at", "arriving"), [("2026-03-02T00:00:00Z", []), ("2026-03-04T00:00:00Z", [PORT])])
def test_a_tombstone_of_version_1_bars_no_label_in_an_export_made_after_it(make_daemon, exported_at, arriving):
    """0.1.0 names neither its projects' ids nor its erasures in an export."""
    tombstone = Tombstone(time=datetime.fromisoformat("2026-03-03T00:00:00Z").timestamp(), pending=False)
    tombstone.mark("project", "shop")
    tombstone.mark("memory", "erased")
    new = make_daemon().configure("")
    erasure = tombstone.model_dump(mode="json", include={"time", "salt", "marks", "pending"})
    (new.home / "tombstones.json").write_text(json.dumps({"version": 1, "erasures": [erasure]}))
    said = {"type": "world", "time": "2026-03-01T00:00:00Z"}
    documents = [
        {"kind": "document", "project": "shop", "id": uid, "memories": [{"id": uid, "text": text, **said}]}
        for uid, text in (("erased", "A failed experiment."), ("merged-in", PORT))
    ]
    lines = [{"kind": "recalld-export", "version": 1, "time": exported_at}, *documents, {"kind": "end"}]
    (file := new.root / "export.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    forget(new.start(), containing="something else, which rewrites the file")
    new.stop()
    imported(new.start(), file)
    assert kept(new, "shop") == arriving


def test_an_import_does_not_call_a_forgotten_note_present(daemon):
    daemon.call("notes", action="write", key="lint", content=RULE, project="p")
    file = exported(daemon)
    forget(daemon, project="p")
    report = daemon.cli("import", file, check=True).stdout
    assert "Left out as forgotten or empty: notes 1." in report and "Already here" not in report
