import uuid

import pytest

from tests.support.shared import shared_daemon


@pytest.fixture(scope="session")
def shared():
    """One daemon for the tests that keep to a project of their own and leave it running."""
    with shared_daemon(log_level="debug") as daemon:
        yield daemon


@pytest.fixture
def own():
    """A name that no other test uses, for a project or a session."""
    return f"own{uuid.uuid4().hex[:12]}"
