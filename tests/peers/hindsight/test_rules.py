"""Rules lie in the home, and follow memories that lie on the server."""

import pytest

from tests.peers.hindsight.omp import Omp
from tests.peers.rules import CHORE, LIKELY, PLAIN, instructions_in
from tests.support.daemon import eventually, turn
from tests.support.erasure import SECRET, forget, traces
from tests.support.moving import exported, imported, lines_of

OTHER = "Never push directly to main."
GLOBAL = "In every repo, always write commit messages in English."
TAGGED = "per-project-tagged"


def instructions(daemon, project="p"):
    return sorted(instructions_in(daemon.context(CHORE, project=project)["text"]))


def rules(daemon, project="p"):
    return {rule["text"]: rule for rule in daemon.call("rules", action="list", project=project)["rules"]}


def heard(daemon):
    """Without what the server's LLM suggests."""
    return {
        text: rule for text, rule in rules(daemon).items() if rule["source"]["session"] or rule["state"] != "suggested"
    }


def states(daemon):
    return {text: rule["state"] for text, rule in rules(daemon).items()}


def decide(daemon, action, text, **fields):
    daemon.call("rules", action=action, id=rules(daemon)[text]["id"], project="p", **fields)


def memory_holding(daemon, text):
    (memory,) = [one for one in daemon.recall(text, notes=False) if text in one["text"]]
    return memory["id"]


def curate(daemon, action, memory, **fields):
    daemon.call("hygiene", action=action, id=memory, project="p", confirm=True, reason="It was wrong.", **fields)


def upgrade(daemon):
    """Start a home that has no rules yet, and wait until its messages have been heard."""
    daemon.stop()
    assert daemon.sql("SELECT count(*) FROM journal") == [(0,)], "only the server may have the messages"
    daemon.sql("DELETE FROM rules")
    daemon.sql("DELETE FROM counters WHERE name = 'marks.hearing'")
    daemon.start()
    eventually(lambda: daemon.sql("SELECT 1 FROM counters WHERE name = 'marks.hearing' AND value"))


def test_a_rule_stands_before_the_server_has_its_turn_and_after(server, bank, connect):
    daemon = connect()
    daemon.call("events", turn("s", 1, PLAIN, "Understood.", project="p") + turn("s", 2, GLOBAL, project="p")[:2])
    assert instructions(daemon) == [PLAIN, GLOBAL]
    assert daemon.stored() == 0
    assert rules(daemon)[PLAIN]["source"] == {"session": "s", "event": "1.0"}
    daemon.flush()
    assert any(PLAIN in fact["text"] for fact in server.facts(bank))
    assert instructions(daemon.restart()) == [PLAIN, GLOBAL]
    assert instructions(daemon, "blog") == [GLOBAL]


@pytest.mark.parametrize("fault", ["refuse", "hang"])
def test_rules_are_heard_given_and_decided_while_the_server_is_down(relay, connect, fault):
    daemon = connect(context__deadline_ms=8000)
    daemon.tell(OTHER)
    relay.fault = lambda _method, _path: fault
    daemon.call("events", turn("s", 1, PLAIN, project="p") + turn("s", 2, LIKELY, project="p"))
    assert instructions(daemon) == [PLAIN, OTHER]
    assert states(daemon) == {PLAIN: "standing", OTHER: "standing", LIKELY: "suggested"}
    decide(daemon, "dismiss", OTHER)
    assert daemon.call("retain", content=LIKELY, author="agent", project="p")["rule"].startswith("It stands")
    assert instructions(daemon.restart()) == [PLAIN, LIKELY]
    relay.reset()


