from tests.support import history
from tests.support.daemon import eventually


def test_backfill_skips_a_session_that_another_client_put_in_the_bank(server, bank, connect):
    item = {"content": "my server is atlas", "document_id": "theirs", "tags": ["project:shop"]}
    server.call("POST", bank, "/memories", {"items": [item]})
    daemon = connect()
    for session, prompt in (("theirs", "my server is atlas"), ("ours", "my database is borealis")):
        history.write("codex", daemon.root / "user", session, daemon.root / "shop", [(prompt, "Noted.")])
    for options, fate in ((["--dry-run"], "new"), ([], "new"), ([], "known")):
        messages = daemon.cli_json("backfill", *options)["messages"]
        assert {name: count for name, count in messages.items() if count} == {"held": 2, fate: 2}
    eventually(lambda: "borealis" in str(server.facts(bank)))
    assert sum("atlas" in fact["text"] for fact in server.facts(bank)) == 1
