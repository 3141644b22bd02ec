"""Only the same text goes unasked, and what looser rules once took comes back."""

import tarfile
from pathlib import Path

import pytest

from tests.support.daemon import eventually
from tests.support.moving import exported, imported

# A home with its backup and export, written by 0.1.0. Its nightly runs pruned all of the texts below, except for
# the one with a line break, which it folded as a repeat.
OLD_HOME = Path(__file__).parents[2] / "data" / "pruned-by-0.1.0.tar.gz"
WRONGLY_PRUNED = {
    "Run the migrations before the deploy.",
    "Use git branch -d for cleanup.",
    "rm -rf build\ncmake -S src -B build",
}
# The keeper of the first was pruned in turn, and that of the last was corrected afterwards.
STILL_PRUNED = {"Run the migrations before the deploy!", "The mascot is a walrus!", "The office is in Lyon!"}
PAIRS = [
    ("Run the migrations before the deploy.", "Run the migrations after the deploy."),
    ("Use git branch -d for cleanup.", "Use git branch -D for cleanup."),
    ("Alert when free disk is < 10 percent.", "Alert when free disk is > 10 percent."),
]


def texts_in(daemon, state):
    return {text for (text,) in daemon.sql("SELECT text FROM memories WHERE type = 'world' AND state = ?", state)}


def reviewed(daemon):
    eventually(lambda: not daemon.sql("SELECT 1 FROM history WHERE action = 'prune' AND id NOT IN reviewed_prunes"))
    return daemon


@pytest.fixture
def old(make_daemon):
    daemon = make_daemon()
    with tarfile.open(OLD_HOME) as archive:
        archive.extractall(daemon.root, filter="data")
    return daemon


def test_alike_facts_are_shown_and_only_those_chosen_go(p):
    older = [p.keep(one, time="2026-03-01T00:00:00Z") for one, _ in PAIRS]
    newer = [p.keep(other) for _, other in PAIRS]
    p.keep("The mascot is a walrus!")
    p.keep("the mascot is a  walrus.")
    preview = p.call("hygiene", "preview")
    assert (preview["duplicate_count"], preview["same_count"]) == (4, 1)
    assert p.refusal("hygiene", "prune", dry_run=False, ids=[older[0], newer[1]]) == "not_a_duplicate"
    assert p.refusal("hygiene", "prune", dry_run=False, ids=[]) == "invalid"
    assert p.call("hygiene", "prune", ids=older)["pruned"] == 0
    assert p.call("hygiene", "prune", dry_run=False, id=older[0])["pruned"] == 1
    assert "Pruned 1." in p.cli("hygiene", "prune", "--apply", older[1])
    assert "Pruned 1." in p.cli("hygiene", "prune", "--apply")
    histories = [p.call("memories/history", id=fact) for fact in older]
    assert [one["state"] for one in histories] == ["pruned", "pruned", "active"]
    assert histories[0]["history"][0]["replaced_by"] == newer[0]
    assert len(p.texts("mascot")) == 1


def test_the_nightly_run_keeps_facts_that_differ_and_reports_them(make_daemon):
    daemon = make_daemon().start()
    for text in (text for pair in PAIRS for text in pair):
        daemon.tell(text)
    (report,) = daemon.call("hygiene/nightly")["run"]["tiers"]
    assert (report["pruned"], report["audit"]["near_duplicates"]) == (0, 3)


def test_commands_that_differ_in_a_line_break_are_no_repeats(p):
    first = p.keep("rm -rf build\ncmake -S src")
    p.keep("rm -rf build cmake -S src")
    p.consolidate()
    assert len(p.texts("cmake")) == 2
    p.call("hygiene", "correct", id=first, content="rm -rf out\ncmake -S src", reason="moved", confirm=True)
    assert p.call("memories/list", containing="build cmake")["total"] == 1


def test_the_same_short_answer_to_another_question_is_kept(p):
    p.tell("Tell me the port of staging.", "It is 6432.")
    p.tell("Tell me the port of the pooler.", "It is 6432.")
    assert p.call("hygiene", "prune", dry_run=False)["pruned"] == 0


def test_the_upgrade_restores_what_was_pruned_wrongly_and_nothing_else(old):
    reviewed(old.start())
    old.call("hygiene/nightly")
    assert texts_in(old, "active") >= WRONGLY_PRUNED
    assert texts_in(old, "pruned") == STILL_PRUNED
    assert texts_in(old, "retracted") == {"Releases need QA and security approval."}
    (fact,) = [one for one in old.recall("git branch") if "-d" in one["text"]]
    history = old.call("memories/history", project="p", id=fact["id"])["history"]
    assert [entry["action"] for entry in history] == ["prune", "restore"]


def test_a_review_that_was_cut_short_is_finished_with_no_second_entry(old):
    old.sql(
        "CREATE TRIGGER jam BEFORE UPDATE OF state ON memories WHEN old.state = 'pruned' "
        "BEGIN SELECT RAISE(ABORT, 'jam'); END"
    )
    old.start()
    eventually(lambda: old.sql("SELECT 1 FROM operations WHERE kind = 'review-prunes' AND error IS NOT NULL"))
    old.kill()
    old.sql("DROP TRIGGER jam")
    assert texts_in(reviewed(old.start()), "pruned") == STILL_PRUNED
    assert old.sql("SELECT count(*) FROM history WHERE action = 'restore'") == [(2,)]


def test_an_old_backup_is_reviewed_too(old):
    old.cli("backup", "restore", "--yes", check=True)
    assert texts_in(old, "pruned") > STILL_PRUNED
    assert texts_in(reviewed(old.start()), "pruned") == STILL_PRUNED


def test_an_old_export_is_reviewed_but_a_chosen_prune_survives_an_export(old, make_daemon):
    daemon, chosen = make_daemon().start(), "Use git branch -d for cleanup."
    imported(daemon, old.root / "export.jsonl")
    assert texts_in(daemon, "pruned") == STILL_PRUNED
    assert texts_in(daemon, "active") >= WRONGLY_PRUNED
    (fact,) = [one for one in daemon.recall("git branch") if one["text"] == chosen]
    daemon.call("hygiene", {"action": "prune", "project": "p", "dry_run": False, "ids": [fact["id"]]})
    third = make_daemon().start()
    imported(third, exported(daemon, daemon.root / "again.jsonl"))
    assert texts_in(third, "pruned") == {*STILL_PRUNED, chosen}