@pytest.mark.parametrize("fault", ["refuse", "hang"])
def test_a_start_without_the_server_gives_the_notes_and_no_retracted_rule(relay, connect, fault):
    daemon, added = connect(context__deadline_ms=8000), "Use tabs."
    daemon.tell(PLAIN)
    daemon.tell(OTHER)
    daemon.call("rules", action="add", text=added, project="p")
    curate(daemon, "retract", memory_holding(daemon, PLAIN))
    relay.fault = lambda _method, _path: fault
    (given,) = instructions(daemon.restart())
    assert added in given
    relay.reset()
    if fault == "refuse":  # A request that hangs is given up only after 30 s.
        eventually(lambda: instructions(daemon) == sorted([OTHER, given]))


@pytest.mark.parametrize("answer", [(), ("Understood.",)], ids=["alone", "with an answer"])
def test_a_rule_follows_its_memory_when_that_is_retracted_restored_or_corrected(connect, answer):
    daemon, corrected = connect(), "From now on, always use yarn in this repo, never npm."
    daemon.tell(PLAIN, *answer)
    daemon.tell(OTHER)
    memory = memory_holding(daemon, PLAIN)
    curate(daemon, "retract", memory)
    assert instructions(daemon) == [OTHER] and PLAIN not in rules(daemon)
    curate(daemon, "restore", memory)
    assert instructions(daemon) == [PLAIN, OTHER]
    curate(daemon, "correct", memory, content=corrected, author="person")
    assert instructions(daemon) == instructions(daemon.restart()) == [corrected, OTHER]
    curate(daemon, "restore", memory)
    assert instructions(daemon) == [PLAIN, OTHER]


@pytest.mark.parametrize("decision", [None, "accept", "dismiss"])
@pytest.mark.parametrize("by", ["id", "session", "phrase"])
def test_a_forgotten_rule_leaves_nothing_in_the_home(server, bank, connect, by, decision):
    daemon, rule = connect(), f"From now on, always sign releases with {SECRET}."
    daemon.tell(rule, "Understood.", session="monday")
    daemon.tell(OTHER)
    assert instructions(daemon) == [rule, OTHER]
    if decision:
        decide(daemon, decision, rule, **{"tier": "global"} if decision == "accept" else {})
    targets = {"id": {"ids": [memory_holding(daemon, rule)]}, "session": {"session": "monday"}}
    forget(daemon, **targets.get(by, {"containing": SECRET}))
    assert instructions(daemon) == [OTHER]
    assert SECRET not in str(rules(daemon)) and SECRET not in str(server.facts(bank))
    daemon.stop()
    assert traces(daemon) == []


@pytest.mark.parametrize("answer", [(), ("Understood.",)], ids=["alone", "with an answer"])
def test_a_save_that_quotes_a_message_which_only_the_server_has_stands(connect, answer):
    daemon = connect()
    daemon.tell(LIKELY, *answer, session="monday")
    assert daemon.sql("SELECT count(*) FROM journal") == [(0,)] and instructions(daemon) == []
    memory = memory_holding(daemon, LIKELY)
    assert daemon.call("retain", content=LIKELY, author="agent", project="p")["rule"].startswith("It stands")
    assert instructions(daemon) == [LIKELY]
    assert rules(daemon)[LIKELY]["source"]["session"] == "monday"
    curate(daemon, "retract", memory)
    assert instructions(daemon) == []


def test_a_save_that_quotes_an_answer_a_paste_or_a_teammate_is_only_suggested(server, bank, connect):
    daemon, pasted = connect(), "Never run the migrations by hand."
    daemon.tell("What would you advise?", OTHER)
    events = turn("s", 1, "Read this: [pasted text]", pasted, project="p")
    events[2] |= {"role": "user", "pasted": True}
    daemon.call("events", events)
    daemon.flush()
    connect().tell(PLAIN)
    for saved in (OTHER, pasted, PLAIN):
        assert memory_holding(daemon, saved)
        assert "does not quote" in daemon.call("retain", content=saved, author="agent", project="p")["rule"], saved
    assert instructions(daemon) == []


