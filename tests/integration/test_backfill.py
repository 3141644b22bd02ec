import itertools
import shutil
import signal
import subprocess
from collections import Counter
from datetime import UTC, datetime

import pytest

from recalld.client import limits
from tests.support import history
from tests.support.daemon import PROGRAMS, eventually, turn
from tests.support.history import ABORTED, HOMES
from tests.support.shared import shared_daemon

TALK = [("my server is called atlas", "Noted: atlas."), ("数据库端口是 5433", "记住了。")]
_numbers = itertools.count()


class Person:
    """A user's home and a project of their own, on a daemon that may be shared."""

    def __init__(self, daemon):
        self.daemon = daemon
        self.session = self.label = f"work{next(_numbers)}"
        self.home = daemon.root / f"home-of-{self.label}"
        self.folder = self.home / self.label
        self.folder.mkdir(parents=True)
        self.env = daemon.env | {"HOME": str(self.home), "TZ": "UTC"}

    def had(self, turns, harness="claude-code", **options):
        return history.write(harness, self.home, self.session, self.folder, turns, **options)

    def live(self, number, *texts, harness="claude-code", **fields):
        return turn(self.session, f"live{number}", *texts, **{"harness": harness, "cwd": str(self.folder)} | fields)

    def backfill(self, *words):
        """The fates that some message met."""
        self.report = self.daemon.cli_json("backfill", *words, env=self.env)
        return {fate: count for fate, count in self.report["messages"].items() if count}

    def stored_turns(self):
        self.daemon.flush()
        rows = self.daemon.sql("SELECT turn, text FROM memories WHERE session = ? ORDER BY id", self.session)
        turns = dict.fromkeys(row[0] for row in rows)
        return sorted(tuple(text for its_turn, text in rows if its_turn == each) for each in turns)


@pytest.fixture(scope="module")
def shared():
    with shared_daemon("projects:\n  private:\n    auto_retain: false\n") as daemon:
        yield daemon


@pytest.fixture
def person(shared):
    return Person(shared)


def test_the_history_of_every_harness_is_recalled_in_its_project_and_stored_once(person):
    for harness in HOMES:
        person.had([(f"the {harness} server is atlas", "Noted."), ("an essay on atlas", ABORTED)], harness)
    before, last_events = person.daemon.stored(), person.daemon.sql("SELECT * FROM harnesses")
    assert person.backfill() == {"new": 8, "aborted": 4}
    assert person.report["projects"] == {person.label: 8}
    found = person.daemon.recall("atlas", cwd=str(person.folder), types=["world"])
    assert {memory["text"] for memory in found} == {f"the {harness} server is atlas" for harness in HOMES}
    assert {datetime.fromisoformat(memory["time"]) for memory in found} == {history.LONG_AGO}
    assert not person.daemon.recall("atlas", project="elsewhere")
    assert person.backfill() == {"known": 8, "aborted": 4}
    assert person.daemon.stored() == before + 8
    assert person.daemon.sql("SELECT * FROM harnesses") == last_events


