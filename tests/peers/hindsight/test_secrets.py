"""Secrets neither go to the server in a query, nor come back from it."""

from tests.support.secrets import RANDOM
from tests.support.work import ran, work


def test_a_query_carries_no_secret_and_no_private_text(connect, relay):
    daemon = connect()
    daemon.tell("The otter feed is open.")
    asked = f"Is the otter feed open? API Key: {RANDOM} <private>{'quokka ' * 200}</private>"
    assert daemon.texts(asked) == ["The otter feed is open."]
    daemon.context(asked)
    sent = b"".join(body for _method, _path, body in relay.requests).decode()
    assert "otter feed open?" in sent
    assert RANDOM not in sent and "quokka" not in sent


def test_a_secret_that_the_server_holds_is_masked_when_recalled_and_can_be_forgotten(connect, server, bank):
    daemon = connect()
    item = {"content": f"The otter feed has API Key: {RANDOM}", "document_id": "earlier", "tags": ["project:p"]}
    server.call("POST", bank, "/memories", {"items": [item]})
    server.settle(bank)
    assert daemon.texts("otter feed") == ["The otter feed has API Key: [redacted]"]
    daemon.call("forget", containing=RANDOM, confirm=True)
    assert server.facts(bank) == []


def test_no_command_path_or_branch_reaches_the_server(connect, relay):
    daemon = connect()
    done = {"files": ["quokka.py"], "commands": ran("make quokka-feed"), "branch": "quokka"}
    work(daemon, "Open the otter feed.", "The otter feed is open to all keepers.", **done)
    assert "make quokka-feed" in daemon.context("continue")["text"]
    sent = b"".join(body for _method, _path, body in relay.requests).decode()
    assert "otter feed" in sent and "quokka" not in sent
