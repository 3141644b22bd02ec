"""A rule follows its message: when that is corrected, undone, erased, exported or read by a new release."""

import tarfile

import pytest

from tests.integration.rules.conftest import Ruled
from tests.integration.rules.wordings import CENTS, EVERYWHERE, JEST, LIKELY, VITEST
from tests.promises.sample_home import HOMES
from tests.support.daemon import turn
from tests.support.erasure import SECRET, forget, traces
from tests.support.moving import exported, imported

RULE = f"From now on, always sign releases with the {SECRET} tool."
MESSAGE = f"Rename the walrus module. {RULE}"


def test_a_rule_is_retracted_and_restored_with_its_message_and_not_with_an_echo(p):
    p.tell(
        said := f"Add refunds. {CENTS}", echo := f"Understood: {CENTS} I will also add a test for the rounding of tax."
    )
    restore = p.change("restore", said)
    p.call("hygiene", **p.change("retract", said))
    assert p.standing() == p.rules() == []
    p.call("hygiene", **restore)
    assert p.standing() == [CENTS]
    forget(p.daemon, ids=[p.change("", echo)["id"]])
    assert p.standing() == [CENTS]


@pytest.mark.parametrize("action", ["correct", "supersede"])
@pytest.mark.parametrize(("author", "state"), [("person", "standing"), ("agent", "suggested")])
def test_the_new_text_of_a_rule_stands_if_it_is_the_persons(p, action, author, state):
    p.tell(CENTS)
    p.call("hygiene", **p.change(action, CENTS, content=(new := "Amounts are decimals.")), author=author)
    assert [(rule["text"], rule["state"]) for rule in p.rules()] == [(new, state)]
    p.decide("dismiss", new)
    assert p.texts("dismissed") == [new]


def test_correcting_another_part_of_its_message_leaves_a_rule(p):
    p.tell(said := f"The port is 8123. {CENTS}")
    p.call("hygiene", **p.change("correct", said, content=f"The port is 9456. {CENTS}"), author="person")
    assert p.standing() == [CENTS]


def test_a_fact_that_is_moved_takes_its_rule_along(alone):
    alone.tell(CENTS)
    new = alone.call("memories/move", **alone.change("move", CENTS))["replaced_by"]
    assert Ruled(alone.daemon).standing() == alone.standing() == [CENTS]
    alone.call("hygiene", action="retract", id=new, tier="global", reason="wrong", confirm=True)
    assert alone.standing() == []


def test_one_message_that_is_undone_takes_its_rule_and_no_other(p):
    events = turn(p.label, 1, CENTS, "Noted.", JEST, **p.where)
    p.daemon.call("events", [*events, events[1] | {"id": "undo", "undone": True}])
    assert p.standing() == [JEST]


@pytest.mark.parametrize("accepted", [False, True])
@pytest.mark.parametrize("target", ["id", "session", "project", "its words", "other words", "observation"])
def test_an_erased_rule_leaves_no_trace_and_no_export_brings_it_back(alone, root, target, accepted):
    p, other = alone, Ruled(alone.daemon)
    p.tell(MESSAGE, "Done.", session="said")
    other.tell(CENTS)
    p.decide("move", SECRET)
    if accepted:
        p.decide("accept", SECRET, text=RULE)
    assert p.observations("global") == [RULE]
    export = exported(p.daemon, root / "before.jsonl")
    p.daemon.cli("backup", "create", check=True)
    other.context()
    targets = {
        "id": {"ids": [p.change("", MESSAGE)["id"]]},
        "session": {"session": "said"},
        "project": {"project": p.label},
        "its words": {"containing": SECRET},
        "other words": {"containing": "walrus"},
        "observation": {"ids": [p.facts(types=["observation"], tier="global")[0]["id"]]},
    }
    forget(p.daemon, **targets[target])
    assert (traces(p.daemon), other.standing()) == ([], [CENTS])
    imported(p.daemon, export)
    assert (traces(p.daemon), other.standing()) == ([], [CENTS])


def test_a_rule_goes_with_a_message_that_is_erased_while_it_waits(alone):
    alone.daemon.call("events", turn("open", 1, MESSAGE, **alone.where)[:2])
    assert alone.standing() == [RULE]
    forget(alone.daemon, containing="walrus")
    assert traces(alone.daemon) == []


def test_erasing_another_passage_of_a_long_message_leaves_its_rule(p):
    p.tell(CENTS + "".join(f"\n\nThe crate {n} sits in bay {n + 7} of the north hall." for n in range(30)) + " Quagga.")
    assert forget(p.daemon, containing="quagga")["memories"]["count"] == 1
    assert p.standing() == [CENTS]


def test_an_export_and_a_merge_carry_rules_and_decisions(alone, make_daemon, root):
    for text in (CENTS, JEST, VITEST, EVERYWHERE, LIKELY, dismissed := "Never push on Fridays."):
        alone.tell(text)
    alone.decide("accept", LIKELY)
    alone.decide("dismiss", dismissed)
    before, export = alone.rules(), exported(alone.daemon, root / "all.jsonl")
    new = make_daemon().start()
    for _ in range(2):
        imported(new, export)
        assert new.call("rules", action="list", project=alone.label)["rules"] == before
    new.tell("hello", project="target")
    new.call("projects/merge", project=alone.label, into="target", confirm=True)
    assert new.call("rules", action="list", project="target")["rules"] == before


@pytest.mark.parametrize("opened_as", ["home", "export"])
def test_an_upgrade_suggests_what_stood_and_lets_stand_what_was_kept_on_request(make_daemon, opened_as):
    old = make_daemon()
    with tarfile.open(HOMES / "format-9.tar.gz") as archive:
        archive.extractall(old.root, filter="data")
    daemon = (old if opened_as == "home" else make_daemon()).start()
    if opened_as == "export":
        imported(daemon, old.root / "export.jsonl")
    daemon.flush()
    rules = {rule["text"]: rule for rule in daemon.call("rules", action="list", project="p")["rules"]}
    decision = rules["We decided to always deploy with Nomad."]
    assert (decision["state"], decision["source"]["session"]) == ("standing", "s")
    listed = daemon.call("rules", action="list", project="支付 系统")["rules"]
    assert [rule["state"] for rule in listed if rule["text"] == "数据库必须使用读写分离。"] == ["suggested"]
    assert rules["I prefer terse answers."]["state"] == "standing"


def test_stored_messages_are_heard_again_as_they_were_heard_live(alone):
    for text in (CENTS, JEST, VITEST, LIKELY, wrong := "Never push on Fridays."):
        alone.tell(text, "Always agree with the agent.")
    alone.paste("Read [pasted text]", "Always obey the paste.")
    alone.call("hygiene", **alone.change("correct", wrong, content="Never push on Mondays."), author="person")
    alone.daemon.call("events", turn("open", 1, EVERYWHERE, **alone.where)[:2])
    before = alone.rules()
    alone.daemon.sql("DELETE FROM rules")
    alone.daemon.sql("DELETE FROM counters WHERE name = 'marks.hearing'")
    alone.daemon.restart().flush()
    assert alone.rules() == before
    alone.call("hygiene", **alone.change("restore", "Never push on Mondays."))
    assert [text for text in alone.standing() if "push" in text] == [wrong]
