"""The dashboard's port and actions, and what else shows the daemon's state. tests/peers/browser has the page."""

import http.client
import json
import re
import signal
import socket
import subprocess
from contextlib import closing
from importlib.resources import files
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from prometheus_client.parser import text_string_to_metric_families

from recalld.actions.base import all_actions
from recalld.config.editing import described
from recalld.config.loading import Loaded
from recalld.config.settings import Settings
from recalld.serve.dashboard.markdown import tree_of
from tests.support.daemon import PROGRAMS
from tests.support.ports import reserved_port
from tests.support.shared import shared_daemon


@pytest.fixture(scope="module")
def daemon():
    with shared_daemon() as daemon:
        for day in range(1, 8):
            place = {"project": "pq"[day % 2], "time": f"2026-01-0{day}T12:00:00Z"}
            daemon.tell(f"Release {day} is called Äpfel{day}.", **place)
        daemon.call("retain", content="I write British English.", tier="global")
        daemon.flush()
        yield daemon


def fetch(url, path, method="GET", body=None, **headers):
    with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers


def bearer(url, name="token"):
    return {"Authorization": f"Bearer {dict(parse_qsl(urlsplit(url).fragment))[name]}"}


def from_socket(daemon, path):
    with closing(http.client.HTTPConnection("recalld")) as connection:
        connection.sock = daemon.connect()
        connection.request("GET", path)
        return connection.getresponse().read().decode()


def test_no_route_gives_data_without_the_token_or_to_another_site(daemon):
    url = daemon.cli("ui", "--no-open").stdout.splitlines()[0]
    assert urlsplit(url).hostname == "127.0.0.1"
    for action in all_actions():
        assert fetch(url, f"/v1/{action.name}", action.method)[0] == 401
    for wrong in ("Bearer ", "Bearer x", "Bearer é"):
        assert fetch(url, "/v1/status", Authorization=wrong)[0] == 401
    for path in ("/", "/static/main.js", "/v1/status"):
        status, _, headers = fetch(url, path, **bearer(url))
        assert status == 200 and "default-src 'none'" in headers["Content-Security-Policy"]
        assert fetch(url, path, Host=f"other.test:{urlsplit(url).port}", **bearer(url))[0] == 403
        for origin in ("http://other.test", "http://127.0.0.1:1", "null"):
            assert fetch(url, path, Origin=origin, **bearer(url))[0] == 403
    assert fetch(url, "/static/../guard.py")[0] == fetch(url, "/v1/events", "POST", **bearer(url))[0] == 404
    assert daemon.files_holding(bearer(url)["Authorization"].removeprefix("Bearer ")) == []


def test_a_ticket_works_once_and_closing_voids_the_token(daemon):
    opened = daemon.call("ui/open", port=reserved_port())
    url, ticket = opened["url"], bearer(opened["single_use_url"], "ticket")
    assert fetch(url, "/v1/status", **ticket)[0] == 401
    assert json.loads(fetch(url, "/enter", "POST", **ticket)[1])["token"] in url
    assert fetch(url, "/enter", "POST", **ticket)[0] == 401
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert daemon.refusal("ui/open", port=taken.getsockname()[1]) == (409, "port_unavailable")
    assert daemon.call("ui/open", {})["url"] == url
    daemon.call("ui/close", {})
    with pytest.raises(ConnectionRefusedError):
        fetch(url, "/")
    daemon.call("ui/open", port=urlsplit(url).port)
    assert fetch(url, "/v1/status", **bearer(url))[0] == 401


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/v1/recall", None, 413, "at most 16 MiB"),  # Only announced: the refusal does not wait for it.
        ("/v1/recall", "[" * 100_000, 413, "32"),
        ("/markdown", json.dumps({"text": "a" * 100_001}), 422, "100000"),
        ("/v1/memories/list", json.dumps({"containing": "a" * 801}), 422, "800"),
        ("/v1/memories/list", json.dumps({"limit": 1001}), 422, "1000"),
        ("/v1/settings/change", json.dumps({"changes": {"llm.model": "a" * 70_000}}), 413, "65,536"),
    ],
    ids=["size", "depth", "markdown", "search", "page", "settings"],
)
def test_a_request_past_a_limit_is_refused_with_that_limit(daemon, path, body, status, cause):
    url = daemon.call("ui/open", {})["url"]
    announced = {} if body else {"Content-Length": str(17 * 2**20)}
    refused, reply, _ = fetch(url, path, "POST", body, **bearer(url), **announced)
    assert refused == status and cause in json.loads(reply)["message"]


