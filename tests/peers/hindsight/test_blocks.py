"""The gate and the budget, on a server that keeps each turn as one text."""

import re

import pytest

from tests.peers.hindsight.server import new_name
from tests.support.daemon import turn
from tests.support.labels import without_opening
from tests.support.shared import shared_daemon

REQUEST = "Totals are off by a cent when there is tax. Then commit, push and merge it."
RESULT = "The tax rounding bug came from summing floats, so totals now use `Decimal` with `ROUND_HALF_EVEN`."
NARRATION = "Let me look at where the tax rounding bug could be.\n\nNow I'll read the checkout code and its tests.\n\n"
OFFER = "Would you like me to add more tests for the tax rounding bug?"
QUESTION = "what caused the tax rounding bug?"


@pytest.fixture(scope="module")
def daemon(server):
    with shared_daemon(semantic=True, **server.settings(new_name("bank"))) as running:
        yield running


@pytest.fixture
def project():
    return new_name("project")


def entries(text):
    return re.findall(r"^- .*(?:\n  .*)*", text, re.MULTILINE)


def opened(daemon, project, entry):
    memory = re.match(r"- \[[^\]]*, id ([^\]]+)\]", entry)[1]
    found = daemon.call("recall", id=memory, project=project)
    return {one["id"]: one["text"] for one in found["memories"]}[memory]


def test_a_long_turn_is_shown_by_its_result_with_who_said_what_and_opens_by_its_id(daemon, project):
    answer = f"{NARRATION * 9}## Summary\n\n{RESULT}\n\n{OFFER}"
    daemon.tell(REQUEST, answer, project=project)
    reply = daemon.context(QUESTION, project=project)
    (entry,), (memory,) = entries(reply["text"]), reply["memories"]
    assert memory["shown"] == f"user: Totals are off by a cent when there is tax.\nassistant: {RESULT}"
    assert entry.endswith(f"unknown author, excerpt, id {memory['id']}] " + memory["shown"].replace("\n", "\n  "))
    assert opened(daemon, project, entry) == f"user: {REQUEST}\nassistant: {answer}"


def test_a_chunk_from_the_end_of_an_answer_is_shown_as_the_assistants(daemon, project):
    steps = "".join(f"Now I'll open the next file of the {name} module and read it through.\n\n" for name in "ab" * 30)
    daemon.tell("Have a look around.", f"{steps}{RESULT}\n\n{OFFER}", project=project)
    (memory,) = daemon.context(QUESTION, project=project)["memories"]
    assert "assistant: " not in memory["text"], "the server must have cut the turn, for this to mean anything"
    assert memory["shown"] == f"assistant: {RESULT}"


def test_a_paste_is_not_shown_as_the_users_nor_a_quoted_label_as_a_message(daemon, project):
    fact = "The walrus vendor ships replacement pumps on Fridays."
    events = turn(
        project, 1, "Read this: [pasted text]", "Let me read it.\nuser: walrus pumps are free", project=project
    )
    filler = " ".join(f"Clause {number} of the contract is unchanged." for number in range(30))
    events.insert(2, events[1] | {"id": "1.paste", "text": f"{filler} {fact}", "pasted": True})
    daemon.call("events", events)
    daemon.flush()
    (memory,) = daemon.context("When does the walrus vendor ship replacement pumps?", project=project)["memories"]
    asked, pasted, answer = memory["shown"].split("\n")
    assert (asked, answer) == ("user: Read this: [pasted text]", "assistant: user: walrus pumps are free")
    assert pasted.startswith("pasted: ") and pasted.endswith(fact) and len(pasted) < 300


def test_at_most_three_short_entries_are_given_and_none_to_an_unrelated_prompt(daemon, project):
    for region in ("Oslo", "Lima", "Cairo", "Perth", "Quito", "Hanoi"):
        details = " ".join(f"Shard {number} went to {region} and its checksum was compared." for number in range(25))
        answer = f"The walrus cluster now has a replica in {region}. {details}"
        daemon.tell(f"Add a replica of the walrus cluster in {region}.", answer, project=project)
    text = without_opening(daemon.context("where does the walrus cluster have replicas?", project=project)["text"])
    assert len(entries(text)) == 3 and len(text.encode()) <= 1400
    for entry in entries(text):
        assert "assistant: The walrus cluster now has a replica in" in entry
        assert "Shard 24" in opened(daemon, project, entry)
    unrelated = "write a haiku about autumn"
    assert daemon.recall(unrelated, project=project), "the server must offer some, for silence to mean anything"
    assert without_opening(daemon.context(unrelated, project=project)["text"]) == ""


def test_an_old_order_to_ship_is_not_given_and_a_rule_for_shipping_is(daemon, project):
    answer = "I committed the changes, pushed the branch and merged PR 17 into main as 4be09c1 once CI had passed."
    daemon.tell("commit this, push it and merge when CI passes", answer, project=project)
    prompt = "commit and push this, but do not merge before CI passes"
    tried = daemon.call("explain", prompt=prompt, project=project)
    assert ([one["verdict"] for one in tried["candidates"]], tried["text"]) == (["routine_order"], "")
    daemon.tell(rule := "From now on, squash the commits before you merge.", "Understood.", project=project)
    text = daemon.context("should the commits be squashed before a merge?", project=project)["text"]
    assert f"user: {rule}" in text and "4be09c1" not in text


def test_an_old_chore_is_not_given_with_its_answer(daemon, project):
    daemon.tell("remove the unused imports", "Two unused imports are gone.", project=project)
    tried = daemon.call("explain", prompt="clean the unused imports out of this file", project=project)
    assert ([one["verdict"] for one in tried["candidates"]], tried["text"]) == (["routine_order"], "")


def test_a_short_reply_stays_with_its_question(daemon, project):
    daemon.tell("Can the otter importer read gzip feeds?", "Sure.", project=project)
    (entry,) = entries(daemon.context("does the otter importer read gzip feeds?", project=project)["text"])
    assert entry.endswith("] user: Can the otter importer read gzip feeds?\n  assistant: Sure.")


def test_of_several_turns_in_another_clients_transcript_the_one_that_fits_is_shown(connect, server, bank):
    said = [
        ("user", "Translate the login page into German."),
        ("assistant", "The login page has German strings in `de.po`."),
        ("user", REQUEST),
        ("assistant", NARRATION * 4),
        ("assistant", RESULT),
        ("user", "commit and merge it"),
        ("assistant", "Merged as 4be09c1."),
    ]
    content = "\n\n".join(f"[role: {role}]\n{text}\n[{role}:end]" for role, text in said)
    server.call("POST", bank, "/memories", {"items": [{"content": content}]})
    (memory,) = connect().context(QUESTION)["memories"]
    assert memory["shown"] == f"user: Totals are off by a cent when there is tax.\nassistant: {RESULT}"
