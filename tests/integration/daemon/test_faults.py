"""After each fault: nothing acknowledged is lost, no prompt is blocked, and status tells the truth."""

import json
import resource
from contextlib import ExitStack

import pytest

from recalld.client.limits import MIB
from tests.support import mqtt
from tests.support.daemon import eventually, turn

FACT, PROMPT = "The staging server is called atlas-prime.", "What is the staging server called?"
SHIFTED_CLOCK = """
import os, time
real, shift = time.time, os.path.join(os.path.dirname(__file__), "shift")
time.time = lambda: real() + float(os.readlink(shift))
"""


def limit_files(daemon, size):
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


@pytest.mark.parametrize("fault", ["full disk", "locked database"])
def test_without_a_commit_there_is_no_acknowledgement_and_work_resumes_by_itself(make_daemon, fault):
    daemon = make_daemon().start()
    daemon.tell(FACT)
    with mqtt.greeted(daemon) as bus:
        with ExitStack() as trouble:
            if fault == "full disk":  # The log's file is out of room too.
                limit_files(daemon, 1)
                trouble.callback(limit_files, daemon, resource.RLIM_INFINITY)
            else:
                trouble.enter_context(daemon.locked())
            assert daemon.refusal("events", turn("a", 1, "refused zebra", project="p")) == (503, "storage_unavailable")
            bus.sendall(b"".join(map(mqtt.publish, turn("b", 1, "bus zebra", project="p"))))
            assert daemon.client.publish(turn("c", 1, "spooled zebra", project="p"), timeout=0.3)["spooled"] == 3
            assert "storage_unavailable" in daemon.findings() and not daemon.status()["healthy"]
            assert FACT in daemon.context(PROMPT)["text"]
            assert daemon.client.context(PROMPT, "s", project="unseen", deadline_ms=100)["text"] == ""
            bus.settimeout(0.2)
            with pytest.raises(TimeoutError):
                bus.recv(4)
        bus.settimeout(60)
        assert mqtt.receive(bus, 12) == mqtt.puback(1) * 3
    daemon.flush()
    assert sorted(daemon.texts("zebra")) == ["bus zebra", "spooled zebra"] and daemon.stored() == 3
    eventually(lambda: daemon.status()["healthy"])


def test_a_failing_back_end_keeps_the_work_and_is_tried_again(make_daemon):
    daemon = make_daemon(retain__every_n_turns=1).start()
    daemon.sql("CREATE TRIGGER fault BEFORE INSERT ON memories BEGIN SELECT raise(ABORT, 'out of order'); END")
    daemon.call("events", turn("s", 1, "a zebra", project="p"))
    assert daemon.refusal("flush", timeout=0.3) == (503, "flush_timeout")
    eventually(lambda: "outbox_retrying" in daemon.findings())
    daemon.sql("DROP TRIGGER fault")
    assert eventually(lambda: daemon.texts("zebra")) == ["a zebra"]
    assert "out of order" not in daemon.log.read_text()


def test_the_clock_may_jump_either_way(make_daemon, root):
    def shift(hours):
        (root / "next").symlink_to(str(hours * 3600))
        (root / "next").replace(root / "shift")

    def last_sweep():
        return daemon.sql("SELECT started FROM job_runs WHERE job = 'sweep'")

    (root / "sitecustomize.py").write_text(SHIFTED_CLOCK)
    shift(0)
    daemon = make_daemon(retain__idle_seconds=0.2, upkeep__stuck_minutes=0.02)
    daemon.env["PYTHONPATH"] = str(root)
    daemon.start()
    for number, hours in enumerate((24, -24), 1):
        daemon.call("events", turn(f"s{number}", 1, f"zebra {number}", project="p")[:-1])
        ((before,),) = eventually(last_sweep)
        shift(hours)
        eventually(lambda: daemon.stored() == number and abs(last_sweep()[0][0] - before) > 3600)  # noqa: B023
    daemon.call("events", turn("s", 1, "zebra 3", project="p"))
    eventually(lambda: len(daemon.texts("zebra")) == 3 and daemon.status()["healthy"])
    daemon.tell(FACT)
    assert FACT in daemon.context(PROMPT)["text"]


def test_stalled_clients_hold_no_one_up_and_are_dropped(shared, own):
    post = "POST /v1/events HTTP/1.0\r\nContent-Length: {}\r\n\r\n{{"
    stalls = [("bus.sock", b""), ("bus.sock", mqtt.connect(keepalive=0) + mqtt.publish(b"x" * 99)[:50])]
    stalls += [("bus.sock", mqtt.connect(keepalive=0) + mqtt.publish(b"x" * MIB)[: MIB // 4])]
    stalls += [("api.sock", post.format(size).encode()) for size in (99, *[MIB] * 5)]
    with ExitStack() as held:
        held.enter_context(shared.connect()).sendall(b"POST /v1/ev")
        stalled = [held.enter_context(shared.connect(name)) for name, _ in stalls]
        for connection, (_, start) in zip(stalled, stalls, strict=True):
            connection.sendall(start)
        mqtt.send(shared.home / "bus.sock", turn(own, 1, FACT, project=own))
        shared.flush()
        assert FACT in shared.context(PROMPT, project=own, padding="x" * MIB)["text"]
        silent, halted, halted_large, *slow = stalled
        assert list(map(mqtt.receive, [silent, halted, halted_large])) == [b"", mqtt.ACCEPTED, mqtt.ACCEPTED]
        assert all(b" 408 " in connection.recv(4096) for connection in slow)


def test_a_damaged_or_newer_database_stops_the_daemon_and_is_left_as_it_is(daemon):
    daemon.tell(FACT)
    ((page, size),) = daemon.sql("SELECT rootpage, page_size FROM sqlite_schema, pragma_page_size WHERE name = 'heard'")
    daemon.stop()
    file = daemon.home / "recalld.db"
    sound = file.read_bytes()
    for content, cause, status in (
        (b"", "is damaged", 65),
        (b"not a database" * 999, "is damaged", 65),
        (sound[:60] + (9999).to_bytes(4) + sound[64:], "written by a newer recalld", 1),
    ):
        file.write_bytes(content)
        done = daemon.cli("run")
        assert done.returncode == status and cause in done.stderr and "Traceback" not in done.stderr
        assert file.read_bytes() == content
    file.write_bytes(sound[: (page - 1) * size] + b"\xff" * size + sound[page * size :])
    done = daemon.cli("run")
    assert done.returncode == 65 and "recalld backup restore" in done.stderr
    assert FACT.encode() in file.read_bytes()


def test_a_task_that_dies_stops_the_process(daemon):
    daemon.sql("CREATE TRIGGER fault BEFORE INSERT ON journal BEGIN SELECT raise(ABORT, 'a zebra'); END")
    assert daemon.client.publish(turn("s", 1, "a zebra", project="p"))["spooled"] == 3
    assert daemon.process.wait(60) == 1
    log = daemon.log.read_text()
    (death,) = [json.loads(line) for line in log.splitlines() if "task_died" in line]
    assert (death["task"], death["error"]) == ("journal", "IntegrityError") and "zebra" not in log
