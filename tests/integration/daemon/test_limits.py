"""Each limit, on every way in, with the daemon under a memory cap."""

import gzip
import json
import resource
import select
import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from recalld.client.limits import EVENT_BYTES, MIB, REQUEST_BYTES
from tests.support import mqtt
from tests.support.daemon import Daemon, eventually
from tests.support.http import head, reply_on
from tests.support.ports import reserved_port
from tests.support.shared import shared_daemon

FACT, PROMPT = "The staging server is called atlas-prime.", "What is the staging server called?"
ROOM = 512 * MIB
TOKEN = "a-token-for-these-tests"
CHUNKED = "Transfer-Encoding: chunked"


@dataclass
class Way:
    """One HTTP listener, and a route of it that takes a body."""

    daemon: Daemon
    route: str
    port: int | None = None
    token: str = ""

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), 60) if self.port else self.daemon.connect()

    def head(self, *headers):
        return head(
            f"POST {self.route}", f"Authorization: Bearer {self.token}", *headers, host=f"127.0.0.1:{self.port}"
        )

    def send(self, headers, *parts):
        with self.connect() as connection:
            with suppress(ConnectionError):  # A refusal need not wait for the rest.
                for part in (self.head(*headers), *parts):
                    connection.sendall(part)
            status, reply = reply_on(connection)
        assert status < 300 or reply["message"]
        return status, reply.get("error")

    def post(self, body, *headers):
        return self.send([f"Content-Length: {len(body)}", *headers], body)


@pytest.fixture(scope="module")
def ways():
    port = reserved_port()
    files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(files[0], 2048), files[1]))
    with shared_daemon(compat__port=port, compat__token=TOKEN) as daemon:
        daemon.tell(FACT)
        address = urlsplit(daemon.cli("ui", "--no-open").stdout.splitlines()[0])
        used = Path(f"/proc/{daemon.process.pid}/status").read_text().partition("VmData:")[2].split()[0]
        resource.prlimit(daemon.process.pid, resource.RLIMIT_DATA, (int(used) * 1024 + ROOM,) * 2)
        yield {
            "api": Way(daemon, "/v1/events"),
            "dashboard": Way(daemon, "/v1/recall", address.port, address.geturl().rpartition("=")[2]),
            "compat": Way(daemon, "/v1/default/banks/omp/memories", port, TOKEN),
        }


@pytest.fixture
def capped(ways):
    yield (daemon := ways["api"].daemon)
    assert FACT in daemon.context(PROMPT)["text"]
    assert not daemon.log.read_text().count("MemoryError")


@pytest.fixture(params=["api", "dashboard", "compat"])
def way(ways, capped, request):
    return ways[request.param]


