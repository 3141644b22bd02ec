"""Every turn reaches the server, once, whatever happens on the way."""

import json
import re
import subprocess
import time
from collections import Counter

import pytest
from aiohttp import web

from tests.peers.hindsight.server import KEY
from tests.support.daemon import eventually, turn


def is_retain(method, path):
    return method == "POST" and path.endswith("/memories")


def sent(relay):
    return [json.loads(body) for method, path, body in relay.requests if is_retain(method, path)]


def test_a_turn_is_one_document_and_a_late_message_gets_its_own(server, relay, bank, connect):
    daemon = connect(hindsight__tags='["team:web"]', hindsight__retain_context="pairing")
    common = {"project": "随便 问问", "time": "2026-03-01T23:30:00-05:00"}
    daemon.call("events", turn("s", 1, "Which port?", "It is 8443.", **common))
    daemon.flush()
    late = {"type": "message", "session": "s", "harness": "test", "turn": 1, "role": "assistant", "text": "And 9443."}
    daemon.call("events", late | common)
    daemon.flush()

    first, second = sent(relay)
    (item,) = first["items"]
    assert first["async"] and first["operation_id"] != second["operation_id"]
    assert (item["timestamp"], item["metadata"]["session_id"]) == (common["time"], "s")
    assert (item["tags"], item["context"]) == (["project:随便 问问", "team:web"], "pairing")
    assert second["items"][0]["document_id"] != item["document_id"] and "8443" not in json.dumps(second)
    assert len(server.facts(bank)) == 2
    found = daemon.recall("Which port?", project="随便 问问")[0]
    assert (found["text"], found["time"]) == ("user: Which port?\nassistant: It is 8443.", common["time"])

    daemon.call("retain", content="I like tabs.", tier="global")
    daemon.flush()
    assert sent(relay)[-1]["items"][0]["tags"] == []


@pytest.mark.timeout(1200)
def test_a_thousand_turns_across_an_outage_arrive_exactly_once(server, bank, connect):
    server.configure(bank, enable_auto_consolidation=False)
    daemon = connect()

    def publish(numbers):
        for n in numbers:
            daemon.call("events", turn(f"s{n % 7}", n, f"Ticket T{n}x?", "Closed.", project=f"项目{n % 7 % 2}"))

    publish(range(400))
    eventually(lambda: time.sleep(0.5) or daemon.stored() > 0, 200)
    server.kill()
    try:
        assert daemon.stored() < 800, "the server must stop with work in hand"
        publish(range(400, 700))
        eventually(lambda: "hindsight_unreachable" in daemon.findings())
        assert not daemon.status()["healthy"]
        daemon.restart()
        publish(range(700, 900))
    finally:
        server.start()
    publish(range(900, 1000))
    eventually(lambda: time.sleep(1) or daemon.status()["backlog"]["operations"] == 0, 800)
    daemon.flush()

    numbers = Counter(int(n) for fact in server.facts(bank) for n in re.findall(r"T(\d+)x", fact["text"]))
    assert numbers == Counter(range(1000))
    assert server.call("GET", bank, "/stats", refresh="true")["total_documents"] == 1000
    eventually(lambda: daemon.status()["stored"]["memories"] == 1000)  # A slow server leaves status an older count.
    status = daemon.status()
    assert (status["healthy"], status["stored"]) == (True, {"messages": 2000, "memories": 1000})


def test_a_write_whose_reply_is_lost_is_not_sent_again(server, relay, bank, connect):
    daemon = connect()
    relay.fault = lambda method, path: "lose reply" if is_retain(method, path) else None
    daemon.tell("The queue is called orders.")
    assert len(sent(relay)) == len(server.facts(bank)) == 1


def test_a_write_that_the_server_never_finishes_is_sent_again_and_stored_once(server, relay, bank, connect):
    daemon = connect(retain__every_n_turns=1, hindsight__llm_timeout_seconds=1, upkeep__stuck_minutes=0.05)
    relay.stall = "orders"
    daemon.call("events", turn("s", 1, "The queue is called orders.", project="p"))
    eventually(lambda: len(sent(relay)) >= 2)
    relay.stall = None  # Now the first attempt lands too, late.
    daemon.flush()
    server.settle(bank)
    assert [fact["document_id"] for fact in server.facts(bank)] == [sent(relay)[0]["items"][0]["document_id"]]


