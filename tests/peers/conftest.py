import pytest

from tests.peers.harnesses.model import Model


@pytest.fixture
def model():
    yield (mock := Model())
    mock.close()
