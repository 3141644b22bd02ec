"""Adding, accepting, editing, dismissing and moving."""

import pytest

from recalld.memory.block import PREAMBLE
from tests.integration.rules.conftest import Ruled
from tests.integration.rules.wordings import CENTS, JEST, LIKELY, VITEST
from tests.support.llm import MockLlm


def notes(p):
    return [(note["text"], note["tier"], note["author"]) for note in p.call("notes", action="read")["notes"]]


def test_accepting_writes_a_note_and_keeps_the_id_and_the_source(p):
    p.tell(LIKELY)
    (before,) = p.rules("suggested")
    (after,) = p.decide("accept", LIKELY)["rules"]
    assert (after["id"], after["source"], after["state"]) == (before["id"], before["source"], "standing")
    assert notes(p) == [(LIKELY, "project", "human")]
    assert LIKELY in p.context()["text"]
    assert PREAMBLE not in p.context()["text"]
    assert p.observations() == [LIKELY]
    p.tell(LIKELY)
    assert len(p.rules()) == 1


@pytest.mark.parametrize("said", [LIKELY, CENTS])
def test_an_edit_takes_the_place_of_what_was_heard(p, said):
    p.tell(said)
    p.decide("accept", said, text="Be brief.")
    p.decide("accept", "Be brief.", text="Be very brief.")
    assert [rule["text"] for rule in p.rules()] == ["Be very brief."]
    assert [line.partition("` ")[2] for line in p.standing()] == ["Be very brief."]


@pytest.mark.parametrize("said", [LIKELY, CENTS])
def test_a_dismissed_one_never_returns(alone, said):
    alone.tell(said)
    alone.decide("dismiss", said)
    alone.tell(said.lower())
    alone.tool("memory_retain", content=said)
    alone.daemon.sql("DELETE FROM counters WHERE name = 'marks.hearing'")
    alone.daemon.restart().flush()
    assert [rule["state"] for rule in alone.rules()] == ["dismissed"]
    assert alone.standing() == alone.observations() == []
    alone.decide("accept", said)
    assert [rule["state"] for rule in alone.rules()] == ["standing"]


def test_an_added_rule_is_masked_is_added_once_and_falls_like_any_other(p):
    for _ in range(2):
        p.call("rules", action="add", text=JEST)
    p.call("rules", action="add", text="Log in with password=hunter2hunter2 always.")
    assert p.texts("standing").count(JEST) == 1
    assert p.daemon.files_holding("hunter2hunter2") == []
    assert JEST in p.observations()
    p.tell(VITEST)
    assert JEST in p.texts("dismissed")
    assert JEST not in p.context()["text"]


def test_dismissing_a_note_forgets_it_and_its_history_keeps_it(p):
    p.call("rules", action="add", text=CENTS)
    p.call("notes", action="write", key="queue", content="The queue is Redis.")
    p.decide("dismiss", CENTS)
    p.decide("dismiss", "Redis")
    assert notes(p) == p.standing() == p.observations() == []
    assert len(p.call("notes/history")["versions"]) == 2


@pytest.mark.parametrize("kind", ["heard", "added", "note"])
def test_a_move_goes_both_ways_and_can_end_in_another_project(alone, kind):
    other = Ruled(alone.daemon)
    {
        "heard": lambda: alone.tell(CENTS),
        "added": lambda: alone.call("rules", action="add", text=CENTS),
        "note": lambda: alone.call("notes", action="write", key="money", content=CENTS, author="human"),
    }[kind]()
    for mover, here, there in [(alone, 1, 1), (alone, 1, 0), (alone, 1, 1), (other, 0, 1)]:
        mover.decide("move", CENTS)
        assert [one.context()["text"].count(CENTS) for one in (alone, other)] == [here, there]


def test_a_suggestion_can_be_accepted_for_every_project(alone):
    alone.tell(LIKELY)
    alone.decide("accept", LIKELY, tier="global")
    assert [(rule["text"], rule["tier"]) for rule in Ruled(alone.daemon).rules()] == [(LIKELY, "global")]


def test_bad_requests_name_their_cause_and_change_nothing(p, other):
    p.tell(CENTS)
    (rule,) = p.rules()

    def refusal(who, **fields):
        return p.daemon.refusal("rules", who.where | fields)[1]

    assert refusal(other, action="dismiss", id=rule["id"]) == "not_found"
    assert refusal(p, action="accept") == "id_required"
    assert refusal(p, action="add", text="  ") == refusal(p, action="accept", id=rule["id"], text="") == "text_required"
    assert refusal(p, action="add", text="x" * 3000) == "too_large"
    assert refusal(p, action="move", id=rule["id"], tier="project") == "unchanged"
    assert p.daemon.refusal("rules", action="add", text=CENTS)[1] == "project_required"
    assert p.rules() == [rule]
    assert not [tool for tool in p.daemon.client.call("tools")["tools"] if "rule" in tool["name"]]


def test_a_read_only_project_lists_and_decides_nothing(make_daemon):
    daemon = make_daemon(write_enabled=False).start()
    assert daemon.call("rules", action="list", project="p")["rules"] == []
    assert daemon.refusal("rules", action="add", project="p", text=CENTS)[1] == "write_disabled"


def test_the_llm_orders_suggestions_once_and_makes_none_stand(make_daemon):
    with MockLlm() as llm:
        p = Ruled(make_daemon(**llm.settings).start())
        p.tell(LIKELY)
        p.tell("please don't add co-author lines to commits")
        before = p.texts("suggested")
        llm.answer = "I cannot tell."
        p.observations()
        assert p.texts("suggested") == before
        llm.reset()
        llm.answer = "[2]"
        p.observations()
        p.observations()
        assert (p.texts("suggested"), p.standing(), len(llm.calls)) == (before[::-1], [], 1)


def test_a_rule_that_is_moved_to_another_project_belongs_to_that_one_alone(alone):
    other = Ruled(alone.daemon)
    for _ in range(2):
        alone.tell("In every repo, always lint with biome.")
    other.decide("move", "biome")
    other.decide("accept", "biome", text="Lint with biome and the falcon settings.")
    assert "falcon" not in str(alone.rules())
    assert Ruled(alone.daemon).rules() == []
    other.decide("dismiss", "falcon")
    other.decide("accept", "falcon")
    assert other.texts("standing") == ["Lint with biome and the falcon settings."]
