"""recalld joins banks that omp has filled, and the two go on sharing them."""

import re

import pytest

from tests.peers.hindsight.omp import Omp
from tests.support import history
from tests.support.daemon import eventually

FIRST, SECOND = "随便问问", "测试 项目"
TAGGED = "per-project-tagged"


@pytest.fixture
def folders(root):
    for label in (FIRST, SECOND):
        (root / label).mkdir()
    return str(root / FIRST), str(root / SECOND)


def filled(server, base, scoping):
    first, second = (Omp(server, base, scoping, label).start() for label in (FIRST, SECOND))
    first.retain("omp-1", "数据库端口是多少？", "数据库端口是 5433。")
    second.retain("omp-2", "数据库端口是多少？", "数据库端口是 6543。")
    return first, second


def ports(daemon, **where):
    found = " ".join(daemon.texts("数据库端口", **where))
    return {port for port in ("5433", "6543") if port in found}


@pytest.mark.parametrize("scoping", [TAGGED, "per-project"])
def test_projects_stay_apart_and_no_model_is_made_twice(server, bank, connect, folders, scoping):
    first, second = filled(server, f"team-{bank}", scoping)
    before = {omp.bank: server.models(omp.bank) for omp in (first, second)}
    daemon = connect(hindsight__scoping=scoping, hindsight__bank_id_prefix="team")

    assert [ports(daemon, cwd=folder) for folder in folders] == [{"5433"}, {"6543"}]
    assert ports(daemon, cwd=folders[0], scope="global") == set()
    assert daemon.cli_json("isolation-check", *folders)["isolated"]
    daemon.tell("缓存用的是 Redis。", cwd=folders[1])
    assert "Redis" in second.recall("缓存 Redis") and "Redis" not in first.recall("缓存 Redis")

    for folder in (*folders, *folders):
        daemon.call("mental-models", {"action": "ensure", "cwd": folder})
    for omp in (first, second):
        models = server.models(omp.start().bank)
        own = [model["name"].lower() for model in models.values() if model["tags"] == omp.tags]
        assert own.count("project conventions") == own.count("project decisions") == 1
        assert [model["name"].lower() for model in models.values()].count("user preferences") == 1
        for name, model in before[omp.bank].items():
            assert (models[name]["tags"], models[name]["trigger"]) == (model["tags"], model["trigger"])
    if scoping == TAGGED:  # Both labels have the slug `project`, and omp gave it to the first.
        assert len(before[first.bank]) == 3 and len(models) == 5


def test_global_scoping_shares_everything_and_says_so(server, bank, connect, folders):
    filled(server, bank, "global")
    daemon = connect(hindsight__scoping="global")
    assert ports(daemon, cwd=folders[0]) == {"5433", "6543"}
    assert "no_isolation" in daemon.findings()
    checked = daemon.cli("isolation-check", *folders)
    assert checked.returncode == 1 and "unexpected" in checked.stdout
    daemon.call("mental-models", {"action": "ensure", "cwd": folders[0]})
    daemon.call("doctor")
    assert list(server.models(bank)) == ["user-preferences"]
    assert [fact["tags"] for fact in server.facts(bank)] == [[], []]


def test_an_untagged_model_that_reads_every_project_is_neither_given_nor_suggested(server, bank, connect):
    def suggested_tiers(project):
        listed = daemon.call("rules", action="list", project=project)["rules"]
        return {rule["tier"] for rule in listed if rule["state"] == "suggested"}

    omp = Omp(server, bank, TAGGED, "blog").start()
    omp.retain("omp-1", "Always use tabs in the blog.")
    for name, tags in (("habits", []), ("layout", omp.tags)):
        made = {"id": name, "name": name.title(), "source_query": "Tabs?", "tags": tags}
        server.call("POST", bank, "/mental-models", made)
    server.settle(bank)
    assert all(model["content"] for model in server.models(bank).values())
    daemon = connect()
    assert daemon.context("hello", project="shop")["standing"] == []
    assert re.findall("^## (.*)", daemon.context("hello", project="blog")["text"], re.MULTILINE) == ["Layout"]
    assert eventually(lambda: suggested_tiers("blog")) == {"project"}
    assert suggested_tiers("shop") == set()
    eventually(lambda: "model_reads_all_projects" in daemon.findings())

    daemon.call("retain", content="Answer in Chinese.", tier="global")
    daemon.flush()
    for name in ("habits", "user-preferences"):
        assert daemon.cli("mental-models", "delete", name, "--tier", "global", "--confirm").returncode == 0
    assert daemon.cli("mental-models", "ensure", "--tier", "global").returncode == 0
    assert eventually(lambda: suggested_tiers("shop")) == {"global"}
    assert [line["text"] for line in daemon.context("hello", project="shop")["standing"]] == ["Answer in Chinese."]
    cited = server.models(bank)["user-preferences"]["reflect_response"]["based_on"]["world"]
    assert [fact["text"] for fact in cited] == ["Answer in Chinese."]
    eventually(lambda: "model_reads_all_projects" not in daemon.findings())


def test_ensure_mends_a_missing_tag_accepts_a_bare_id_and_can_use_a_prefix(server, bank, connect):
    for model, tags in (("project-conventions-my-blog", []), ("project-decisions", ["project:my blog"])):
        server.call("POST", bank, "/mental-models", {"id": model, "name": model, "source_query": "?a", "tags": tags})
    connect().call("mental-models", {"action": "ensure", "project": "my blog"})
    assert {name: model["tags"] for name, model in server.models(bank).items()} == {
        "project-conventions-my-blog": ["project:my blog"],
        "project-decisions": ["project:my blog"],
        "user-preferences": [],
    }
    connect(hindsight__model_id_prefix="dsh").call("mental-models", {"action": "ensure", "project": "my blog"})
    assert "dsh-project-decisions-my-blog" in server.models(bank)


def test_global_facts_can_be_mirrored_for_omp_and_count_once_for_recalld(server, bank, connect):
    omp = Omp(server, bank, "per-project", FIRST)
    omp.retain("omp-1", "The cache is Redis.")
    daemon = connect(hindsight__scoping="per-project", hindsight__mirror_global=True)
    daemon.call("retain", content="My editor is Helix.", tier="global", project=FIRST)
    daemon.flush()
    assert "Helix" in omp.recall("editor")
    (fact,) = [memory for memory in daemon.recall("editor", project=FIRST) if "Helix" in memory["text"]]
    assert fact["tier"] == "global" and daemon.call("overview", project=FIRST)["counts"]["project"]["world"] == 1

    daemon.call(
        "hygiene",
        {"action": "retract", "tier": "global", "id": fact["id"], "confirm": True, "reason": "I have moved on"},
    )
    daemon.flush()
    assert "Helix" not in omp.recall("editor") and "Redis" in omp.recall("cache")


def test_backfill_skips_a_session_that_the_bank_holds(server, bank, connect, folders):
    Omp(server, bank, TAGGED, FIRST).retain("held", "The cache is Redis.", document="held-1772366400000")
    daemon = connect()
    for session, text in (("held", "The cache is Redis."), ("new", "The queue is orders.")):
        history.write("dsh", daemon.root / "user", session, folders[0], [(text, "Noted, thank you.")])
    assert daemon.cli("backfill").returncode == 0
    daemon.flush()
    assert sorted(fact["metadata"]["session_id"] for fact in server.facts(bank)) == ["held", "new"]
