"""What the session's model is asked, and what becomes of what it saves."""

import pytest

from recalld.memory.block import RULE_HINT, without_blocks
from tests.integration.rules.conftest import Ruled
from tests.integration.rules.wordings import CENTS, LIKELY, UNMARKED
from tests.support.daemon import turn
from tests.support.labels import without_ids

PORT, MOVED = "The cache server listens on port 6380.", "the cache server moved to port 7001"


def test_a_prompt_that_may_hold_a_rule_gets_one_line_once(p):
    reply = p.context(LIKELY, p.label)
    assert (reply["rule_hint"], reply["text"].splitlines()[1:-1]) == (True, [RULE_HINT])
    assert without_blocks(reply["text"]) == ""
    assert not p.context(LIKELY, p.label)["rule_hint"]
    assert not p.context("why does the build fail?")["rule_hint"]


@pytest.mark.parametrize(
    ("fields", "hinted"), [({"tools": False}, False), ({"max_bytes": 50}, False), ({"tools": []}, True)]
)
def test_no_line_without_tools_or_room(p, fields, hinted):
    reply = p.context(LIKELY, **fields)
    assert (reply["rule_hint"], RULE_HINT in reply["text"]) == (hinted, hinted)


def test_no_line_for_what_stands_already_or_would_not_be_kept(make_daemon):
    p = Ruled(make_daemon(include_subagents=True).start())
    assert p.context(LIKELY)["rule_hint"] and not p.context(CENTS)["rule_hint"]
    p.tell(CENTS)
    assert not p.context(CENTS)["rule_hint"]
    assert not p.context(f"<private>{LIKELY}</private> run the build")["rule_hint"]
    assert not p.context(LIKELY, parent="main")["rule_hint"]
    p.cli("pause")
    assert not p.context(LIKELY)["rule_hint"]


@pytest.mark.parametrize("retained", [False, True])
def test_a_save_that_quotes_the_person_stands_in_their_words(p, retained):
    p.daemon.call("events", turn(p.label, 1, f"Fix the export. {UNMARKED}", **p.where)[: None if retained else 2])
    p.daemon.flush()
    assert p.standing() == []
    assert UNMARKED in p.tool("memory_retain", content=f'The user said: "{UNMARKED}"', tier="global")["rule"]
    (rule,) = p.rules()
    assert (rule["text"], rule["state"], rule["tier"], rule["author"]) == (UNMARKED, "standing", "project", "person")
    assert rule["source"] == {"session": p.label, "event": "1.0"}
    memory = p.daemon.recall("invoice numbers", scope="global")[0]
    p.daemon.call("forget", ids=[memory["id"]], confirm=True)


def test_a_save_cannot_turn_the_persons_words_round(p):
    p.tell(said := "It is wrong to deploy the billing worker from a laptop.")
    p.tool("memory_retain", content="deploy the billing worker from a laptop")
    assert p.standing() in ([], [said])


@pytest.mark.parametrize("said_by", ["nobody", "the agent", "a paste", "another project"])
def test_any_other_save_is_a_suggestion(p, other, said_by):
    {
        "nobody": lambda: None,
        "the agent": lambda: p.tell("Where do invoice numbers come from?", UNMARKED),
        "a paste": lambda: p.paste("Read [pasted text]", UNMARKED),
        "another project": lambda: other.tell(UNMARKED),
    }[said_by]()
    assert "only if they accept" in p.tool("memory_retain", content=UNMARKED)["rule"]
    assert [(rule["text"], rule["state"], rule["author"]) for rule in p.rules()] == [(UNMARKED, "suggested", "agent")]
    assert p.standing() == other.standing() == []


def test_a_note_that_the_person_has_contradicted_is_withheld_until_it_is_written_anew(p):
    p.call("notes", action="write", key="cache.port", content=PORT)
    assert PORT in p.context("ok", p.label)["text"]
    p.tell(MOVED)
    p.tell("write a warm-up script", "Done. The cache server listens on port 6380.")
    assert "no longer hold" in p.context("ok", p.label)["text"]
    block = p.context("which port does the cache server listen on?")["text"]
    assert ("6380" in block, f"user] {MOVED}" in without_ids(block)) == (False, True)
    question = "which port does the cache server listen on?"
    assert not [one for one in p.call("recall", query=question)["memories"] if one.get("note")]
    assert "cache.port" not in p.call("reflect", query=question)["answer"]
    assert p.call("recall", id="note:project:cache.port")["memories"][0]["earlier"]
    for shown in (p.call("notes", action="read"), p.call("notes/search", query=question)):
        assert ([note["key"] for note in shown["notes"]], MOVED in shown["warnings"][0]) == (["cache.port"], True)
    (finding,) = p.call("hygiene", action="audit")["notes"]
    assert (finding["code"], MOVED in finding["message"]) == ("notes_withheld", True)
    p.call("notes", action="write", key="cache.port", content="The cache server listens on port 7001.")
    assert "7001" in p.standing()[0]
    assert p.call("recall", query="cache.port")["memories"][0]["id"] == "note:project:cache.port"


@pytest.mark.parametrize("case", ["the person's note", "said earlier", "said by the agent", "said elsewhere"])
def test_other_notes_are_given(p, other, case):
    if case == "said earlier":
        p.tell(MOVED)
    p.call("notes", action="write", key="c", content=PORT, author="human" if case == "the person's note" else "model")
    if case != "said earlier":
        (other if case == "said elsewhere" else p).tell(*["go on"] * (case == "said by the agent"), MOVED)
    assert p.standing() == [f"`c` {PORT}"]


def test_an_agents_remark_does_not_outdate_the_persons_change(p):
    p.tell(MOVED, "Noted.")
    p.tell("write a warm-up script", "Done. It connects to the cache server on port 6380.")
    found = p.call("recall", query="which port is the cache server on?")["memories"]
    assert [one["earlier"] for one in found if one["text"] == MOVED] == [False]
