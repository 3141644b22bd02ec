import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.daemon import PRESETS, Daemon

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

PRESETS["context__deadline_ms"] = 60_000  # A loaded machine can miss the usual one.
PRESETS["upkeep__nightly_at"] = f"{datetime.now() - timedelta(hours=2):%H:%M}"  # No test meets a run by chance.


def pytest_configure(config):
    config.addinivalue_line("markers", "true_start: run the real executable instead of forking one")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    Daemon.forking = not item.get_closest_marker("true_start")


@pytest.fixture
def root():
    """A temporary folder whose path is short enough to hold a socket."""
    with tempfile.TemporaryDirectory(prefix="rd", dir="/tmp") as folder:
        yield Path(folder).resolve()


@pytest.fixture
def make_daemon(root):
    """Makes daemons that have not been started, and kills them at the end."""
    made = []

    def make(**settings):
        made.append(Daemon(root / str(len(made)), **settings))
        return made[-1]

    yield make
    for daemon in made:
        daemon.kill()


@pytest.fixture
def daemon(make_daemon):
    return make_daemon().start()


@pytest.fixture
def semantic_daemon(make_daemon):
    return make_daemon(semantic=True).start()
