import tempfile
from pathlib import Path

import pytest

from tests.peers.hindsight.server import Server, new_name


@pytest.fixture(scope="session")
def server():
    with tempfile.TemporaryDirectory(prefix="hs", dir="/tmp") as folder, Server(Path(folder)) as running:
        yield running


@pytest.fixture(autouse=True)
def relay(server):
    """Every test also shows that the server understood each field that it was sent."""
    yield server.relay
    ignored = server.relay.ignored
    server.relay.reset()
    assert ignored == []


@pytest.fixture
def bank():
    return new_name("bank")


@pytest.fixture
def connect(server, bank, make_daemon):
    """Starts a daemon on the test's own bank."""

    def start(config="", **settings):
        return make_daemon(**server.settings(bank) | settings).configure(config).start()

    return start
