"""A request that overlaps an erasure or a merge ends as if it had come before or after."""

import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from recalld.client import Refused
from tests.support.daemon import eventually
from tests.support.erasure import EARLIER, SECRET, forget, kept, traces, write_notes
from tests.support.llm import MockLlm

FACT = "The gannet worker listens on port 7001."


def slow_down(daemon, change, size=60):
    """The transaction that makes this change holds the writer for a while. Readers still see the rows before it."""
    many = ", ".join(f"json_each('{list(range(size))}')" for _ in range(4))
    daemon.sql(f"CREATE TRIGGER slow AFTER {change} BEGIN SELECT count(*) FROM {many}; END")


@contextmanager
def erasing(daemon, **target):
    slow_down(daemon, "INSERT ON erasures WHEN new.stage = 1")
    with ThreadPoolExecutor(1) as pool:
        erasure = pool.submit(forget, daemon, **target)
        eventually((daemon.home / "tombstones.json").exists)
        yield
        erasure.result()
    daemon.flush()


@contextmanager
def merging(daemon):
    """Of `p` into `other`. The notes have moved, and the rows have not."""
    daemon.tell("A neighbour.", project="other")
    notes = write_notes(daemon, "p", "- `owner` Mira owns billing.\n")
    slow_down(daemon, "DELETE ON projects")
    with ThreadPoolExecutor(1) as pool:
        merge = pool.submit(daemon.call, "projects/merge", project="p", into="other", confirm=True)
        eventually(lambda: not notes.exists())
        yield
        merge.result()


def code_of(daemon, action, /, **fields):
    try:
        daemon.call(action, {"project": "p", "confirm": True} | fields)
    except Refused as refused:
        return refused.code
    return "ok"


@pytest.mark.parametrize("edit", [{"action": "write", "content": "Ask Mira."}, {"action": "forget"}])
def test_a_note_that_is_edited_during_its_erasure_leaves_no_history(daemon, edit):
    write_notes(daemon, "p", f"- `door` It is {SECRET}.\n")
    with erasing(daemon, containing=SECRET):
        assert code_of(daemon, "notes", key="door", **edit) in ("ok", "not_found")
    assert traces(daemon) == []


@pytest.mark.parametrize("action", ["hygiene", "memories/move"])
def test_a_fact_cannot_be_corrected_or_moved_during_its_erasure(daemon, action):
    daemon.tell(f"The door opens with {SECRET}.")
    (fact,) = daemon.recall("door")
    with erasing(daemon, containing=SECRET):
        assert code_of(daemon, action, action="correct", id=fact["id"], content="Knock.", reason="old") == "not_found"
    assert traces(daemon) == []


def test_a_fact_is_not_pruned_in_favour_of_one_that_is_being_erased(daemon):
    daemon.tell(FACT.lower(), session="first", time=EARLIER)
    daemon.tell(FACT, session="second")
    (group,) = daemon.call("hygiene", action="preview", project="p")["groups"]
    with erasing(daemon, session="second" if group["keep"]["text"] == FACT else "first"):
        assert daemon.call("hygiene", action="prune", dry_run=False, project="p")["pruned"] == 0
    assert daemon.texts("gannet") == [group["duplicates"][0]["text"]]


def test_earlier_facts_that_are_retained_around_an_erasure_stay_gone(daemon):
    def retain(number):
        time.sleep(number * 0.003)  # So that one is checked just before the erasure, and stored just after.
        return code_of(daemon, "retain", content=f"Door {number} opens with {SECRET}.", time=EARLIER)

    daemon.tell(FACT)
    daemon.call("forget", containing=SECRET)  # A preview, since the first call is slow.
    slow_down(daemon, "INSERT ON journal", size=15)
    with ThreadPoolExecutor(100) as pool:
        codes = pool.map(retain, range(100))
        forget(daemon, containing=SECRET)
        assert set(codes) <= {"ok", "forgotten"}
    assert kept(daemon, "p") == [FACT]
    assert traces(daemon) == []


