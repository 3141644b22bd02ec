"""When the reading of text changes, stored memories get the forms that they would get today."""

import pytest

from tests.support.daemon import eventually, turn
from tests.support.erasure import forget
from tests.support.moving import exported, imported

RULE = "From now on, always run the migrations before the tests."
QUESTION, ANSWER = "Which port should staging use?", "Port 6543."
LOG = "\n".join(f"2026-01-05 10:00:{second:02} ERROR worker=3 lost the lease" for second in range(14))
PASTE = f"{LOG}\n\nThat was the last of what the worker wrote."
FORMS = "SELECT uid, form, (SELECT uid FROM memories AS p WHERE p.id = memories.previous) FROM memories"
FORMS += " WHERE type != 'observation' ORDER BY id"
IDENTITIES = "SELECT uid, fingerprint, text FROM memories WHERE type != 'observation'"
REVISIONS = "SELECT number FROM revisions JOIN memories ON id = memory WHERE type != 'observation' ORDER BY id"


def uid(daemon, text):
    return daemon.sql("SELECT uid FROM memories WHERE text = ? AND type != 'observation' ORDER BY id", text)[0][0]


def form(daemon, text):
    return daemon.sql("SELECT form FROM memories WHERE uid = ?", uid(daemon, text))[0][0]


def misread(daemon, *statements):
    """Leave the home as a release that read text otherwise would have."""
    daemon.stop()
    for statement in (*statements, "UPDATE counters SET value = value + 1 WHERE name = 'marks.reading'"):
        daemon.sql(statement)
    return daemon


def converse(daemon):
    daemon.tell(RULE, "Understood.")
    daemon.tell("Set up staging.", QUESTION, ANSWER)
    daemon.tell("The cache listens on 7000.", "Got it.", "Sorry, I meant 7001.")
    daemon.tell("The queue has five workers.", "OK.", "Thanks.", "Noted.", "Sorry, I meant six.")
    daemon.tell(PASTE)
    assert {row[1] for row in daemon.sql(FORMS)} == {"statement", "rule", "question", "reply", "filler", "bulk"}
    assert form(daemon, PASTE.splitlines()[-1]) == "bulk"


@pytest.mark.parametrize("wrong", ["statement", "reply", "filler", "bulk"])
def test_each_memory_gets_the_form_of_a_fresh_retain_and_keeps_its_identity(daemon, wrong):
    converse(daemon)
    fresh, identities = daemon.sql(FORMS), daemon.sql(IDENTITIES)
    unlinked = "UPDATE memories SET previous = id - 1 WHERE text LIKE 'Sorry%'"
    misread(daemon, f"UPDATE memories SET form = '{wrong}'", unlinked).start().flush()
    assert daemon.sql(FORMS) == fresh
    assert daemon.sql(IDENTITIES) == identities


def test_what_was_taken_for_a_correction_follows_the_acknowledgement_again(daemon):
    daemon.tell("The cache listens on 7000.", "Got it.", "The queue is slow.")
    fresh = daemon.sql(FORMS)
    misread(daemon, "UPDATE memories SET form = 'reply', previous = id - 2 WHERE text LIKE '%queue%'").start().flush()
    assert daemon.sql(FORMS) == fresh


def test_no_row_is_written_whose_form_stands_even_after_corrections_and_erasures(daemon):
    converse(daemon)
    for old, new in (("Sorry, I meant 7001.", "7002."), (RULE, "The migrations are slow.")):
        daemon.call(
            "hygiene", action="correct", id=uid(daemon, old), content=new, project="p", confirm=True, reason="x"
        )
    forget(daemon, ids=[uid(daemon, QUESTION)])
    forget(daemon, containing="lost the lease")
    before = daemon.sql(REVISIONS)
    misread(daemon).start().flush()
    assert [form(daemon, text) for text in ("7002.", ANSWER, "The migrations are slow.")] == [
        "reply",
        "reply",
        "statement",
    ]
    assert daemon.sql(REVISIONS) == before


def test_an_import_gives_the_forms_of_a_fresh_retain(daemon, make_daemon):
    converse(daemon)
    other = make_daemon().start()
    imported(other, exported(daemon, daemon.root / "all.jsonl"))
    assert other.sql(FORMS) == daemon.sql(FORMS)


def test_recall_and_consolidation_follow_the_new_forms(daemon):
    daemon.tell("Set up staging.", QUESTION, ANSWER)
    daemon.tell(RULE, "Understood.")
    swap = "UPDATE memories SET form = iif(form = 'filler', 'statement', 'filler')"
    misread(daemon, swap).start().flush()
    assert ANSWER in daemon.texts("staging")
    daemon.call("hygiene", action="consolidate", project="p")
    daemon.await_consolidations()
    assert daemon.sql("SELECT text FROM memories WHERE type = 'observation'") == [(RULE,)]


def test_equal_words_that_turn_out_to_answer_different_questions_are_no_repeats(daemon):
    for question in (QUESTION, "Which port does the debugger take?"):
        daemon.tell("Go on with the setup.", question, ANSWER)
    answers = f"FROM memories WHERE text = '{ANSWER}'"
    folded = (
        f"UPDATE memories SET form = 'statement', fingerprint = x'01' WHERE id IN (SELECT id {answers})",
        f"UPDATE memories SET state = 'repeat' WHERE id = (SELECT min(id) {answers})",
    )
    misread(daemon, *folded).start().flush()
    assert daemon.texts(ANSWER).count(ANSWER) == 2
    daemon.call("hygiene", action="retract", id=uid(daemon, ANSWER), project="p", confirm=True, reason="x")
    assert daemon.sql(f"SELECT state {answers} ORDER BY id") == [("retracted",), ("active",)]


def test_it_shows_in_status_and_goes_on_after_a_kill_from_where_it_was(daemon):
    events = [event for n in range(600) for event in turn("s", n, f"Crate {n} left.", f"Logged {n}.", project="p")]
    for at in range(0, len(events), 1000):
        daemon.call("events", events[at : at + 1000])
    daemon.flush()
    fresh = daemon.sql(FORMS)
    stall = "CREATE TRIGGER fault BEFORE UPDATE ON memories WHEN new.id = 300 BEGIN {} END"
    endless = "SELECT count(*) FROM (WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i FROM n) SELECT i FROM n);"
    misread(daemon, "UPDATE memories SET form = 'bulk'", stall.format(endless)).start()
    eventually(lambda: "About 999 memories await a new reading." in str(daemon.status()["findings"]))
    daemon.kill()
    daemon.sql("DROP TRIGGER fault")
    daemon.sql("UPDATE memories SET form = 'question' WHERE id = 1")
    daemon.start().flush()
    assert daemon.sql(FORMS) == [(fresh[0][0], "question", None), *fresh[1:]]
    assert "indexing" not in daemon.findings()


def test_a_restored_backup_from_before_is_read_again(daemon):
    daemon.tell(RULE)
    daemon.sql("UPDATE memories SET form = 'statement'")
    daemon.sql("DELETE FROM counters WHERE name IN ('marks.reading', 'marks.next_to_read')")
    backup = daemon.call("backup")["path"]
    daemon.restart().flush()
    daemon.stop()
    daemon.cli("backup", "restore", backup, "--yes", check=True)
    assert form(daemon, RULE) == "statement"
    daemon.start().flush()
    assert form(daemon, RULE) == "rule"


def test_nothing_is_read_again_while_the_reading_is_the_same(daemon):
    daemon.tell(RULE)
    daemon.sql("UPDATE memories SET form = 'statement'")
    daemon.restart().flush()
    assert form(daemon, RULE) == "statement"
