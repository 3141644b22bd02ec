import pytest

from tests.peers.omp.program import Program
from tests.support.daemon import eventually


@pytest.fixture
def omp(daemon, model):
    return Program(daemon, model)


def tool_result(model):
    return [message for message in model.requests[-1]["messages"] if message["role"] == "tool"][-1]["content"]


@pytest.mark.parametrize(
    ("scoping", "folder", "label"),
    [
        ("per-project-tagged", "支付 Shop", "支付 shop"),
        ("per-project", "记账 Blog", "记账 blog"),
        ("global", "wiki", "omp"),
    ],
)
def test_omp_shares_a_projects_memory_with_other_harnesses(daemon, model, omp, scoping, folder, label):
    daemon.tell("The staging server is called atlas.", project=label)
    daemon.tell("The staging server is called borealis.", project="elsewhere")
    before = daemon.stored()
    with omp.session(folder, HINDSIGHT_SCOPING=scoping) as say:
        say("What is the staging server called?")
        heard = model.heard()
        assert "called atlas" in heard and "borealis" not in heard
        eventually(lambda: daemon.stored() == before + 2)
        say("数据库备份放在青鸟机房。")
        (memory,) = eventually(lambda: daemon.recall("青鸟", project=label, types=["world"]))
    daemon.flush()
    assert daemon.stored() == before + 4
    assert (memory["text"], memory["time"][-6:]) == ("数据库备份放在青鸟机房。", "+08:00")
    assert daemon.texts("青鸟", project="elsewhere") == []


def test_its_tools_retain_recall_and_reflect(daemon, model, omp):
    with omp.session("tools") as say:
        model.call = ("retain", {"items": [{"content": "The ferry leaves at six."}]})
        say("Keep the timetable.")
        assert eventually(lambda: daemon.recall("ferry", project="tools"))[0]["author"] == "agent"
        for tool in ("recall", "reflect"):
            model.call = (tool, {"query": "When does the ferry leave?"})
            say("Look it up.")
            assert "leaves at six" in tool_result(model)


def test_a_fork_is_given_the_models_and_revives_nothing(daemon, model, omp):
    with omp.session("forks") as say:
        say("The mascot is a walrus.")
        (walrus, *_) = eventually(lambda: daemon.recall("walrus", project="forks"))
    daemon.call(
        "hygiene", {"action": "retract", "id": walrus["id"], "project": "forks", "confirm": True, "reason": "no"}
    )
    daemon.tell("We decided to deploy with Nomad from now on.", project="forks")
    daemon.tell("We decided to try Consul.", project="forks")  # It does not stand, so no model lists it.
    daemon.call("mental-models", {"action": "refresh", "id": "project-decisions", "project": "forks"})
    model.heard()
    with omp.session("forks", "--fork", walrus["source"]["session"]) as say:
        say("Lunch is at noon.")
        (lunch, *_) = eventually(lambda: daemon.recall("lunch", project="forks"))
    heard = model.heard()
    assert "walrus" in heard and lunch["source"]["session"] != walrus["source"]["session"]
    models = heard.rpartition("<mental_models>")[2].partition("</mental_models>")[0]
    assert "deploy with Nomad" in models and "Consul" not in models
    assert daemon.texts("walrus", project="forks") == []
