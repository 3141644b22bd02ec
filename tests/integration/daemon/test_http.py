import json
import socket

import pytest

from recalld.client.limits import EVENT_BYTES, MIB
from tests.support.daemon import turn
from tests.support.http import head, reply_on
from tests.support.mqtt import receive

END = {"type": "turn/end", "session": "s"}


def reply_to(daemon, request):
    with daemon.connect() as connection:
        connection.sendall(request)
        return reply_on(connection)


def post(daemon, body, route="POST /v1/events"):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    return reply_to(daemon, head(route, f"Content-Length: {len(body)}") + body)


def chunked(daemon, body):
    framed = b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
    return reply_to(daemon, head("POST /v1/events", "Transfer-Encoding: chunked") + framed)


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


def test_events_are_taken_alone_or_in_a_list_and_repeats_are_counted(shared, own):
    events = turn(own, 1, "a zebra", project=own, unknown={"field": 1})
    assert post(shared, events[0]) == (202, {"ok": True, "accepted": 1, "duplicates": 0, "skipped": 0})
    assert post(shared, events) == (202, {"ok": True, "accepted": 2, "duplicates": 1, "skipped": 0})
    shared.flush()
    (memory,) = shared.recall("zebra", project=own)
    assert (memory["type"], memory["tier"], memory["source"]) == ("world", "project", {"session": own, "event": "1.0"})


def test_one_invalid_event_stores_none_and_counts_against_health_until_dismissed(shared, own):
    shared.call("refusals", dismiss=True)
    assert "refusals" not in shared.findings()
    events = turn(own, 1, "a zebra", project=own)
    status, reply = post(shared, [*events, END | {"cwd": "relative"}])
    assert (status, reply["message"]) == (422, "Event 4 is invalid. cwd: must be an absolute path.")
    assert "refusals" in shared.findings() and not shared.status()["healthy"]
    assert post(shared, events)[1]["accepted"] == 3


@pytest.mark.parametrize(
    ("route", "body", "status", "code"),
    [
        ("POST /v1/events", b"{nope", 400, "unreadable"),
        ("POST /v1/events", b'{"turn": NaN}', 400, "unreadable"),
        ("POST /v1/events", '{"a": "设置"}'.encode("gbk"), 400, "unreadable"),
        ("POST /v1/events", END | {"type": "other"}, 422, "invalid"),
        ("POST /v1/events", END | {"time": "2026-03-01T09:30:00"}, 422, "invalid"),
        ("POST /v1/events", END | {"time": 1772357400}, 422, "invalid"),
        ("POST /v1/events", [END] * 1001, 413, "too_large"),
        ("POST /v1/events", END | {"more": nested(32)}, 413, "too_large"),
        ("POST /v1/events", END | {"more": "x" * EVENT_BYTES}, 413, "too_large"),
        ("POST /v1/recall", [], 422, "invalid"),
        ("POST /v1/recall", {"query": "a", "scope": "all"}, 422, "invalid"),
        ("POST /v1/retain", {"content": "a fact"}, 422, "project_required"),
        ("POST /v1/retain", {"content": " ", "project": "p"}, 422, "invalid"),
        ("POST /v1/nothing", {}, 404, "not_found"),
        ("GET /v1/recall", b"", 405, "method_not_allowed"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_gets_a_fitting_error(shared, route, body, status, code):
    answered, reply = post(shared, body, route)
    assert (answered, reply["ok"], reply["error"]) == (status, False, code) and reply["message"]


def test_requests_at_the_limits_are_taken(shared):
    assert post(shared, [END] * 1000)[0] == 202
    assert post(shared, END | {"more": nested(31)})[0] == 202
    assert post(shared, [END | {"more": "[," * (EVENT_BYTES // 2 - 100)}] * 4)[0] == 202
    assert chunked(shared, b"\xef\xbb\xbf" + json.dumps(END).encode() + b"\r\n" * MIB)[0] == 202


def test_half_an_emoji_and_a_nul_do_not_cost_the_message(shared, own):
    shared.tell("a zebra \ud83d and \0 more", project=own)
    assert shared.texts("zebra", project=own) == ["a zebra \ufffd and \0 more"]


def test_a_body_that_is_cut_short_stores_nothing(shared, own):
    body = json.dumps(events := turn(own, 1, "a zebra", project=own)).encode()
    with shared.connect() as connection:
        connection.sendall(head("POST /v1/events", f"Content-Length: {len(body) + 1}") + body)
        connection.shutdown(socket.SHUT_WR)
        assert b" 202 " not in receive(connection)
    assert post(shared, events)[1]["accepted"] == 3


def test_secrets_never_reach_the_disk(shared, own):
    shared.tell(f"zebra password={own}1", name=f"token={own}1", project="secrets")
    shared.call("retain", content=f"zebra 密码是{own}1", project="secrets")
    shared.flush()
    shared.context(f"zebra password={own}1", project="secrets")
    assert sorted(shared.texts("zebra", project="secrets")) == ["zebra password=[redacted]", "zebra 密码是[redacted]"]
    assert shared.files_holding(own) == []


def test_scopes_and_projects_keep_memories_apart(shared, own):
    shared.call("retain", content=f"{own} here", project=own)
    shared.call("retain", content=f"{own} elsewhere", project=f"{own}-other")
    shared.call("retain", content=f"{own} everywhere", project=f"{own}-other", tier="global")
    shared.flush()

    def seen(**fields):
        return {(memory["text"].split()[1], memory["tier"]) for memory in shared.recall(own, **fields)}

    assert seen(project=own.upper()) == {("here", "project"), ("everywhere", "global")}
    assert seen(project=own, scope="project_only") == {("here", "project")}
    assert seen(project=own, scope="global") == seen(project=None) == {("everywhere", "global")}


def test_the_log_is_json_and_holds_no_conversation(shared, own):
    shared.tell(f"a {own}", project="logged")
    shared.context(f"which {own}?", project="logged")
    shared.recall(own, project="logged")
    post(shared, END | {"type": own})
    with shared.connect() as connection:
        connection.sendall(f"{own} is not HTTP\r\n\r\n".encode())
        receive(connection)
    log = shared.log.read_text()
    assert own not in log
    assert {"ready", "payloads_set_aside"} <= {json.loads(line)["event"] for line in log.splitlines()}
