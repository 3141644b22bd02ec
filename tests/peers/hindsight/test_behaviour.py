"""The back-end contract, on a Hindsight server in each way of keeping projects apart."""

import pytest

from tests.integration.test_backend_contract import *  # noqa: F403
from tests.peers.hindsight.server import new_name
from tests.support.shared import shared_daemon


@pytest.fixture(scope="module", params=["per-project-tagged", "per-project"])
def daemon(request, server):
    with shared_daemon(**server.settings(new_name("bank")) | {"hindsight__scoping": request.param}) as running:
        yield running
