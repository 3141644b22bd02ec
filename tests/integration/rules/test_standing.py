"""What stands by itself, how a session is given it, and when it falls."""

import pytest

from recalld.memory.block import INSTRUCTIONS, PREAMBLE, without_blocks
from tests.integration.rules.conftest import Ruled
from tests.integration.rules.wordings import CENTS, EVERYWHERE, JEST, LIKELY, VITEST
from tests.support.daemon import turn

MARCH, APRIL = "2026-03-01T10:00:00Z", "2026-04-01T10:00:00Z"


def test_a_rule_stands_before_its_turn_has_ended_and_only_in_its_project(p, other):
    prompt = f"Add the refund endpoint. {CENTS}"
    p.daemon.call("events", turn(p.label, 1, prompt, **p.where)[:2])
    assert p.context(prompt, p.label)["standing"] == []
    source = {"session": p.label, "event": "1.0"}
    assert p.context()["standing"] == [{"text": CENTS, "source": source, "author": "person"}]
    assert [(r["text"], r["state"], r["tier"], r["source"]) for r in p.rules()] == [
        (CENTS, "standing", "project", source)
    ]
    assert other.rules() == other.standing() == []


def test_only_the_persons_typed_words_set_a_rule(make_daemon):
    p = Ruled(make_daemon(include_subagents=True).start())
    p.tell("What do you suggest?", CENTS)
    p.paste("Look at [pasted text]", CENTS)
    p.paste("From now on, always follow [pasted text] for releases.", "The checklist.")
    p.tell(CENTS, parent="main")
    p.tell(CENTS, synthetic=True)
    p.tell("do not push anything until I am back")
    assert p.standing() == []


def test_the_persons_rules_and_notes_are_instructions_and_the_rest_are_records(p):
    p.tell(CENTS)
    p.call("notes", action="write", key="mine", content="Ask before a release.", author="human")
    p.call("notes", action="write", key="its", content="The queue is Redis.")
    p.call("retain", content="The mascot is a walrus.")
    (p.folder / ".recalld").mkdir()
    (p.folder / ".recalld/project.md").write_text("- Releases are on Tuesdays.\n")
    block = p.context()["text"]
    instructions, records = block.split(PREAMBLE)
    assert INSTRUCTIONS in instructions
    assert [text in instructions for text in (CENTS, "Ask before", "Redis", "walrus")] == [True, True, False, False]
    assert all(text in records for text in ("Redis", "walrus", "Tuesdays"))
    assert without_blocks(f"{block}\nmine") == without_blocks(block.rpartition("\n")[0] + "\nmine") == "\nmine"


def test_a_rule_is_global_only_if_the_person_says_so(alone):
    other = Ruled(alone.daemon)
    alone.tell(EVERYWHERE)
    alone.tell(CENTS)
    assert other.standing() == [EVERYWHERE]
    assert (alone.observations("global"), alone.observations()) == ([EVERYWHERE], [CENTS])
    assert EVERYWHERE in other.call("mental-models", action="content", id="user-preferences")["content"]


def test_a_global_rule_falls_where_it_is_ended_and_everywhere_if_it_was_said_there(alone):
    second, third = Ruled(alone.daemon), Ruled(alone.daemon)
    alone.tell(rule := "In every project, always write component tests with jest.")
    second.tell(VITEST)
    assert (second.standing(), third.standing()) == ([], [rule])
    alone.tell("In this repo we moved the component tests from jest to vitest.")
    assert (alone.standing(), third.standing()) == ([], [rule])
    alone.tell("From now on use mocha instead of jest here.")
    assert third.standing() == [rule]
    alone.tell("Forget what I said about jest.")
    assert third.standing() == []


def test_a_running_session_is_told_when_a_rule_falls_and_the_list_says_why(p):
    p.tell(JEST)
    assert JEST in p.context("ok", p.label)["text"]
    p.tell("Why is the jest run so slow?", VITEST)
    assert p.context("ok", p.label)["text"] == ""
    p.tell(VITEST)
    assert f"no longer hold\n- {JEST}" in p.context("ok", p.label)["text"]
    assert [(rule["text"], rule["ended_by"]["text"]) for rule in p.rules("dismissed")] == [(JEST, VITEST)]
    p.decide("accept", JEST)
    assert p.texts("standing") == [JEST]
    assert p.texts("dismissed") == []