def test_a_body_past_a_limit_is_refused(way):
    too_large = (413, "too_large")
    assert way.send([f"Content-Length: {REQUEST_BYTES + 1}"]) == too_large
    assert way.send([CHUNKED], *[b"100000\r\n" + b" " * MIB + b"\r\n"] * 17) == too_large  # It never ends.
    assert way.post(b'{"a":' + b"[" * 32 + b"]" * 32 + b"}") == too_large
    for unit in (b"[", b"[],", b'"",'):
        assert way.post(b"[" + unit * (REQUEST_BYTES // 3 - 1) + b"0]") == too_large


def test_a_compressed_body_is_refused_unopened(way):
    bomb = gzip.compress(b" " * 16 * MIB) * 64
    assert way.post(bomb, "Content-Encoding: gzip") == (415, "unsupported_encoding")


def test_an_endless_header_is_refused(way):
    with way.connect() as connection:
        connection.sendall(way.head(f"Padding: {'x' * 20_000}")[:-4])
        assert connection.recv(12).split()[1] == b"400"


def test_omp_s_items_are_held_to_the_limits_of_events(ways, capped):
    def post(items):
        return ways["compat"].post(json.dumps({"items": items}).encode())

    assert post([{"content": "x" * (EVENT_BYTES + 1), "tags": ["project:p"]}]) == (413, "too_large")
    assert post([{"content": "x", "tags": ["project:p"]}] * 1001)[0] in (413, 422)


def test_many_large_requests_at_once_are_each_answered(way):
    body = json.dumps({"padding": "x" * (REQUEST_BYTES - 100) + "😀"}, ensure_ascii=False).encode()  # Widest in memory.
    with ThreadPoolExecutor(30) as senders:
        answers = Counter(senders.map(way.post, [body] * 4 + [b"?" * REQUEST_BYTES] * 26))
    del answers[503, "busy"]
    assert answers and set(answers) <= {(400, "unreadable"), (413, "too_large"), (422, "invalid")}


def test_past_a_short_queue_a_large_request_is_told_to_wait_but_a_large_prompt_is_not(ways, capped):
    start = ways["api"].head(f"Content-Length: {MIB}") + b" " * (MIB // 4)
    with ExitStack() as held:
        stalled = [held.enter_context(capped.connect()) for _ in range(4 + 32 + 1)]
        for connection in stalled:
            connection.sendall(start)
        status, reply = reply_on(select.select(stalled, [], [], 60)[0][0])
        assert (status, reply["error"]) == (503, "busy")
        assert FACT in capped.context(PROMPT, padding="x" * MIB)["text"]


def test_idle_connections_make_way_for_new_ones(way):
    with ExitStack() as held:
        oldest, *_ = [held.enter_context(way.connect()) for _ in range(600)]
        assert way.post(b"{nope") == (400, "unreadable")
        status, reply = reply_on(oldest)
        assert (status, reply["error"]) == (503, "busy")


def test_while_every_connection_is_in_use_the_next_is_told_so(ways, capped):
    with ExitStack() as held:
        for _ in range(512):
            connection = held.enter_context(capped.connect())
            connection.sendall(ways["api"].head("Content-Length: 9", "Expect: 100-continue"))
            assert b" 100 " in connection.recv(100)
        assert capped.refusal("recall", query="x" * MIB) == (503, "busy")
    eventually(lambda: capped.client.context(PROMPT, "s")["ok"])


def test_a_packet_past_the_limit_closes_the_bus_and_status_says_so(capped):
    capped.call("refusals", dismiss=True)
    with mqtt.greeted(capped) as bus:
        bus.sendall(mqtt.publish({"type": "turn/end", "session": "s"}) + b"\x32\x81\x80\x80\x08")
        assert mqtt.receive(bus) == mqtt.puback(1)
    status = capped.status()
    assert not status["healthy"] and "16,777,217 bytes is past the limit" in json.dumps(status["findings"])


def test_past_the_bus_s_connections_the_answer_is_server_unavailable_and_status_says_so(capped):
    with ExitStack() as held:
        for _ in range(300):
            held.enter_context(capped.connect("bus.sock"))
        with capped.connect("bus.sock") as bus:
            assert mqtt.receive(bus) == b"\x20\2\0\3"
        eventually(lambda: "the bus has 256 connections" in json.dumps(capped.status()["findings"]))

    def is_welcome():
        with capped.connect("bus.sock") as bus, suppress(BrokenPipeError):
            bus.sendall(mqtt.connect())
            return mqtt.receive(bus, 4) == mqtt.ACCEPTED

    eventually(is_welcome)


def test_many_large_packets_at_once_are_each_set_aside(capped):
    packet = mqtt.publish(b"x" * (REQUEST_BYTES - 100))

    def publish(_):
        with mqtt.greeted(capped) as bus:
            bus.sendall(packet)
            return mqtt.receive(bus, 4)

    with ThreadPoolExecutor(30) as senders:
        assert list(senders.map(publish, range(30))) == [mqtt.puback(1)] * 30
    assert ["4 MiB" in refused["reason"] for refused in capped.refusals()[:30]] == [True] * 30


def test_a_long_query_is_cut_and_both_its_ends_count(capped):
    filler = " lorem" * 500_000
    assert capped.texts(f"staging {filler}") == capped.texts(f"{filler} staging") == [FACT]
    assert capped.texts(f"{filler[:3000]} staging {filler[:3000]}") == []
