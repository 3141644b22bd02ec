"""Notes among a server's results."""

from tests.integration.test_notes_in_recall import ID, MERCHANT, QUESTION, Workspace


def test_recall_and_reflect_cover_notes_beside_the_servers_memories(connect):
    shop = Workspace(daemon := connect())
    shop.write("merchant", MERCHANT)
    daemon.tell("The sandbox merchant id was issued in May.", cwd=shop.cwd)
    (fact, *_) = (found for found in shop.ids() if found != ID)
    assert ID in shop.ids()
    assert MERCHANT in shop.tool("memory_reflect", query=QUESTION)["answer"]
    assert fact in [found["id"] for found in shop.tool("memory_recall", id=fact)["memories"]]
    assert shop.tool("memory_correct", action="retract", id=fact, reason="wrong", confirm=True)["state"] == "retracted"