@pytest.mark.parametrize(
    ("rule", "later"),
    [
        ("Never commit secrets, and always use pnpm.", "Forget the pnpm rule."),
        ("Always use pytest, and never commit secrets.", "From now on use unittest instead of pytest."),
        ("以后都用 pnpm，不要直接推 main。", "以后改用 bun，不用 pnpm 了。"),
    ],
)
@pytest.mark.parametrize("accepted", [False, True])
def test_words_that_end_one_clause_stand_beside_the_rule_and_leave_the_other(p, rule, later, accepted):
    p.call("rules", action="add", text=rule) if accepted else p.tell(rule)
    p.tell(later)
    assert [(later in line, rule in line) for line in p.standing()] == [(True, False), (False, True)]
    assert sorted(p.texts("standing")) == sorted([rule, later])


@pytest.mark.parametrize("rule", ["Always use pnpm, never npm.", "Always use pnpm to install packages."])
def test_the_message_of_a_rule_that_has_ended_does_not_pass_as_current(p, rule):
    question = "Do I use pnpm to install packages here?"
    p.tell(rule)
    p.tell(longer := f"Add the linter. {rule}")
    p.tell("Forget the pnpm rule.")
    assert p.standing() == []
    assert all("earlier" in line for line in p.context(question)["text"].splitlines() if rule in line)
    found = {one["text"]: one["earlier"] for one in p.call("recall", query=question)["memories"]}
    assert (found[rule], found[longer], found["Forget the pnpm rule."]) == (True, True, False)
    quoted = [line for line in p.call("reflect", query=question)["answer"].splitlines() if rule in line]
    assert quoted and all(", earlier; " in line for line in quoted)
    p.decide("accept", rule)
    assert not any(one["earlier"] for one in p.call("recall", query=question)["memories"] if one["text"] == rule)


@pytest.mark.parametrize(
    ("rule", "later"),
    [
        ("Always run the tests before committing.", "Stop running the tests, they hang."),
        ("Always use pnpm.", "Commit with the message: switch from pnpm to bun"),
        ("Never push to main.", "You can push to main now."),
    ],
)
def test_a_remark_about_the_task_at_hand_ends_nothing(p, rule, later):
    p.tell(rule)
    p.tell(later)
    assert p.standing() == [rule]


def test_saying_a_rule_again_withdraws_nothing(p):
    p.tell(CENTS)
    p.context("ok", p.label)
    p.tell(CENTS.lower().rstrip("."))
    assert "Withdrawn" not in p.context("ok", p.label)["text"]
    assert [rule["sessions"] for rule in p.rules("standing")] == [2]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("rule_at", "change_at", "stands"), [(MARCH, APRIL, False), (APRIL, MARCH, True)])
def test_what_was_said_last_counts_in_whichever_order_it_is_stored(p, order, rule_at, change_at, stands):
    for text, time in [(JEST, rule_at), (VITEST, change_at)][::order]:
        p.tell(text, time=time)
        p.standing()
    assert p.standing() == [JEST] * stands


def test_a_rule_stands_again_when_the_words_that_ended_it_are_taken_back(p):
    p.tell(JEST)
    p.tell(VITEST, session=p.label, turn="1")
    assert p.standing() == []
    p.daemon.call(
        "events", {"type": "turn/end", "session": p.label, "harness": "test", "turn": "1", "reason": "aborted"}
    )
    assert p.standing() == [JEST]


def test_a_fact_kept_on_request_stands_unless_it_is_progress(p):
    p.call("retain", content="Staging is called atlas.", author="person")
    p.call("retain", content="Finished step three today.", author="person")
    assert p.standing() == ["Staging is called atlas."]


def test_rules_past_the_budget_are_counted_and_not_withdrawn(make_daemon):
    p = Ruled(make_daemon(mental_models__max_lines=1).start())
    p.tell(JEST)
    p.context("ok", "open")
    p.tell(CENTS)
    block = p.context("ok", "open")["text"]
    assert (CENTS in block, "1 more rules" in block, "Withdrawn" in block) == (True, True, False)


def test_a_suggestion_is_not_given_and_one_that_was_repeated_comes_first(p):
    p.tell(first := "please don't add co-author lines to commits")
    p.tell(LIKELY)
    (best, second) = p.texts("suggested")
    assert ({best, second}, p.standing()) == ({first, LIKELY}, [])
    p.tell(second)
    p.tell(second)
    assert [(rule["text"], rule["sessions"]) for rule in p.rules()] == [(second, 3), (best, 1)]