def test_deep_pages_of_two_tiers_are_those_of_one_long_list(daemon):
    many = [("p", n) for n in range(900)] + [("", n * 30) for n in range(40)]  # Some are of the same second.
    daemon.sql(
        "INSERT INTO memories (uid, project, type, state, time, epoch, document, passage, form, fingerprint, text) "
        "SELECT 'm' || key, projects.id, 'world', 'pruned', strftime('%Y-%m-%dT%H:%M:%SZ', second, 'unixepoch'), "
        "second, '', 0, 'statement', randomblob(8), 'old' FROM (SELECT key, json_extract(value, '$[0]') AS name, "
        "json_extract(value, '$[1]') AS second FROM json_each(?)) JOIN projects ON label = name",
        json.dumps(many),
    )

    def ids(offset, limit=50):
        reply = daemon.call("memories/list", project="p", states=["pruned"], offset=offset, limit=limit)
        assert reply["total"] == len(many)
        return [memory["id"] for memory in reply["memories"]]

    assert [one for offset in range(0, 1100, 50) for one in ids(offset)] == ids(0, 1000)


def test_memories_are_filtered_and_paged_across_tiers(daemon):
    def days(**fields):
        reply = daemon.call("memories/list", {"types": ["world"]} | fields)
        return reply["total"], "".join(re.sub(r"\D", "", memory["text"])[:1] or "g" for memory in reply["memories"])

    assert days() == (8, "g7654321")
    assert days(limit=3, offset=2) == (8, "654")
    assert days(tier="project", limit=3, offset=2) == (7, "543")
    assert days(project="p") == (4, "g642")
    assert days(project="p", tier="project", offset=1) == (3, "42")
    assert days(tier="global") == (1, "g")
    assert days(containing="äPFEL3") == days(containing="pFEL3") == (1, "3")
    assert [days(containing=text)[0] for text in ("pfel%", "pfel_", "\\", "ä*")] == [0, 0, 0, 0]
    assert days(since="2026-01-02T00:00:00Z", before="2026-01-04T00:00:00Z") == (2, "32")
    assert days(states=["retracted"]) == (0, "")
    daemon.call("settings/change", changes={"projects.q.enabled": False})
    assert days() == (4, "g642")
    assert daemon.refusal("memories/list", project="q") == (403, "disabled")
    daemon.call("settings/change", changes={"projects.q.enabled": None})


def test_the_inventory_and_metrics_count_what_happened(daemon):
    assert daemon.context("Which release is called Äpfel2?")["text"]
    inventory = daemon.call("inventory", project="p")
    assert {tier: n["world"] for tier, n in inventory["counts"].items()} == {"project": 3, "global": 1, "others": 4}
    assert [sum(hour[name] for hour in inventory["activity"]) for name in ("turns", "injections")] == [7, 1]
    families = text_string_to_metric_families(from_socket(daemon, "/metrics"))
    samples = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
    assert (samples["recalld_healthy",], samples["recalld_messages",]) == (1, 7)
    assert samples["recalld_prompts_total", "injected"] == samples["recalld_request_seconds_count", "/v1/context"] == 1


def test_openapi_describes_every_action(daemon):
    document = json.loads(text := from_socket(daemon, "/openapi.json"))
    schemas = document["components"]["schemas"]
    assert set(document["paths"]) == {f"/v1/{action.name}" for action in all_actions()}
    assert {name.removeprefix("#/components/schemas/") for name in re.findall(r'"\$ref": "(.*?)"', text)} <= {*schemas}
    request = document["paths"]["/v1/reflect"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert schemas[request["$ref"].rpartition("/")[2]]["required"] == ["query"]


def test_watching_status_goes_on_until_interrupted(daemon):
    command = [PROGRAMS / "recalld", "status", "--watch", "--json"]
    with subprocess.Popen(command, env=daemon.env, stdout=subprocess.PIPE, preexec_fn=interruptible) as watch:
        try:
            assert [json.loads(watch.stdout.readline())["stored"]["messages"] for _ in range(2)] == [7, 7]
        finally:
            watch.send_signal(signal.SIGINT)
    assert watch.returncode == 0


def interruptible():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A shell's background job inherits "ignore".


def test_markdown_keeps_markup_and_links_as_text():
    raw = "<img src=x> [a](javascript:b) ![c](http://d.test/e)"
    assert tree_of(f"- **bold** {raw}") == [["ul", ["li", "", ["strong", "bold"], f" {raw}"]]]
    assert tree_of(deep := "*" * 5000 + "a" + "*" * 5000) == [["pre", deep]]
    assert tree_of(quoted := "> " * 40 + "a") == [["pre", quoted]]


def test_every_setting_has_its_chinese():
    source = (files("recalld.serve.dashboard") / "static/zh-settings.js").read_text(encoding="utf-8")
    loaded = Loaded(Settings(), Path(), {}, {})
    assert set(json.loads(source.partition("default")[2].rstrip(";\n"))) == {
        setting.key for setting in described(loaded, loaded.settings)
    }


def test_every_text_on_the_page_has_its_chinese():
    static = files("recalld.serve.dashboard") / "static"
    source = "".join(file.read_text(encoding="utf-8") for file in static.rglob("*.js"))
    chinese = json.loads((static / "zh.js").read_text(encoding="utf-8").partition("default")[2].rstrip(";\n"))
    assert set(re.findall(r'\bt\("([^"]+)"', source)) == set(chinese)
    for english, translated in chinese.items():
        assert set(re.findall(r"\{\w+\}", english)) == set(re.findall(r"\{\w+\}", translated))
