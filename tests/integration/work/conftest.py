import uuid

import pytest

from tests.support.shared import shared_daemon
from tests.support.work import work


@pytest.fixture(scope="package")
def shared():
    with shared_daemon() as running:
        yield running


class Project:
    """One project of the shared daemon, named by a label or by a folder."""

    def __init__(self, daemon, **where):
        self.daemon = daemon
        self.where = where or {"project": uuid.uuid4().hex}

    def work(self, prompt, answer, **fields):
        return work(self.daemon, prompt, answer, **self.where | fields)

    def context(self, prompt, session=None, **fields):
        return self.daemon.context(prompt, session, **self.where | fields)

    def later(self, prompt, **fields):
        """The block for a prompt that is not its session's first."""
        session = uuid.uuid4().hex
        self.context("ok", session)
        return self.context(prompt, session, **fields)

    def call(self, route, **fields):
        return self.daemon.call(route, self.where | fields)

    def found(self, **fields):
        return [memory["text"] for memory in self.call("recall", **fields)["memories"]]

    def id_of(self, text):
        return next(one["id"] for one in self.call("recall", query=text)["memories"] if text in one["text"])


@pytest.fixture
def project(shared):
    return Project(shared)


@pytest.fixture
def project_at(shared):
    return lambda folder: Project(shared, cwd=str(folder))