@pytest.mark.parametrize("delay", [0.15, 0.3, 0.6])
def test_notes_that_are_being_imported_are_erased_too(daemon, delay):
    (file := daemon.root / "plugin" / "projects" / "p--0.longterm.md").parent.mkdir(parents=True)
    file.write_text(f"- It is {SECRET}.\n" + "".join(f"- `key{number}` {FACT * 5}\n" for number in range(1900)))
    with ThreadPoolExecutor(1) as pool:
        importing = pool.submit(daemon.call, "notes/import", folder=str(file.parents[1]), places={file.name: "p"})
        time.sleep(delay)  # One of them falls between checking the first note and writing the file.
        forget(daemon, containing=SECRET)
        assert importing.result()["imported"][0]["added"] >= 1900
    assert traces(daemon) == []


def test_a_fact_that_is_retracted_or_retained_during_a_merge_follows_its_project(daemon):
    daemon.tell(FACT)
    (fact,) = daemon.recall("gannet")
    with merging(daemon), ThreadPoolExecutor(1) as pool:
        retaining = pool.submit(code_of, daemon, "retain", content="The gannet worker is written in Go.")
        assert code_of(daemon, "hygiene", action="retract", id=fact["id"], reason="wrong") == "ok"
        assert retaining.result() == "ok"
    daemon.flush()
    assert daemon.texts("gannet", project="other") == ["The gannet worker is written in Go."]


def test_retractions_that_a_merge_follows_are_answered_as_done(daemon):
    daemon.tell(*(f"Door {number} is blue." for number in range(30)))
    daemon.tell("A neighbour.", project="other")
    facts = [uid for (uid,) in daemon.sql("SELECT uid FROM memories WHERE text LIKE 'Door%'")]

    def retract(number):
        time.sleep(number * 0.006)
        return code_of(daemon, "hygiene", action="retract", id=facts[number], reason="wrong")

    with ThreadPoolExecutor(30) as pool:
        codes = pool.map(retract, range(30))
        daemon.call("projects/merge", project="p", into="other", confirm=True)
        assert set(codes) == {"ok"}
    assert daemon.texts("door", project="other") == []


def test_a_backup_during_a_merge_has_notes_and_rows_from_one_side_of_it(daemon):
    daemon.tell(FACT)
    with merging(daemon):
        backup = Path(daemon.call("backup", {})["path"])
    with closing(sqlite3.connect(backup / "recalld.db")) as db:
        labels = {label for (label,) in db.execute("SELECT label FROM projects WHERE label != ''")}
    assert labels == {file.stem for file in backup.glob("notes/projects/*.md")} == {"other"}


def test_a_prompt_just_before_a_merge_is_logged_under_the_merged_project(daemon):
    daemon.tell(FACT)
    daemon.tell("A neighbour.", project="other")
    daemon.context("Which port has the gannet worker?")
    daemon.call("projects/merge", project="p", into="other", confirm=True)
    daemon.stop()
    assert daemon.sql("SELECT label FROM injections JOIN projects ON projects.id = project") == [("other",)]


def test_a_rename_that_waits_for_background_work_holds_up_no_correction(make_daemon):
    with MockLlm() as llm, ThreadPoolExecutor(2) as pool:
        daemon = make_daemon(**llm.settings, llm__timeout_seconds=200).start()
        daemon.tell("No, don't use mocks here")  # A suggestion, for the LLM to judge.
        daemon.tell(FACT)
        daemon.tell("A neighbour.", project="other")
        (fact,) = daemon.recall("gannet")
        llm.released.clear()
        try:
            pool.submit(daemon.call, "hygiene", action="consolidate", project="p")
            eventually(lambda: llm.calls)
            renaming = pool.submit(daemon.call, "projects/rename", project="other", label="renamed")
            time.sleep(0.5)  # Time for it to take what locks it can.
            assert code_of(daemon, "hygiene", action="retract", id=fact["id"], reason="wrong") == "ok"
            assert not renaming.done()
        finally:
            llm.released.set()
        assert renaming.result()["label"] == "renamed"
