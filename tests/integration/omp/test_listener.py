import json
import socket

import pytest

from recalld.client import limits
from tests.support.daemon import eventually
from tests.support.omp import TOKEN, Omp, transcript
from tests.support.ports import reserved_port

ROUTES = [
    ("PUT", ""),
    ("POST", "/memories"),
    ("POST", "/memories/recall"),
    ("POST", "/reflect"),
    ("GET", "/mental-models"),
    ("POST", "/mental-models"),
    ("DELETE", "/mental-models/user-preferences"),
    ("GET", "/stats"),
]


@pytest.mark.parametrize("token", [None, "wrong", TOKEN[:-1], f"{TOKEN}x", "é"])
def test_a_wrong_token_stores_and_reads_nothing(daemon, connect, omp, token):
    omp.retain("The safe is behind the painting.")
    stranger, before = connect(omp.label, token=token), daemon.stored()
    body = stranger.question("safe", items=[stranger.item("The safe is empty.")], name="n", source_query="q")
    for method, route in ROUTES:
        status, reply = stranger.send(method, route, body)
        assert status == 401 and "compat.token" in reply["detail"] and "painting" not in json.dumps(reply)
    daemon.flush()
    assert daemon.stored() == before
    assert "compat_wrong_token" in daemon.findings()
    assert TOKEN not in daemon.log.read_text() + json.dumps(daemon.status())


@pytest.mark.parametrize(
    ("method", "route"),
    [("DELETE", ""), ("DELETE", "/memories"), ("GET", "/memories/list"), ("PATCH", "/documents/d"), ("GET", "/stats")],
)
def test_a_route_that_is_not_offered_says_so(omp, method, route):
    status, reply = omp.send(method, route)
    assert status == 404 and "is not offered by recalld" in reply["detail"]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (lambda: b"{", 400, "not valid JSON"),
        (lambda: b'{"items": "\xff"}', 400, "UTF-8"),
        (lambda: [], 422, "JSON object"),
        (lambda: {"items": [{"content": "Good."}, {"content": " "}]}, 422, "items.1.content"),
        (lambda: {"items": [{"content": "Good.", "timestamp": "yesterday"}]}, 422, "timestamp"),
        (lambda: {"items": [{"content": "Good.", "timestamp": 1772366400}]}, 422, "timestamp"),
        (lambda: {"items": [{"content": "Good."}] * 1001}, 413, "1,000"),
        (lambda: b"[" * 33 + b"]" * 33, 413, "32 levels"),
        (lambda: {"items": [{"content": "Good."}, {"content": "x" * (limits.EVENT_BYTES + 1)}]}, 413, "4 MiB"),
        (lambda: {"items": [{"content": "[role: user]\nGood.\n[user:end]\n\n" * 50_001}]}, 413, "last-turn"),
    ],
)
def test_a_bad_request_is_refused_whole_with_its_cause(daemon, connect, body, status, cause):
    omp = connect(scoping="per-project")
    answered, reply = omp.send("POST", "/memories", body())
    assert answered == status and cause in reply["detail"]
    daemon.flush()
    assert omp.texts("good") == []


def test_a_request_that_is_too_large_is_refused_before_it_is_read(omp):
    status, reply = omp.send("POST", "/memories", b"", **{"Content-Length": str(limits.REQUEST_BYTES + 1)})
    assert status == 413 and "16 MiB" in reply["detail"]


def test_one_huge_message_does_not_cost_a_session_its_others(omp):
    omp.retain(content=transcript("The log starts with an ibis. " + "." * limits.EVENT_BYTES, "The emu is to blame."))
    assert omp.texts("emu", types=["experience"]) == ["The emu is to blame."]
    assert omp.texts("ibis", max_tokens=4096)


def test_a_long_query_keeps_both_ends(omp):
    omp.retain("The tapir sleeps.")
    assert omp.texts("lorem " * 5000 + "tapir") == ["The tapir sleeps."]


def test_a_port_needs_a_token(make_daemon):
    refused = make_daemon(compat__port=reserved_port()).cli("run")
    assert refused.returncode != 0 and "needs compat.token" in refused.stderr


def test_a_taken_port_is_reported_and_a_reload_changes_the_token(make_daemon):
    with socket.create_server(("127.0.0.1", port := reserved_port())):
        daemon = make_daemon().configure(f"compat: {{port: {port}, token: {TOKEN}}}").start()
        assert "compat_port_unavailable" in daemon.findings() and not daemon.status()["healthy"]
    eventually(lambda: "compat_port_unavailable" not in daemon.findings())
    assert Omp(port).send("PUT")[0] == 200
    daemon.configure(f"compat: {{port: {port}, token: another}}").call("settings/reload")
    assert (Omp(port).send("PUT")[0], Omp(port, token="another").send("PUT")[0]) == (401, 200)
