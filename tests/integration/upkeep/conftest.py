import itertools
from datetime import UTC, datetime

import pytest

from tests.support.daemon import eventually
from tests.support.llm import MockLlm
from tests.support.shared import shared_daemon

_numbers = itertools.count(1)


class Tenant:
    """One project of a daemon, so that tests can share the daemon."""

    def __init__(self, daemon, label=None):
        self.daemon = daemon
        self.label = label or f"project-{next(_numbers)}"

    def call(self, route, action=None, **fields):
        return self.daemon.call(route, {"action": action, "project": self.label} | fields)

    def refusal(self, route, action=None, **fields):
        return self.daemon.refusal(route, {"action": action, "project": self.label} | fields)[1]

    def keep(self, text, **fields):
        self.call("retain", content=text, **fields)
        self.daemon.flush()
        return self.daemon.sql("SELECT uid FROM memories WHERE type = 'world' ORDER BY id DESC LIMIT 1")[0][0]

    def tell(self, *texts, **fields):
        self.daemon.tell(*texts, project=self.label, **fields)

    def texts(self, query, **fields):
        return self.daemon.texts(query, project=self.label, **fields)

    def consolidate(self, **fields):
        eventually(lambda: self.call("hygiene", "consolidate", **fields)["operation"]["state"] == "done")

    def observations(self):
        rows = self.daemon.sql(
            "SELECT text FROM memories JOIN projects ON projects.id = project WHERE type = 'observation' AND label = ?",
            self.label,
        )
        return {text for (text,) in rows}

    def standing(self):
        return [line["text"] for line in self.daemon.context("hi", project=self.label)["standing"]]

    def cli(self, *words):
        done = self.daemon.cli(*words, "--project", self.label)
        assert done.returncode == 0, done.stderr
        return done.stdout


@pytest.fixture(scope="package")
def shared():
    with shared_daemon("projects: {locked: {write_enabled: false}}") as daemon:
        yield daemon


@pytest.fixture
def make_daemon(make_daemon):
    """These live at noon, since runs, backups and the LLM's cap go by the local date and hour."""

    def make(**settings):
        daemon = make_daemon(upkeep__nightly_at="03:30", **settings)
        daemon.env["TZ"] = f"NOON{datetime.now(UTC).hour - 12:+}"
        return daemon

    return make


@pytest.fixture
def tenant():
    return Tenant


@pytest.fixture
def p(shared):
    # Curation leaves a consolidation behind, which folds the repeats of every project.
    shared.await_consolidations()
    return Tenant(shared)


@pytest.fixture
def other(shared):
    return Tenant(shared)


@pytest.fixture
def llm():
    with MockLlm() as mock:
        yield mock
