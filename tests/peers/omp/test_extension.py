"""recalld's extension in the real omp."""

from pathlib import Path

from recalld.client import kept_out
from tests.peers.omp.program import Program
from tests.support.daemon import eventually
from tests.support.ports import reserved_port
from tests.support.woken import is_up, started_on_demand

QUESTION = "What is the staging server called?"
SIGNS = ("called atlas", "Nomad", "long-term memory", '"name": "recall"', '"name": "retain"', '"name": "reflect"')


def signs_of_memory(model):
    heard = model.heard()
    return tuple(sign for sign in SIGNS if sign in heard)


def teach(daemon, project):
    daemon.tell("The staging server is called atlas.", project=project)
    daemon.tell("We decided to deploy with Nomad from now on.", project=project)
    daemon.call("mental-models", {"action": "refresh", "id": "project-decisions", "project": project})


def test_a_kept_out_session_stays_out_when_it_is_forked_resumed_or_branched(daemon, model):
    omp = Program(daemon, model)
    teach(daemon, "private")
    with omp.session("private", RECALLD_ENABLED="false") as say:
        say(f"Between us, narwhal. {QUESTION}")
        private = say(command="get_state")
    assert "narwhal" in str(model.requests) and not signs_of_memory(model)
    assert kept_out.holds(str(daemon.home), "omp", private["sessionId"])
    with omp.session("private", "--fork", private["sessionId"]) as say:
        say(QUESTION)
        assert not signs_of_memory(model)
        say(command="new_session")
        say(QUESTION)
        assert signs_of_memory(model) == SIGNS
        say(command="switch_session", sessionPath=private["sessionFile"])
        say(QUESTION)
        say(command="branch", entryId=say(command="get_branch_messages")["messages"][-1]["entryId"])
        say(QUESTION)
        assert "narwhal" in str(model.requests[-1]) and not signs_of_memory(model)
        say(command="new_session")
        say("Lunch is at one.")
        eventually(lambda: daemon.recall("lunch", project="private"))
    assert not [file for file in daemon.files_holding("narwhal") if daemon.home in file.parents]
    assert "backend: hindsight" in Path(daemon.env["HOME"], ".omp/agent/config.yml").read_text()


def test_omp_starts_the_daemon_and_catches_up_with_it(make_daemon, model):
    daemon = make_daemon().configure(f"compat:\n  port: {reserved_port()}\n  token: a-token-for-tests\n").start()
    daemon.cli("install", "omp")
    teach(daemon, "shop")
    daemon.stop()
    with started_on_demand(daemon), Program(daemon, model).session("shop") as say:
        say("Lunch is at noon.")
        eventually(lambda: is_up(daemon))
        say(QUESTION)
        assert signs_of_memory(model) == SIGNS
        eventually(lambda: daemon.recall("lunch", project="shop"))
