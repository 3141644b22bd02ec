"""A fact that is restored does not bring the bank's default observation scope back."""


def test_a_restored_fact_is_distilled_within_its_project(server, bank, connect):
    server.configure(bank, default_observation_scopes="shared", retain_extraction_mode="concise")
    item = {"document_id": "old", "content": "The codename is pangolin.", "tags": ["project:p"]}
    server.call("POST", bank, "/memories", {"items": [item]})
    daemon, fact = connect(), server.facts(bank, q="pangolin")[0]
    for action in ("retract", "restore"):
        daemon.call("hygiene", {"action": action, "id": fact["id"], "reason": "Why.", "project": "p", "confirm": True})
    server.settle(bank)
    rows = server.call("GET", bank, "/memories/list", type="observation")["items"]
    assert {tuple(row["tags"]) for row in rows} == {("project:p",)}
