import itertools

import pytest
from playwright.sync_api import expect

from tests.peers.browser.chromium import Tab, chromium
from tests.support.shared import shared_daemon

expect.set_options(timeout=30_000)
_numbers = itertools.count(1)


@pytest.fixture(scope="session")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def daemon():
    with shared_daemon(kb__passages=9) as daemon:
        yield daemon


@pytest.fixture
def project():
    return f"project-{next(_numbers)}"


@pytest.fixture
def tab(browser, daemon, project):
    """Every test also shows that the page logged no error and asked no other host."""
    with Tab(browser, daemon, project) as opened:
        yield opened
