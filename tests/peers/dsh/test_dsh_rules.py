"""A rule's way from one session of real dsh to the model of the next."""

import json

import pytest

from recalld.memory.block import RULE_HINT
from tests.peers.rules import CHORE, LIKELY, PLAIN, instructions_in


def hinted(request):
    return RULE_HINT in json.dumps(request)


def test_the_model_is_not_asked_to_save_a_plain_rule(dsh, model):
    """dsh asks for the block before it announces the prompt, so the daemon has not heard the rule by then."""
    dsh.ask(PLAIN)
    assert PLAIN in json.dumps(model.requests[-1]) and not hinted(model.requests[-1])


def test_a_plain_rule_binds_the_next_session_of_its_project(dsh, model):
    dsh.ask(PLAIN)
    dsh.ask(CHORE)
    assert instructions_in(model.injected()) == [PLAIN]
    dsh.ask(CHORE, project="other")
    assert "pnpm in this repo" not in json.dumps(model.requests[-1])


def test_a_rule_binds_a_new_session_while_the_first_is_still_open(dsh, model):
    dsh.converse(PLAIN, "/new", CHORE)
    assert instructions_in(model.injected()) == [PLAIN]


def test_a_likely_rule_stands_once_the_model_has_saved_the_persons_words(dsh, model):
    model.script = [("memory_retain", {"content": LIKELY})]
    dsh.ask(LIKELY)
    assert hinted(model.requests[0])
    assert json.loads(model.tool_results()[0])["rule"].startswith("It stands in every later session of this project")
    dsh.ask(CHORE)
    assert instructions_in(model.injected()) == [LIKELY]


@pytest.mark.parametrize("cause", ["the option", "a name clash"])
def test_a_model_without_the_tool_is_not_asked_to_save_a_rule(dsh, daemon, model, cause):
    if cause == "the option":
        dsh.configure(tools=False)
    else:
        dsh.add_bystander(claim="memory_retain")
    daemon.tell(PLAIN, cwd=str(daemon.root / "atlas"))
    dsh.ask(LIKELY)
    assert instructions_in(model.injected()) == [PLAIN]
    assert not hinted(model.requests[-1])
    assert daemon.context(LIKELY, cwd=str(daemon.root / "atlas"))["rule_hint"]
