import pytest

from tests.integration.test_authors import Checkout
from tests.support.shared import shared_daemon


class Ruled(Checkout):
    """A project, seen through its rules."""

    def rules(self, state=None):
        listed = self.daemon.call("rules", self.where | {"action": "list"})["rules"]
        return [rule for rule in listed if state in (None, rule["state"])]

    def texts(self, state):
        return [rule["text"] for rule in self.rules(state)]

    def decide(self, action, about, **fields):
        (rule,) = (rule for rule in self.rules() if about in rule["text"])
        return self.call("rules", action=action, id=rule["id"], **fields)

    def context(self, prompt="ok", session=None, **fields):
        return self.daemon.context(prompt, session, **self.where | fields)

    def standing(self):
        return [line["text"] for line in self.context()["standing"]]

    def observations(self, tier="project"):
        self.call("hygiene", action="consolidate", tier=tier)
        self.daemon.await_consolidations()
        return [one["text"] for one in self.facts(types=["observation"], tier=tier)]


@pytest.fixture(scope="package")
def shared():
    with shared_daemon() as daemon:
        yield daemon


@pytest.fixture
def p(shared):
    return Ruled(shared)


@pytest.fixture
def other(shared):
    return Ruled(shared)


@pytest.fixture
def alone(make_daemon):
    """A project in a daemon of its own, for what reaches the global tier or the whole home."""
    return Ruled(make_daemon().start())
