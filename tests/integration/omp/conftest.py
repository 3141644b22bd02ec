from functools import partial

import pytest

from tests.support.omp import Omp, listening
from tests.support.shared import shared_daemon

SWITCHES = """
projects:
  switched-off: {enabled: false}
  read-only: {write_enabled: false}
  on-request: {auto_retain: false}
"""


@pytest.fixture(scope="module")
def daemon():
    """Shared by a module's tests, each of which keeps to its own projects."""
    with shared_daemon(SWITCHES, **listening()) as shared:
        yield shared


@pytest.fixture
def connect(daemon):
    return partial(Omp, int(daemon.env["RECALLD_COMPAT__PORT"]))


@pytest.fixture
def omp(connect):
    return connect()
