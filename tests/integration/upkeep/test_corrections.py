"""What was corrected, superseded or retracted does not come back from other records."""

import pytest

from tests.support.labels import without_ids
from tests.support.moving import exported, imported

SURE = {"confirm": True, "reason": "it is wrong"}
OLD, NEW = (f"The API rate limit must be {limit} requests per minute." for limit in (100, 500))
QUESTION = "What is the API rate limit?"
ECHO = "Got it, the API rate limit is 100 requests per minute. I will set that."
REWORDING = "Remember, always limit the API to 100 requests per minute"
LONG_ANSWER = "The gateway listens on 8080. The API rate limit is 100 requests per minute. Logs go to Loki."
BYSTANDER = "The webhook rate limit is 100 requests per minute."


def id_of(p, text):
    listed = p.call("memories/list", containing=text, types=["world", "experience"])["memories"]
    return next(one["id"] for one in listed if one["text"] == text)


def current(p, query=QUESTION):
    return {one["text"] for one in p.daemon.recall(query, project=p.label) if not one["earlier"]}


def given_as_current(p, prompt=QUESTION):
    lines = p.daemon.context(prompt, project=p.label)["text"].splitlines()
    answer = p.call("reflect", query=prompt)["answer"].splitlines()
    return "\n".join(line for line in [*lines, *answer] if "earlier" not in line)


def talk(p):
    p.tell(OLD, ECHO, time="2026-03-01T10:00:00Z")
    p.tell(REWORDING, "Noted.", time="2026-03-02T10:00:00Z")
    p.tell("Describe the gateway.", LONG_ANSWER, time="2026-03-03T10:00:00Z")
    p.tell(BYSTANDER, time="2026-03-04T10:00:00Z")
    return id_of(p, OLD)


@pytest.mark.parametrize("action", ["correct", "supersede", "retract"])
def test_the_old_value_is_named_and_no_longer_given_until_restored(p, action):
    fact = talk(p)
    p.call("notes", "write", key="limit", content="The API rate limit is 100 requests per minute.")
    p.consolidate()
    assert REWORDING in p.standing()
    reply = p.call("hygiene", action, id=fact, content=NEW, **SURE)
    named = {one["text"]: one["handling"] for one in reply["still_said"]}
    assert named == {ECHO: "withheld", REWORDING: "withheld", LONG_ANSWER: "marked"}
    assert [note["key"] for note in reply["still_noted"]] == ["limit"]
    p.call("notes", "forget", key="limit", confirm=True)
    for _ in ("at once", "after a consolidation"):
        assert {text for text in current(p) if "100" in text} == {BYSTANDER}
        assert "100" not in given_as_current(p).replace(BYSTANDER, "")
        assert (NEW in given_as_current(p)) == (action != "retract")
        assert LONG_ANSWER in p.texts("where do logs go")
        p.consolidate()
    assert p.standing() == [NEW] * (action == "supersede")  # Only that keeps it on request.
    p.call("hygiene", "restore", id=fact, confirm=True)
    assert {OLD, ECHO, REWORDING} <= set(p.texts(QUESTION))


def test_a_later_echo_does_not_count_but_the_persons_word_does(p):
    p.call("hygiene", "correct", id=talk(p), content=NEW, **SURE)
    p.tell(QUESTION, "The API rate limit is now 100 requests per minute.")
    p.consolidate()
    assert {text for text in current(p) if "00" in text} == {NEW, BYSTANDER}
    p.tell(again := "The API rate limit is 100 requests per minute.")
    assert again in current(p)
    assert NEW not in current(p)


def test_one_record_can_be_released_from_a_correction(p):
    p.call("hygiene", "retract", id=talk(p), **SURE)
    assert p.call("memories/show", id=id_of(p, REWORDING))["restorable"]
    p.call("hygiene", "restore", id=id_of(p, REWORDING), confirm=True)
    p.consolidate()
    assert REWORDING in p.standing()
    assert ECHO not in p.texts(QUESTION)


def test_a_value_that_is_changed_back_holds_again(p):
    fact = talk(p)
    second = p.call("hygiene", "supersede", id=fact, content=NEW, **SURE)["replaced_by"]
    p.tell(QUESTION, echo := "As you said, the API rate limit is 500 requests per minute.")
    p.call("hygiene", "correct", id=second, content=OLD, **SURE)
    assert ECHO in p.texts(QUESTION)
    assert echo not in p.texts(QUESTION)