def test_each_harness_is_found_by_its_own_variable(person):
    for harness, variable in zip(HOMES, ("DSH_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "HERMES_HOME"), strict=True):
        person.had(TALK, harness)
        person.env[variable] = str((person.home / HOMES[harness]).rename(person.home / f"my {harness}?"))
    assert person.backfill() == {"new": 16}


def test_turns_captured_live_under_other_ids_are_matched_by_occurrence(person):
    secret = "the key is ghp_" + "a1B2" * 9
    talk = [("yes", "First."), (secret, "Noted."), ("yes", "Second."), ("yes", "Second.")]
    for harness in HOMES:
        person.had(talk, harness)
        person.daemon.client.publish(
            person.live(1, *talk[1], harness=harness) + person.live(2, *talk[2], harness=harness)
        )
    assert person.backfill() == {"new": 16, "known": 16}
    assert person.backfill() == {"known": 32}
    stored = person.stored_turns()
    assert (len(stored), stored.count(talk[0]), stored.count(talk[2])) == (16, 4, 8)
    assert not [file for file in person.daemon.files_holding("a1B2a1B2") if person.home not in file.parents]


def test_a_turn_aborted_live_stays_out_and_its_retry_comes_in(person):
    person.had([("fix it", ABORTED), ("fix it", "Fixed."), ("wipe the disk", "Starting")])
    person.daemon.call(
        "events", person.live(1, "fix it", reason="aborted") + person.live(3, "wipe the disk", reason="aborted")
    )
    assert person.backfill() == {"new": 2, "aborted": 3}
    assert person.stored_turns() == [("fix it", "Fixed.")]


def test_an_answer_that_live_capture_missed_joins_its_prompt(person):
    person.had(TALK)
    start, prompt, _end = person.live(1, TALK[0][0])
    person.daemon.call("events", [start, prompt, *person.live(2, *TALK[1])])
    person.daemon.flush()
    assert person.backfill() == {"new": 1, "known": 3}
    assert person.stored_turns() == sorted(TALK)


def test_a_live_session_keeps_its_open_turn_and_its_project(person):
    person.had([*TALK, ("deploy it", "Deployed.")])
    start, prompt, answer, end = person.live(3, "deploy it", "Deployed.", cwd=None, turn=None)
    person.daemon.call("events", [start | {"project": "moved"}, prompt])
    session = person.daemon.sql("SELECT * FROM sessions WHERE name = ?", person.session)
    assert person.backfill() == {"new": 4, "known": 1, "running": 1}
    assert person.daemon.sql("SELECT * FROM sessions WHERE name = ?", person.session) == session
    person.daemon.call("events", [answer, end])
    assert person.backfill() == {"known": 6}
    assert person.stored_turns() == sorted([*TALK, ("deploy it", "Deployed.")])
    assert "Deployed." in person.daemon.texts("deployed", project="moved")


def test_a_running_turn_is_left_for_a_later_run(person):
    person.had([("deploy it", None)], start=datetime.now(UTC))
    assert person.backfill() == {"running": 1}
    person.had([("deploy it", "Deployed.")], start=datetime.now(UTC))
    assert person.backfill() == {"new": 2}


def test_what_a_fork_copied_is_stored_once(person):
    original = history.claude_lines(person.session, str(person.folder), history.daily(TALK))
    person.had(TALK[:1])
    history.save(person.home / ".claude/projects/p/fork.jsonl", [line | {"sessionId": "fork"} for line in original])
    assert person.backfill() == {"new": 4, "known": 2}


def test_dates_are_inclusive_and_a_repeated_prompt_outside_them_comes_later(person):
    person.had([("again", "Done.")] * 4, "hermes")
    assert person.backfill("--since", "2025-03-02", "--until", "2025-03-03") == {"new": 4, "other_times": 4}
    person.had([("again", "Done.")] * 4, "hermes")  # Hermes rewrites a session under new row ids.
    assert person.backfill("--until", "2025-03-03T20:00+08:00") == {"new": 2, "known": 4, "other_times": 2}


def test_a_dry_run_and_other_projects_leave_no_trace(person):
    person.had(TALK)
    history.write("codex", person.home, "other", person.home / "unwanted", TALK)
    tables = ("projects", "folders", "checkouts", "sessions", "heard", "backfilled", "counters")
    person.daemon.flush()
    before = [person.daemon.sql(f"SELECT * FROM {table}") for table in tables]
    assert person.backfill("--dry-run") == {"new": 8}
    assert person.report["projects"] == {person.label: 4, "unwanted": 4}
    assert [person.daemon.sql(f"SELECT * FROM {table}") for table in tables] == before
    assert person.backfill("--project", person.label.upper()) == {"new": 4, "other_projects": 4}
    assert not person.daemon.sql("SELECT 1 FROM projects WHERE label = 'unwanted'")


def test_switches_are_obeyed_and_no_folder_never_means_the_global_tier(person):
    history.write("codex", person.home, "quiet", person.home / "private", TALK)
    history.write("hermes", person.home, "chat", None, [("my cat is Miso", "Hello, Miso.")])
    assert person.backfill() == {"excluded": 4, "new": 2}
    assert not person.daemon.recall("atlas", project="private")
    assert not person.daemon.recall("Miso", scope="global")


def test_damage_is_reported_and_the_rest_is_stored(person):
    file = person.had(TALK)
    file.write_bytes(b"{broken\n" + file.read_bytes() + b'{"type": "us')
    person.had(TALK, "hermes").write_bytes(b"not a database" * 100)
    run = person.daemon.cli("backfill", env=person.env)
    assert run.returncode == 1
    for expected in ("Stored 4 message(s)", "Skipped 2 damaged line(s)", str(file), "not a database"):
        assert expected in run.stdout


def test_a_huge_message_matches_its_shortened_live_copy(person):
    huge = "\n".join(["log line"] * (limits.EVENT_BYTES // 8))
    person.had([(huge, "Read.")])
    person.daemon.client.publish(person.live(1, huge, "Read."))
    assert person.backfill() == {"known": 2}


def test_a_turn_larger_than_a_batch_stays_one_turn(person):
    log = history.dsh_lines(person.session, str(person.folder), history.daily([("go", "step")]))
    log[4:5] = [log[4] | {"seq": 100 + number} for number in range(900)]
    history.save(person.home / ".dsh/sessions/p/s/session.v4.jsonl", log)
    assert person.backfill() == {"new": 901}
    assert person.stored_turns() == [("go", *["step"] * 900)]


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["--since", "last week"], "takes a date"), (["--since", "2025-03-02", "--until", "2025-03-01"], "later")],
)
def test_bad_dates_are_named(person, words, cause):
    run = person.daemon.cli("backfill", *words, env=person.env)
    assert (run.returncode, cause in run.stderr) == (1, True)


def test_a_run_that_was_cut_off_carries_on(daemon):
    person = Person(daemon)
    person.had([(f"question {number}", f"answer {number}") for number in range(1500)])
    with subprocess.Popen([PROGRAMS / "recalld", "backfill"], env=person.env, stderr=subprocess.PIPE) as run:
        eventually(lambda: daemon.sql("SELECT 1 FROM backfilled LIMIT 1"))
        run.send_signal(signal.SIGSTOP)
        daemon.kill()
        run.send_signal(signal.SIGCONT)
        assert b"recalld" in run.communicate()[1]
    daemon.start()
    fates = person.backfill()
    assert fates["new"] and fates["known"]
    assert daemon.stored() == fates["new"] + fates["known"] == 3000


def test_a_fork_does_not_bring_back_a_forgotten_session_that_this_database_never_heard(make_daemon):
    old, new = make_daemon().start(), make_daemon().configure("")
    old.tell(*TALK[0], session="original")
    old.call("forget", session="original", confirm=True)
    shutil.copy(old.home / "tombstones.json", new.home)
    lines = history.claude_lines("original", str(new.root), history.daily(TALK[:1]))
    history.save(new.root / "user/.claude/projects/p/a.jsonl", lines)
    history.save(new.root / "user/.claude/projects/p/b.jsonl", [line | {"sessionId": "fork"} for line in lines])
    assert +Counter(new.start().cli_json("backfill")["messages"]) == {"excluded": 2, "known": 2}
    assert new.stored() == 0
