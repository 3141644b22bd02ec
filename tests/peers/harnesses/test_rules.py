"""A rule's way from one session of a real harness to the model of the next."""

import json
import subprocess

import pytest

from recalld.memory.block import RULE_HINT
from tests.peers.harnesses.model import STALL
from tests.peers.harnesses.programs import ClaudeCode, Codex, Hermes
from tests.peers.rules import CHORE, LIKELY, PLAIN, instructions_in
from tests.support.daemon import eventually
from tests.support.patience import patient


@pytest.fixture
def daemon(make_daemon):
    return patient(make_daemon())


@pytest.fixture
def harness(request, daemon, model):
    program = request.param(daemon, model)
    return program.trust() if request.param is Codex else program


def instructions(harness, project="shop"):
    """Those that a new session's model is given."""
    harness.model.heard()
    harness.ask(CHORE, project)
    assert CHORE in str(harness.model.requests)
    return instructions_in(harness.model.requests)


@pytest.mark.parametrize("harness", [ClaudeCode, Codex, Hermes], indirect=True)
def test_a_plain_rule_needs_no_hint_and_binds_the_next_session_of_its_project(harness, model):
    harness.ask(PLAIN)
    heard = model.heard()
    assert PLAIN in heard and RULE_HINT not in heard
    assert instructions(harness) == [PLAIN]
    assert instructions(harness, "blog") == []


@pytest.mark.parametrize("harness", [ClaudeCode], indirect=True)
def test_a_rule_binds_a_new_session_while_its_own_turn_is_under_way(harness, model):
    model.script = [STALL]
    with harness.running(harness.command(PLAIN), stdin=subprocess.DEVNULL):
        eventually(lambda: not model.script)
        assert instructions(harness) == [PLAIN]


@pytest.mark.parametrize("harness", [ClaudeCode], indirect=True)
def test_a_likely_rule_stands_once_the_model_has_saved_the_persons_words(harness, model):
    model.call = ("memory_retain", {"content": LIKELY})
    harness.ask(LIKELY)
    assert RULE_HINT in json.dumps(next(request for request in model.requests if request.get("tools")))
    assert "It stands in every later session of this project" in model.heard()
    assert instructions(harness) == [LIKELY]


@pytest.mark.parametrize("harness", [ClaudeCode], indirect=True)
def test_what_the_model_saves_in_its_own_words_binds_no_one(harness, model):
    model.call = ("memory_retain", {"content": "Source files must stay free of remarks."})
    harness.ask(LIKELY)
    assert "It does not quote the user" in model.heard()
    assert instructions(harness) == []


@pytest.mark.parametrize("harness", [Hermes], indirect=True)
def test_hermes_is_not_asked_to_save_a_rule_and_the_person_is(harness, daemon, model):
    harness.ask(LIKELY)
    heard = model.heard()
    assert LIKELY in heard and RULE_HINT not in heard
    (rule,) = daemon.call("rules", action="list", cwd=str(harness.folder("shop")))["rules"]
    assert (rule["text"], rule["state"]) == (LIKELY, "suggested")