def test_repeats_go_with_a_history_and_come_back_when_the_correction_is_undone(p):
    repeat, fact = p.keep(OLD), p.keep(OLD)
    p.call("hygiene", "correct", id=fact, content=NEW, **SURE)
    gone = p.call("memories/history", id=repeat)
    assert (gone["state"], gone["history"][0]["replaced_by"]) == ("superseded", fact)
    undone = p.call("hygiene", "restore", id=fact, confirm=True)
    assert (undone["text"], undone["history"][-1]["old_text"]) == (OLD, NEW)
    assert p.call("memories/history", id=repeat)["state"] == "repeat"
    assert p.call("hygiene", "restore", id=fact, confirm=True)["text"] == OLD


def test_a_correction_stays_in_its_project_but_a_global_one_reaches_the_agents_echoes(p, other):
    other.tell(REWORDING, ECHO)
    p.call("hygiene", "retract", id=talk(p), **SURE)
    assert set(other.texts(QUESTION)) == {REWORDING, ECHO}
    fact = p.keep("My editor theme is Solarized.", tier="global")
    p.tell("pick colours", echo := "Your editor theme is Solarized.")
    reply = p.call("hygiene", "retract", id=fact, tier="global", **SURE)
    assert [one["text"] for one in reply["still_said"]] == [echo]
    assert echo not in p.texts("editor theme")


def test_a_chinese_correction_holds_and_the_command_names_what_still_says_it(p):
    p.tell(old := "测试环境的数据库端口是6432。", "收到，测试环境数据库用 6432 端口。")
    p.tell(bystander := "生产环境的数据库端口是6432。")
    said = p.cli("hygiene", "correct", id_of(p, old), new := "测试环境的数据库端口是6543。", "--reason", "x", "-y")
    assert "withheld  收到" in said
    assert set(p.texts("数据库端口")) == {new, bystander}


@pytest.mark.parametrize("action", ["correct", "supersede"])
def test_a_corrected_short_answer_keeps_its_question(p, action):
    asked = "Should newsletter signup require double opt-in by email?"
    p.tell("Add a newsletter form.", asked, "Yes.", "Newsletter signup now requires double opt-in by email.")
    p.tell("Add a search box.", "Should search be case sensitive?", "No.")
    p.call("hygiene", action, id=id_of(p, "Yes."), content="No.", **SURE)
    p.consolidate()
    block = p.daemon.context("does newsletter signup require double opt-in?", project=p.label)["text"]
    assert f'{asked}") No.' in block
    assert "now requires" not in block
    assert "No." in p.texts("is search case sensitive")


def test_a_correction_survives_a_restart_an_export_and_a_merge(make_daemon, tenant):
    p = tenant(make_daemon().start(), "p")
    p.call("hygiene", "supersede", id=talk(p), content=NEW, **SURE)
    p.daemon.restart()
    assert ECHO not in p.texts(QUESTION)
    there = tenant(make_daemon().start(), "q")
    there.tell("How fast?", echo := "The API rate limit is 100 requests per minute, I believe.")
    assert echo in current(there)
    imported(there.daemon, exported(p.daemon, p.daemon.root / "export.jsonl"))
    there.daemon.cli("projects", "merge", "p", "q", "--yes", check=True)
    there.daemon.flush()
    assert {text for text in current(there) if "00" in text} == {NEW, BYSTANDER}


@pytest.mark.parametrize(("action", "mark"), [("correct", "see the newer record"), ("retract", "partly retracted")])
def test_a_block_points_to_a_newer_record_only_if_there_is_one(p, action, mark):
    p.call("hygiene", action, id=talk(p), content=NEW, **SURE)
    block = p.daemon.context("Which port does the gateway listen on, and do logs go to Loki?", project=p.label)["text"]
    assert f"earlier; {mark}] {LONG_ANSWER}" in without_ids(block)


@pytest.mark.parametrize("exclusion", ["paused", "ignored"])
def test_a_fact_is_retracted_without_its_reason_where_nothing_is_captured(p, exclusion, tmp_path):
    fact = talk(p)
    (switch := p.daemon.home / {"paused": "paused", "ignored": "ignore"}[exclusion]).write_text(str(tmp_path))
    try:
        reply = p.call("hygiene", "retract", id=fact, reason="quokka said so", confirm=True, cwd=str(tmp_path))
    finally:
        switch.unlink()
    assert (reply["state"], reply["history"][0]["reason"]) == ("retracted", f"(not kept: {exclusion})")
    assert not p.daemon.files_holding("quokka")