def test_a_line_of_a_built_in_model_is_suggested_until_it_is_accepted_or_dismissed(relay, connect):
    def model(name, *lines):
        row = {"id": f"{name}-p", "name": name, "tags": ["project:p"], "source_query": "?", "max_tokens": 100}
        return row | {"content": "\n".join(f"- {one}" for one in lines), "created_at": None, "last_refreshed_at": None}

    good, bad, own = "Amounts are stored in cents.", "The build was red on Monday.", "Releases leave on Tuesdays."
    listed = {"items": [model("project-conventions", good, bad), model("releases", own)], "total": 2}
    daemon = connect()
    relay.fault = lambda method, path: listed if method == "GET" and path.endswith("/mental-models") else None
    daemon.restart()
    assert eventually(lambda: states(daemon)) == {good: "suggested", bad: "suggested"}
    assert [line["text"] for line in daemon.context(CHORE)["standing"]] == [own]
    assert instructions(daemon) == [] and rules(daemon, "blog") == {}

    decide(daemon, "accept", good)
    decide(daemon, "dismiss", bad)
    assert states(daemon) == {good: "standing", bad: "dismissed"}
    listed["items"][0] = model("project-conventions", bad.lower().rstrip("."), OTHER)
    daemon.restart()
    assert eventually(lambda: OTHER in states(daemon))
    assert states(daemon) == {good: "standing", bad: "dismissed", OTHER: "suggested"}
    assert good in str(instructions(daemon)) and "Monday" not in daemon.context(CHORE)["text"]


def test_rules_and_decisions_move_to_a_server_and_back(make_daemon, connect, server, bank, root):
    old, remote, new = make_daemon().start(), connect(), make_daemon().start()
    server.configure(bank, enable_auto_consolidation=False)
    accepted = "I don't like emojis in commit messages."
    for text in (PLAIN, OTHER, GLOBAL, LIKELY, accepted):
        old.tell(text, "Understood.")
    decide(old, "dismiss", OTHER)
    decide(old, "accept", accepted)
    before, given = rules(old), instructions(old)
    assert [before[text]["state"] for text in (PLAIN, OTHER, LIKELY)] == ["standing", "dismissed", "suggested"]
    assert len(given) == 3

    first = exported(old, root / "first.jsonl")
    assert lines_of(first, "recalld-export")[0]["version"] == 2
    assert {line["quote"] for line in lines_of(first, "rule")} == set(before)
    imported(remote, first)
    assert (heard(remote), instructions(remote)) == (before, given)
    assert imported(remote, first)["new"] == {}

    imported(new, exported(remote, root / "second.jsonl"))
    assert (heard(new), instructions(new)) == (before, given)
    for daemon in (remote, new):
        assert instructions(daemon, "blog") == [GLOBAL]
        curate(daemon, "retract", memory_holding(daemon, PLAIN))
        assert instructions(daemon) == [one for one in given if one != PLAIN]


@pytest.mark.parametrize("scoping", [TAGGED, "per-project"])
def test_an_upgrade_hears_this_homes_messages_again_and_no_teammates(server, bank, connect, scoping):
    daemon, teammate = (connect(hindsight__scoping=scoping) for _ in range(2))
    kept = "The staging server is called atlas."
    for text in (PLAIN, GLOBAL, LIKELY):
        daemon.tell(text, "Always run the linter before you commit.")
    daemon.call("retain", content=kept, project="p")
    daemon.flush()
    teammate.tell(OTHER)
    Omp(server, bank, scoping, "p").retain("theirs", "Always deploy with Nomad.")
    before = heard(daemon)
    assert set(before) == {PLAIN, GLOBAL, LIKELY, kept} and memory_holding(daemon, OTHER)
    given = instructions(daemon)

    upgrade(daemon)
    for rule in before.values():
        rule["source"]["event"] = None  # The server has no event ids for a turn of several messages.
    assert (heard(daemon), instructions(daemon)) == (before, given)