def test_an_overloaded_server_is_left_alone_for_as_long_as_it_asks(server, relay, bank, connect):
    times = []

    def busy_once(method, path):
        if is_retain(method, path):
            times.append(time.monotonic())
            return web.Response(status=503, headers={"Retry-After": "2"}) if len(times) == 1 else None
        return None

    relay.fault = busy_once
    connect().tell("The queue is called orders.")
    assert times[1] - times[0] >= 2 and len(server.facts(bank)) == 1


def test_a_wrong_key_shows_in_status_loses_nothing_and_is_never_shown(server, bank, connect):
    daemon = connect(hindsight__api_key="not-the-key", log_level="debug")
    daemon.call("events", turn("s", 1, "The queue is called orders.", project="p"))
    assert daemon.refusal("flush", timeout=1) == (503, "flush_timeout")
    assert daemon.refusal("recall", query="queue", project="p") == (503, "hindsight_unauthorized")
    assert "hindsight_unauthorized" in daemon.findings() and not daemon.status()["healthy"]
    assert "not-the-key" not in daemon.cli("status").stdout + daemon.cli("config").stdout

    daemon.env["RECALLD_HINDSIGHT__API_KEY"] = KEY
    daemon.restart().flush()
    assert len(server.facts(bank)) == 1 and daemon.status()["healthy"]
    assert daemon.files_holding("not-the-key") == daemon.files_holding(KEY) == []


def test_a_turn_that_the_server_fails_on_is_kept_and_holds_up_no_other(server, relay, bank, connect):
    daemon = connect(retain__every_n_turns=1)
    relay.poison = "hemlock"
    texts = ("The cache is Redis.", "The host is hemlock.", "The queue is orders.")
    daemon.call("events", [event for text in texts for event in turn(text, 1, text, project="p")])
    eventually(lambda: daemon.stored() == 2)
    assert any("embedder is broken" in finding["message"] for finding in daemon.status()["findings"])

    relay.poison = None
    daemon.flush()
    assert sorted(daemon.texts("cache host queue")) == list(texts)
    assert len(server.facts(bank)) == 3 and server.operations(bank, status="failed") == []


def test_a_clash_of_labels_holds_writes_until_the_folder_is_mapped(server, bank, connect, root):
    first, second = root / "work/api", root / "hobby/api"
    for folder in (first, second):
        subprocess.run(["git", "init", "-q", folder], check=True)
    daemon = connect(retain__every_n_turns=1)
    daemon.tell("The work API uses gRPC.", cwd=str(first))
    daemon.call("events", turn("held", 1, "The hobby API uses REST.", cwd=str(second)))
    daemon.call("events", turn("free", 1, "The work API has retries.", cwd=str(first)))
    eventually(lambda: daemon.stored() == 2)
    assert "label_clash" in daemon.findings() and not daemon.status()["healthy"]
    assert len(server.facts(bank)) == 2 and daemon.texts("API", cwd=str(second)) == []

    daemon.configure(f"labels:\n  {second}: hobby-api\n").restart().flush()
    assert [fact["tags"] for fact in server.facts(bank, q="REST")] == [["project:hobby-api"]]
    assert daemon.texts("API", cwd=str(second)) == ["The hobby API uses REST."]
    assert daemon.status()["healthy"]


def test_a_label_that_cannot_name_a_bank_still_gets_its_own(connect):
    daemon = connect(hindsight__scoping="per-project")
    labels = ("team/api", "team-api", "长" * 100, "长" * 101, "50% off?#")
    for number, label in enumerate(labels):
        daemon.tell(f"The number is {number}.", project=label)
    for number, label in enumerate(labels):
        assert daemon.texts("number", project=label) == [f"The number is {number}."]
