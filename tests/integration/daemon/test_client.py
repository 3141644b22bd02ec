import json
import socket
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from recalld.client import Client, Refused, Unavailable, spool
from tests.support.daemon import eventually, turn


def bare(*texts, **common):
    """A turn with no ids, key or time, so that only its order holds it together."""
    return [event | {"id": None, "turn": None} for event in turn("s", 1, *texts, **{"project": "p"} | common)]


def test_importing_the_client_loads_nothing_heavy():
    code = "import sys; had = set(sys.modules); import recalld.client; print(*set(sys.modules) - had)"
    loaded = {
        name.partition(".")[0] for name in subprocess.check_output([sys.executable, "-c", code], text=True).split()
    }
    assert loaded - sys.stdlib_module_names == {"recalld"}
    assert not loaded & {"asyncio", "http", "logging"}


def test_with_the_daemon_down_context_is_empty_and_a_search_says_how_to_start_it(root):
    block = Client(root).context("a prompt", "s", cwd=root)
    assert (block["text"], block["memories"], block["error"]) == ("", [], "daemon_down")
    with pytest.raises(Unavailable, match="recalld start"):
        Client(root).recall("a query")


def test_a_daemon_that_never_answers_costs_only_the_deadline(root):
    with socket.socket(socket.AF_UNIX) as deaf:
        deaf.bind(str(root / "api.sock"))
        deaf.listen()
        client = Client(root, timeout=0.05)
        assert client.context("a prompt", "s")["error"] == "timeout"
        assert client.publish(bare("x" * 250_000))["spooled"] == 3


def test_the_spool_is_private_and_holds_no_secret(root):
    Client(root / "home").publish(bare("password=hunter22", name="token=hunter22", raw={"password": "hunter22"}))
    (file,) = (root / "home/spool").iterdir()
    assert "hunter22" not in file.read_text()
    assert (root / "home").stat().st_mode & 0o077 == 0


def test_a_file_from_a_later_clock_is_not_overtaken(root):
    (root / "spool").mkdir()
    (first := root / "spool/09000000000000000000-a.json").touch()
    Client(root).publish(bare("later"))
    assert spool.waiting(str(root))[0] == str(first)


def test_the_spool_is_taken_in_once_and_a_damaged_file_blocks_no_other(make_daemon):
    daemon = make_daemon()
    daemon.client.publish(bare("a cut zebra"))
    for event in bare("a zebra question", "a zebra answer"):
        assert daemon.client.publish([event])["spooled"] == 1
    daemon.client.publish([{"type": "nonsense"}, *bare("a last zebra")])
    cut, _, question, *_ = map(Path, spool.waiting(str(daemon.home)))
    cut.write_bytes(cut.read_bytes()[:-20])
    stamped = json.loads(question.read_bytes())["events"][0]["time"]
    question.with_name("9-again.json").write_bytes(b"\xef\xbb\xbf" + question.read_bytes() + b"\r\n")
    daemon.start().flush()
    found = {memory["text"]: memory["time"] for memory in daemon.recall("zebra")}
    assert sorted(found) == ["a last zebra", "a zebra answer", "a zebra question"] and daemon.stored() == 3
    assert datetime.fromisoformat(found["a zebra question"]) == datetime.fromisoformat(stamped)
    invalid, truncated = daemon.refusals()
    assert "type" in invalid["reason"] and cut.name in truncated["reason"] and "a cut zebra" in truncated["payload"]
    assert "refusals" in daemon.findings() and not daemon.status()["healthy"]

    (daemon.home / "spool").rmdir()
    (daemon.home / "spool").touch()
    eventually(lambda: "spool_stuck" in daemon.findings())
    assert daemon.refusal("flush") == (503, "spool_stuck")
    (daemon.home / "spool").unlink()
    daemon.flush()


def test_paths_and_datetimes_are_taken_as_they_are(shared, root, own):
    (cwd := root / own).mkdir()
    shared.client.publish(turn(own, 1, "a zebra", cwd=cwd, time=datetime(2026, 3, 1, tzinfo=UTC)))
    shared.flush()
    (memory,) = shared.client.recall("zebra", cwd=cwd, as_of=datetime.now(UTC))
    assert memory["time"].startswith("2026-03-01")


def test_many_events_are_split_and_an_invalid_one_is_refused_not_spooled(shared, own):
    assert shared.client.publish({"type": "turn/end", "session": own} for _ in range(1001))["accepted"] == 1001
    with pytest.raises(Refused) as refused:
        shared.client.publish([{"type": "message", "session": own}])
    assert (refused.value.status, spool.waiting(str(shared.home))) == (422, [])


def test_a_long_message_is_shortened_with_a_mark_and_keeps_both_ends(root):
    Client(root).publish(bare(f"first {'🦓' * 2_000_000} last"))
    (file,) = (root / "spool").iterdir()
    text = json.loads(file.read_bytes())["events"][1]["text"]
    assert text.startswith("first") and text.endswith("last") and "shortened by recalld" in text
    assert file.stat().st_size < 4 * 2**20
