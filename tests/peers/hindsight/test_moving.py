from tests.peers.hindsight.omp import Omp
from tests.support.moving import HISTORY, LONG, document, exported, fill, imported, lines_of, memories_of, write
from tests.support.omp import Omp as OmpOnRecalld
from tests.support.omp import listening


def words(file):
    return sorted(word for memory in memories_of(file) for word in memory["text"].split() if "[[page:" not in word)


def test_a_store_moves_to_a_server_and_back(make_daemon, connect, server, bank, root):
    old, remote, new = make_daemon().start(), connect(), make_daemon().start()
    fill(old)
    first = exported(old, root / "first.jsonl")

    assert imported(remote, first)["new"]["memories"] == len(memories_of(first))
    assert remote.stored() == old.stored()
    assert any("always deploy with Nomad" in text for text in remote.texts("deploy Nomad"))
    assert not any("walrus" in text for text in remote.texts("mascot walrus"))
    assert remote.call("backfill", turns=[HISTORY])["messages"] == {"known": 1}
    (initiative,) = remote.call("initiative", action="list", project="p")["initiatives"]
    assert initiative["marker"]
    held = len(server.facts(bank))
    assert imported(remote, first)["new"] == {}
    assert len(server.facts(bank)) == held

    server.settle(bank)
    second = exported(remote, root / "second.jsonl")
    assert words(second) == words(first)
    assert "memories" not in imported(old, second)["new"]
    imported(new, second)
    assert new.stored() == old.stored()
    assert new.texts("staging port")[0] == "The staging port is 9456."
    assert new.texts("gatekeeper")[0] in LONG
    assert new.recall("读写分离", project="支付 系统")[0]["time"] == "2026-03-01T09:30:00+08:00"
    assert new.recall("terse answers")[0]["tier"] == "global"
    assert new.texts("walrus") == new.texts("读写分离") == []
    assert "deploys" in [model["id"] for model in new.call("mental-models", action="list", project="p")["models"]]
    changed = {one["history"][0]["action"]: one["id"] for one in memories_of(second) if "history" in one}
    assert changed.keys() == {"retract", "correct"}
    new.call("hygiene", action="restore", id=changed["retract"], project="p", confirm=True)
    assert new.texts("walrus") == ["The mascot is a walrus."]


def test_what_omp_put_on_a_server_moves_to_the_embedded_store(make_daemon, connect, server, bank, root):
    Omp(server, bank, "per-project-tagged", "记账").start().retain("s1", "Which queue do we use?", "We use NATS.")
    remote, local = connect(), make_daemon().start()
    file = exported(remote, root / "all.jsonl")
    assert imported(remote, file)["new"] == {}

    imported(local, file)
    (answer,) = local.recall("NATS", project="记账", types=["experience"])
    assert (answer["text"], answer["source"]["session"]) == ("We use NATS.", "s1")
    assert local.stored() == 2
    assert {"project-conventions", "project-decisions"} <= {m["id"] for m in lines_of(file, "model") if m["project"]}


def test_a_bank_of_several_pages_is_exported_whole(connect, server, bank, root):
    server.configure(bank, enable_auto_consolidation=False)
    remote = connect()
    first = write(root / "first.jsonl", *(document(f"d{n}", f"Crate {n} is sealed.") for n in range(520)))
    assert imported(remote, first)["new"] == {"memories": 520}
    assert words(exported(remote, root / "second.jsonl")) == words(first)


def test_a_home_changes_its_back_end_and_omp_carries_on(make_daemon, server, bank, root):
    daemon = make_daemon(**(settings := listening())).start()
    omp = OmpOnRecalld(settings["compat__port"], "记账")
    omp.retain("We use NATS.")
    file = exported(daemon, root / "all.jsonl")
    daemon.env |= {f"RECALLD_{name.upper()}": value for name, value in server.settings(bank).items()}
    assert imported(daemon.restart(), file)["new"] == {"memories": 1}
    omp.retain("We use NATS.", "NATS it is.")
    assert sorted(omp.texts("NATS")) == ["We use NATS.", "assistant: NATS it is."]
    assert daemon.stored() == 2
