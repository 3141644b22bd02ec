import pytest

from tests.support.daemon import eventually
from tests.support.ports import reserved_port
from tests.support.shared import shared_daemon


@pytest.fixture(scope="session")
def daemon():
    """Set up by `recalld install omp`, and shared by the tests, each of which keeps to its own projects."""
    with shared_daemon() as shared:
        # The installer's own choice of port is also that of its tests, which may be running.
        shared.configure(f"compat:\n  port: {reserved_port()}\n  token: a-token-for-tests\n")
        installed = shared.cli("install", "omp")
        assert installed.returncode == 0, installed.stderr
        eventually(lambda: "compat_listening" in shared.log.read_text())
        yield shared
