import json
import socket
import subprocess
import threading
from contextlib import suppress

import aiomqtt
import pytest

from recalld.client.limits import EVENT_BYTES, MIB
from tests.support import mqtt
from tests.support.daemon import eventually, turn

PING, PONG = b"\xc0\x00", b"\xd0\x00"


def mosquitto_pub(daemon, events, *options):
    command = ["mosquitto_pub", "--unix", daemon.home / "bus.sock", "-t", mqtt.TOPIC, *options]
    for event in events:
        done = subprocess.run([*command, "-m", json.dumps(event)], capture_output=True, text=True, timeout=60)
    return done


def kept(daemon, project):
    daemon.flush()
    return daemon.texts("zebra", project=project)


def said(own, text="a zebra"):
    return {"type": "message", "session": own, "project": own, "role": "user", "text": text}


@pytest.mark.parametrize("qos", [0, 1, 2])
@pytest.mark.parametrize("client", ["paho", "aiomqtt", "mosquitto_pub"])
async def test_common_clients_publish_at_every_qos(shared, own, client, qos):
    events, path = turn(own, 1, "a zebra 斑马", project=own), str(shared.home / "bus.sock")
    if client == "paho":
        mqtt.send(path, events, qos)
    elif client == "mosquitto_pub":
        assert mosquitto_pub(shared, events, "-q", str(qos)).returncode == 0
    else:
        async with aiomqtt.Client(path, transport="unix") as bus:
            for event in events:
                await bus.publish(mqtt.TOPIC, json.dumps(event), qos)
    assert (kept(shared, own) if qos else eventually(lambda: kept(shared, own))) == ["a zebra 斑马"]


@pytest.mark.parametrize("qos", [0, 1])
@pytest.mark.parametrize("answered", [False, True])
def test_a_publisher_that_hangs_up_without_reading_loses_nothing(daemon, answered, qos):
    texts = [f"zebra {number}" for number in range(15)]
    events = [event | {"padding": "x" * 10_000} for event in turn("s", 1, *texts, project="p")]
    stream = b"".join(mqtt.publish(event, qos=qos) for event in events)  # More than the daemon reads at once.
    with daemon.locked(), daemon.connect("bus.sock") as bus:
        if answered:
            bus.sendall(mqtt.connect())
            assert bus.recv(4, socket.MSG_PEEK) == mqtt.ACCEPTED
        bus.sendall(stream if answered else mqtt.connect() + stream)
    eventually(lambda: daemon.flush() or daemon.stored() == len(texts))


def test_a_qos_2_message_sent_again_before_its_release_counts_once(shared, own):
    with mqtt.greeted(shared) as bus:
        bus.sendall(mqtt.publish(said(own), 5, qos=2) * 2 + mqtt.packet(0x62, b"\0\5"))
        assert mqtt.receive(bus, 12) == b"\x50\2\0\5" * 2 + b"\x70\2\0\5"
    assert shared.sql("SELECT count(*) FROM heard JOIN sessions ON id = session WHERE name = ?", own) == [(1,)]


@pytest.mark.parametrize("version", ["5", "31"])
def test_another_version_is_refused_and_status_says_so(shared, own, version):
    shared.call("refusals", dismiss=True)
    done = mosquitto_pub(shared, [said(own)], "-V", version)
    assert done.returncode and "protocol version" in done.stderr.lower()
    assert any("MQTT 3.1.1" in finding["message"] for finding in shared.status()["findings"])


async def test_a_subscription_is_refused_and_the_connection_stays_usable(shared, own):
    async with aiomqtt.Client(str(shared.home / "bus.sock"), transport="unix") as bus:
        assert [code.is_failure for code in await bus.subscribe([("a", 0), ("b/#", 1)])] == [True, True]
        await bus.unsubscribe("a")
        for event in turn(own, 1, "a zebra", project=own):
            await bus.publish(mqtt.TOPIC, json.dumps(event), 1)
    assert kept(shared, own)


