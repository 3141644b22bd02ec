"""omp's requests to a Hindsight server, sent to recalld's port."""

import http.client
import itertools
import json
from contextlib import closing
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from tests.support.ports import reserved_port

TOKEN = "a-token-for-tests"
BEGAN = "2026-03-01T20:00:00+08:00"
_numbers = itertools.count(1)


def listening():
    """The settings of a daemon that serves omp."""
    return {"compat__port": reserved_port(), "compat__token": TOKEN}


def transcript(*texts, times=None):
    """The texts alternate between the user and the assistant."""
    start = datetime.fromisoformat(BEGAN)
    times = times or [start + timedelta(minutes=minute) for minute in range(len(texts))]
    stamps = [time.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z") for time in times]
    return "\n\n".join(
        f"[role: {role}]\n[timestamp: {stamp}]\n{text}\n[{role}:end]"
        for role, stamp, text in zip(itertools.cycle(("user", "assistant")), stamps, texts, strict=False)
    )


class Omp:
    """In a project of its own, unless it is given a label."""

    def __init__(self, port, label=None, scoping="per-project-tagged", token=TOKEN):
        self.port, self.token = port, token
        self.label = label or f"project-{next(_numbers)}"
        self.bank = f"omp-{self.label}" if scoping == "per-project" else "omp"
        self.tags = [f"project:{self.label}"] if scoping == "per-project-tagged" else []
        self.session = f"omp-session-{next(_numbers)}"

    def send(self, method, route="", body=None, **headers):
        """The status and the reply."""
        path = f"/v1/default/banks/{quote(self.bank, safe='')}{route}"
        payload = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        headers = ({"Authorization": f"Bearer {self.token}"} if self.token else {}) | headers
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=100)) as connection:
            connection.request(method, path, payload, headers)
            reply = connection.getresponse()
            return reply.status, json.loads(reply.read())

    def call(self, method, route="", body=None):
        status, reply = self.send(method, route, body)
        assert status == 200, reply
        return reply

    def item(self, *texts, times=None, **fields):
        item = {"content": transcript(*texts, times=times), "document_id": self.session, "context": "omp"}
        return item | {"metadata": {"session_id": self.session}, "tags": self.tags, "timestamp": BEGAN} | fields

    def retain(self, *texts, **fields):
        """Without omp's `async`, so that it can be recalled on return."""
        return self.call("POST", "/memories", {"items": [self.item(*texts, **fields)]})

    def keep(self, content, **fields):
        """As its `retain` tool does. Gives the status and the reply."""
        item = {"content": content, "metadata": {"session_id": self.session}, "tags": self.tags} | fields
        return self.send("POST", "/memories", {"items": [item]})

    def question(self, query, **fields):
        return {"query": query} | ({"tags": self.tags, "tags_match": "any"} if self.tags else {}) | fields

    def recall(self, query, **fields):
        usual = {"types": ["world", "experience"], "max_tokens": 1024, "budget": "mid"}
        return self.call("POST", "/memories/recall", usual | self.question(query, **fields))["results"]

    def texts(self, query, **fields):
        return [result["text"] for result in self.recall(query, **fields)]

    def seed(self, model, tags=None):
        body = {"id": model, "name": model, "source_query": "How do we deploy?", "max_tokens": 800}
        body |= {"tags": self.tags if tags is None else tags, "trigger": {"mode": "delta"}}
        return self.send("POST", "/mental-models", body)

    def models(self):
        """Those that omp would show: the untagged ones, and those with its tag."""
        items = self.call("GET", "/mental-models?detail=content")["items"]
        return {one["id"]: one for one in items if not (one["tags"] and self.tags) or self.tags[0] in one["tags"]}
