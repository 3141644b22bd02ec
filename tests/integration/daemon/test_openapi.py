"""The routes against /openapi.json, with seeded requests made from its schemas."""

import json
import random
import tempfile
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from recalld.actions.base import all_actions
from tests.support.daemon import Daemon
from tests.support.http import head, reply_on

# None of these is a path, an address or a setting, so no request reaches outside the test's folder.
TEXTS = [
    "zebra",
    "a zebra has stripes",
    "斑马",
    "",
    " ",
    "p",
    "1",
    "-1",
    "9" * 30,
    "\0",
    "\ud83d",
    "'\"%_*\\",
    "x" * 5000,
]
TIMES = ["2026-03-01T09:30:00+08:00", "1900-01-01T00:00:00+23:59", "9000-12-31T23:59:59-23:59", "0001-01-01T00:00:00Z"]
NUMBERS = [0, 1, 2, 50, -1, 2**31, 2**63, 10**400]
STRAYS = [None, True, 0.5, 1e308, [], {}, [[]], "zebra", 7]


class Requests:
    """Mostly valid, so that they get past validation, with a stray value now and then."""

    def __init__(self, document, known, seed):
        self.document, self.known, self.chance = document, known, random.Random(seed)

    def value(self, schema, name=""):
        pick, often = self.chance.choice, lambda share: self.chance.random() < share
        if "$ref" in schema:
            return self.value(self.document["components"]["schemas"][schema["$ref"].rpartition("/")[2]], name)
        if name == "port":
            return None
        if often(0.02):
            return pick(STRAYS)
        if name in self.known and often(0.85):
            return pick(self.known[name])
        if choices := schema.get("anyOf") or schema.get("oneOf"):
            return self.value(pick(choices), name)
        if "enum" in schema or "const" in schema:
            return pick(schema.get("enum") or [schema["const"]])
        match schema.get("type"):
            case "object":
                fields = schema.get("properties") or {"zebra": {}}
                needed = {*schema.get("required", ()), "project", "confirm", "id"}
                return {
                    key: self.value(part, key) for key, part in fields.items() if often(0.95 if key in needed else 0.5)
                }
            case "array":
                return [self.value(schema.get("items", {}), name) for _ in range(pick([0, 1, 1, 3]))]
            case "string":
                return pick(TIMES if schema.get("format") == "date-time" else pick([TEXTS, TEXTS[:3]]))
            case "integer" | "number":
                edges = [schema[edge] for edge in ("minimum", "maximum", "default") if edge in schema]
                return pick(edges if edges and often(0.7) else NUMBERS)
            case "boolean":
                return often(0.7)
            case "null":
                return None
        return pick(STRAYS)


def ask(daemon, route, body=None):
    payload = b"" if body is None else json.dumps(body).encode()
    with daemon.connect() as connection:
        connection.sendall(head(route, f"Content-Length: {len(payload)}") + payload)
        return reply_on(connection)


@pytest.fixture(scope="module")
def served():
    with tempfile.TemporaryDirectory(prefix="rd", dir="/tmp") as folder:
        daemon = Daemon(folder)
        (workspace := Path(folder) / "p").mkdir()
        (workspace / "README.md").write_text("# Zebras\n\nA zebra has stripes.\n")
        try:
            yield daemon.start(cwd=workspace), ask(daemon, "GET /openapi.json")[1], workspace
        finally:
            daemon.kill()


def test_every_route_is_listed_with_sound_schemas(served):
    _, document, _ = served
    listed = {(method.upper(), path) for path, methods in document["paths"].items() for method in methods}
    assert listed == {(action.method, f"/v1/{action.name}") for action in all_actions()}
    for schema in document["components"]["schemas"].values():
        Draft202012Validator.check_schema(schema)
    named = {rest.partition('"')[0] for rest in json.dumps(document).split('"$ref": "')[1:]}
    assert named <= {f"#/components/schemas/{name}" for name in document["components"]["schemas"]}


@pytest.mark.parametrize("name", [action.name for action in all_actions()])
def test_any_request_gets_a_reply_of_its_schema_and_never_a_500(served, name, seed=1, count=15):
    daemon, document, workspace = served
    daemon.tell(f"We decided that the zebra {name} always has stripes.", "Understood.", session="s", cwd=str(workspace))
    ids = [memory["id"] for memory in daemon.recall("zebra", cwd=str(workspace))]
    known = {
        "project": ["p"],
        "cwd": [str(workspace)],
        "id": ids,
        "ids": [ids[:1]],
        "session": ["s"],
        "confirm": [True],
    }
    known |= {
        "isolation-check": {"a": [{"project": "left"}], "b": [{"project": "right"}]},
        "notes/import": {"folder": [str(workspace)]},
        "projects/merge": {"into": ["other"]},
        "tools/call": {"name": ["memory_recall"], "arguments": [{"query": "zebra"}]},
    }.get(name, {})
    daemon.call("retain", content="A zebra.", project="other")
    requests = Requests(document, known, f"{name} {seed}")
    ((method, operation),) = document["paths"][f"/v1/{name}"].items()
    for _ in range(count):
        if method == "get":
            sent = {}
            status, reply = ask(daemon, f"GET /v1/{name}")
        else:
            sent = requests.value(operation["requestBody"]["content"]["application/json"]["schema"])
            status, reply = ask(daemon, f"POST /v1/{name}", sent)
        assert status != 500, (ascii(sent)[:1000], reply, daemon.log.read_text()[-700:])
        described = operation["responses"][str(status) if status < 300 else "default"]
        schema = described["content"]["application/json"]["schema"] | {"components": document["components"]}
        Draft202012Validator(schema).validate(reply)
        assert reply["ok"] == (status < 300)
