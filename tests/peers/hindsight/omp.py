"""The requests with which omp 18.3 fills a bank."""

import re
from contextlib import suppress
from urllib.error import HTTPError

_SEEDS = {
    "user-preferences": ("User Preferences", 600),
    "project-conventions": ("Project Conventions", 800),
    "project-decisions": ("Project Decisions", 800),
}


class Omp:
    def __init__(self, server, base, scoping, label):
        self._server = server
        self._scoping = scoping
        self._slug = re.sub(r"[^A-Za-z0-9._-]+", "-", label).strip("-") or "project"
        self.bank = f"{base}-{label}" if scoping == "per-project" else base
        self.tags = [f"project:{label}"] if scoping == "per-project-tagged" else []

    def start(self):
        self._server.call("PUT", self.bank, body={})
        present = self._server.models(self.bank)
        for seed, (name, tokens) in _SEEDS.items():
            of_project = seed.startswith("project")
            tags = self.tags if of_project else []
            if (of_project and self._scoping == "global") or present.get(seed, {}).get("tags") == tags:
                continue
            body = {
                "id": f"{seed}-{self._slug}" if tags else seed,
                "name": name,
                "source_query": f"{name}?",
                "tags": tags,
                "max_tokens": tokens,
                "trigger": {"mode": "delta", "refresh_after_consolidation": True},
            }
            with suppress(HTTPError):  # omp ignores a taken id.
                self._server.call("POST", self.bank, "/mental-models", body)
        return self

    def retain(self, session, *texts, document=None):
        time = "2026-03-01T20:00:00+08:00"
        roles = ("user", "assistant") * len(texts)
        blocks = [
            f"[role: {role}]\n[timestamp: {time}]\n{text}\n[{role}:end]"
            for role, text in zip(roles, texts, strict=False)
        ]
        item = {
            "content": "\n\n".join(blocks),
            "document_id": document or session,
            "context": "omp",
            "metadata": {"session_id": session},
            "tags": self.tags,
            "timestamp": time,
        }
        self._server.call("POST", self.bank, "/memories", {"items": [item], "async": True})
        self._server.settle(self.bank)

    def recall(self, query):
        body = {"query": query, "types": ["world", "experience"], "max_tokens": 1024, "budget": "mid"}
        body |= {"tags": self.tags, "tags_match": "any"} if self.tags else {}
        return " ".join(
            row["text"] for row in self._server.call("POST", self.bank, "/memories/recall", body)["results"]
        )
