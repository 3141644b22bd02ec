"""A server that takes requests and never answers, in whole or in part."""

from tests.support.daemon import eventually, turn

QUESTION = "What is the staging server called?"


def recalls(relay):
    return sum(QUESTION.encode() in body for _method, _path, body in relay.requests)


def test_a_hanging_server_loses_nothing_holds_up_one_prompt_and_shows_in_status(server, relay, bank, connect):
    server.configure(bank, enable_auto_consolidation=False)  # The server would count an observation as a memory.
    daemon = connect(context__deadline_ms=2000, retain__every_n_turns=1)
    daemon.tell("The staging server is called atlas.")
    daemon.call("notes", {"action": "write", "key": "style", "content": "Use tabs.", "project": "p"})
    eventually(lambda: daemon.status()["stored"]["memories"] == 1)

    relay.fault = lambda _method, _path: "hang"
    for number in range(3):
        daemon.call("events", turn("s", number, f"Ticket T{number} is closed.", project="p"))
    for _ in range(4):
        block = daemon.context(QUESTION)
        assert block["memories"] == [] and "Use tabs." in block["text"]
    assert recalls(relay) == 1, "only the first prompt waited"
    assert daemon.refusal("flush", timeout=0.5) == (503, "flush_timeout")
    status = daemon.status()
    assert not status["healthy"] and "hindsight_fails_prompts" in daemon.findings()
    assert status["prompts"]["missed_deadline"] >= 1 and status["backlog"]["operations"] >= 1
    assert status["stored"] == {"messages": 1, "memories": 1}

    daemon.kill()  # With its write still unanswered.
    relay.reset()
    daemon.start().flush()
    assert len(server.facts(bank, q="Ticket")) == 3
    eventually(lambda: "atlas" in daemon.context(QUESTION)["text"] and daemon.status()["healthy"])


def test_recall_alone_hanging_or_failing_shows_in_status_until_it_is_mended(relay, connect):
    daemon = connect(context__deadline_ms=2000)
    daemon.tell("The staging server is called atlas.")
    for fault, cause in (("hang", "gave no answer"), (500, "An injected fault")):
        relay.fault = lambda _method, path, fault=fault: fault if path.endswith("/recall") else None
        assert daemon.context(QUESTION)["memories"] == []
        status = daemon.status()
        assert not status["healthy"] and any(cause in finding["message"] for finding in status["findings"])
        relay.reset()
        eventually(lambda: daemon.status()["healthy"])
        eventually(lambda: "atlas" in daemon.context(QUESTION)["text"])


def test_a_caller_with_little_time_does_not_count_against_the_server(relay, connect):
    daemon = connect()
    daemon.tell("The staging server is called atlas.")
    relay.fault = lambda _method, path: "hang" if path.endswith("/recall") else None
    assert daemon.context(QUESTION, deadline_ms=200)["memories"] == []
    assert daemon.status()["prompts"]["missed_deadline"]
    assert daemon.status()["healthy"]