@pytest.mark.parametrize(
    ("payload", "topic", "reason"),
    [
        (b"{nope", mqtt.TOPIC, "not valid JSON"),
        (b'"\xff"', mqtt.TOPIC, "not UTF-8"),
        (b"[" * 100_000, mqtt.TOPIC, "nested"),
        ({"type": "message", "session": "s"}, mqtt.TOPIC, "`role` and `text`"),
        ({"type": "turn/end", "session": "s"}, "recalld/eventsx", "topic"),
        (said("s", "x" * EVENT_BYTES), mqtt.TOPIC, "4 MiB"),
    ],
    ids=["json", "encoding", "depth", "fields", "topic", "size"],
)
def test_a_bad_payload_is_set_aside_and_the_stream_goes_on(shared, own, payload, topic, reason):
    with mqtt.greeted(shared) as bus:
        bus.sendall(
            mqtt.publish(payload, 1, topic=topic) + b"".join(map(mqtt.publish, turn(own, 1, "zebra", project=own)))
        )
        assert mqtt.receive(bus, 16) == mqtt.puback(1) * 4
    assert reason in shared.refusals()[0]["reason"]
    assert kept(shared, own)


@pytest.mark.parametrize(
    "spell",
    [
        lambda secret: f'{{"text": "password={secret}'.encode(),
        lambda secret: f'{{"text": "password={secret}"}}'.encode("utf-16"),
        lambda secret: json.dumps({"text": f"密码是{secret}"}).encode(),
        lambda secret: f'{{"text": "postgres:\\/\\/app:{secret}@db"}}'.encode(),
    ],
)
def test_a_payload_is_redacted_before_it_is_set_aside(shared, own, spell):
    with mqtt.greeted(shared) as bus:
        bus.sendall(mqtt.publish(spell(f"9{own}")))
        assert mqtt.receive(bus, 4) == mqtt.puback(1)
    assert "[redacted]" in shared.refusals()[0]["payload"]
    assert shared.files_holding(own) == []


@pytest.mark.parametrize(
    ("stream", "answer"),
    [
        (PING, b""),
        (mqtt.connect(flags=0, client=b""), b"\x20\2\0\2"),
        (mqtt.connect() * 2, mqtt.ACCEPTED),
        (mqtt.connect() + mqtt.publish(b"{}", qos=3), mqtt.ACCEPTED),
        (mqtt.connect(keepalive=1) + PING, mqtt.ACCEPTED + PONG),
    ],
    ids=["no connect", "no identity", "two connects", "qos 3", "keep-alive lapses"],
)
def test_a_connection_that_breaks_the_rules_is_closed(shared, stream, answer):
    with shared.connect("bus.sock") as bus:
        bus.sendall(stream)
        assert mqtt.receive(bus) == answer


def test_a_will_is_published_when_its_client_dies(shared, own):
    will = mqtt.sized(mqtt.TOPIC.encode()) + mqtt.sized(json.dumps({"type": "session/end", "session": own}).encode())
    with mqtt.greeted(shared, flags=0x06, rest=will) as bus:
        bus.sendall(mqtt.publish(said(own)))
        assert mqtt.receive(bus, 4) == mqtt.puback(1)
    assert eventually(lambda: shared.texts("zebra", project=own)) == ["a zebra"]


def test_while_nothing_commits_nothing_is_acknowledged_and_the_publisher_is_held_back(daemon):
    stream = memoryview(mqtt.publish(said("s", "") | {"padding": "x" * 50_000}) * 400)
    with mqtt.greeted(daemon) as bus:
        with daemon.locked():
            bus.settimeout(1)
            sent = 0
            with suppress(TimeoutError):
                while sent < len(stream):
                    sent += bus.send(stream[sent:])
            assert sent < 4 * MIB
            with pytest.raises(TimeoutError):
                bus.recv(4)
        bus.settimeout(60)
        threading.Thread(target=bus.sendall, args=[stream[sent:]]).start()
        assert mqtt.receive(bus, 1600) == mqtt.puback(1) * 400


def test_kills_in_mid_stream_lose_and_double_nothing(daemon):
    events = [event for n in range(600) for event in turn(f"s{n % 7}", n, f"question {n}", f"answer {n}", project="p")]
    done = 0

    def pour(bus, rest):
        with suppress(OSError):
            for event in rest:
                bus.sendall(mqtt.publish(event))

    for kill_at in (500, 1400, None):
        with mqtt.greeted(daemon) as bus:
            (pouring := threading.Thread(target=pour, args=[bus, events[done:]])).start()
            acks = mqtt.receive(bus, 4 * max((kill_at or len(events)) - done, 0))
            if kill_at:
                daemon.kill()
                acks += mqtt.receive(bus)
                daemon.start()
            pouring.join()
        done += len(acks) // 4  # What was acknowledged is never sent again.
    daemon.flush()
    assert sorted(text for (text,) in daemon.sql("SELECT text FROM memories")) == sorted(
        event["text"] for event in events if "text" in event
    )
    assert daemon.stored() == 1200
