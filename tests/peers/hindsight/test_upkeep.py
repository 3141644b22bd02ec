"""Upkeep on a server that others share: nothing of theirs changes unless the user asks."""

from tests.peers.hindsight.omp import Omp
from tests.support.daemon import eventually

TEXT = "The nightly export writes its archive to the shared reports bucket and then notifies the finance channel"


def test_the_nightly_run_prunes_and_sets_missions_only_when_asked(server, bank, connect):
    theirs = {"scopes": [{"tags": ["project:legal"], "tags_match": "all"}], "observations_mission": "Keep it all."}
    server.configure(bank, consolidation_strategies=[theirs])
    daemon = connect(consolidation__project_cap=12)
    for text in (f"{TEXT}!", f"{TEXT}."):
        daemon.tell(text)
    (report,) = daemon.call("hygiene/nightly")["run"]["tiers"]
    assert (report["pruned"], report["audit"]["near_duplicates"], len(server.facts(bank))) == (0, 1, 2)
    assert list(server.call("GET", bank, "/config")["overrides"]) == ["consolidation_strategies"]

    def strategy(project):
        return daemon.call("hygiene", {"action": "strategies-preview", "project": project})["scopes"][0]

    assert strategy("p")["cap"] is None
    daemon.env |= {"RECALLD_HINDSIGHT__NIGHTLY_PRUNE": "true", "RECALLD_HINDSIGHT__APPLY_MISSIONS": "true"}
    run = daemon.restart().call("hygiene/nightly")["run"]
    assert (len(server.facts(bank)), strategy("p")["cap"], strategy("legal")["mission"]) == (1, 12, "Keep it all.")
    assert daemon.call("hygiene/undo", run=run["id"])["restored"] == 1 and len(server.facts(bank)) == 2


def test_a_fact_that_differs_is_not_pruned_and_one_that_was_comes_back(server, bank, connect):
    daemon = connect(hindsight__nightly_prune=True)
    for when in ("before", "after"):
        daemon.tell(f"{TEXT} {when} the audit.")
    daemon.call("hygiene/nightly")
    assert len(server.facts(bank)) == 2
    (group,) = daemon.call("hygiene", {"action": "preview", "project": "p"})["groups"]
    daemon.call("hygiene", {"action": "prune", "project": "p", "dry_run": False, "id": group["duplicates"][0]["id"]})
    assert len(server.facts(bank)) == 1
    daemon.sql("UPDATE history SET reason = '100% the same as ' || replaced_by")  # As 0.1.0 left it.
    daemon.sql("DELETE FROM reviewed_prunes")
    daemon.restart()
    eventually(lambda: len(server.facts(bank)) == 2)


def test_a_correction_holds_against_echoes_on_the_server(server, bank, connect):
    daemon, question = connect(), "What is the API rate limit?"
    old, new = (f"The API rate limit is {limit} requests per minute." for limit in (100, 500))
    bystander = "The webhook rate limit is 100 requests per minute."
    daemon.tell(old)
    (fact,) = daemon.recall(question)
    daemon.tell("how fast may clients call?", f"Got it. {old}")
    daemon.tell("Remember the API rate limit is 100 requests per minute")
    daemon.tell(bystander)
    deed = {"id": fact["id"], "project": "p", "confirm": True, "reason": "wrong"}
    reply = daemon.call("hygiene", {"action": "correct", "content": new} | deed)
    assert len(reply["still_said"]) == 2
    daemon.tell("and the limit again?", old)
    daemon.restart()
    assert {one["text"] for one in daemon.recall(question) if not one["earlier"] and "00" in one["text"]} == {
        new,
        bystander,
    }
    block = daemon.context(question)["text"]
    assert new in block
    outdated = [entry for entry in block.split("\n- ") if "API rate limit is 100" in entry]
    assert outdated and all("earlier" in entry.splitlines()[0] for entry in outdated)
    answer = daemon.call("reflect", query=question, project="p")["answer"]
    assert new in answer
    outdated = [entry for entry in answer.split("\n- ") if "API rate limit is 100" in entry]
    assert outdated and all("earlier" in entry.partition("]")[0] for entry in outdated)
    daemon.call("hygiene", {"action": "restore"} | deed)
    assert sum(old in one["text"] and not one["earlier"] for one in daemon.recall(question)) == 3


def test_what_the_servers_llm_writes_from_an_echo_is_not_passed_on(relay, connect):
    daemon, old, sound = connect(), "Deploys go through the Jenkins job shop-deploy.", "Amounts are stored in cents."
    daemon.tell(old)
    daemon.tell(sound)
    fact = next(one for one in daemon.recall(old) if one["text"] == old)
    daemon.call("hygiene", {"action": "retract", "id": fact["id"], "project": "p", "confirm": True, "reason": "wrong"})
    model = {"id": "own-p", "name": "Own", "tags": ["project:p"], "source_query": "?", "max_tokens": 100}
    model |= {"content": f"- {old}\n- {sound}", "created_at": None, "last_refreshed_at": None}
    written = {
        "mental-models": {"items": [model], "total": 1},
        "reflect": {"text": old, "based_on": {"memories": [{"id": daemon.recall(sound)[0]["id"]}]}},
    }
    relay.fault = lambda _method, path: written.get(path.rpartition("/")[2])
    daemon.restart()
    assert eventually(lambda: [line["text"] for line in daemon.context("ok")["standing"]]) == [sound]
    assert "Jenkins" not in daemon.call("reflect", query="how do we deploy?", project="p")["answer"]


def test_the_sweep_retries_within_a_bound_and_never_puts_back_an_old_transcript(server, relay, bank, connect):
    omp = Omp(server, bank, "per-project-tagged", "p")
    relay.poison = "hemlock"
    omp.retain("outdated", "The host is hemlock.")
    omp.retain("outdated", "The host is oak.")
    omp.retain("hopeless", "The proxy is hemlock.")
    daemon = connect(upkeep__stuck_minutes=0.02)

    def given_up():
        return [one["message"] for one in daemon.status()["findings"] if one["code"] == "hindsight_operations_failed"]

    # A try is counted before it is sent, so only the finding shows that the last one is over.
    eventually(lambda: any(message.startswith("2 operation(s)") for message in given_up()))
    assert daemon.sql("SELECT tries FROM hindsight_retries") == [(3,), (3,)]
    assert sum(path.endswith("/retry") for _method, path, _body in relay.requests) == 3

    listed = daemon.call("operations", {"action": "list", "state": "failed", "project": "p"})["operations"]
    failed = next(work for work in listed if work["kind"] == "retain")
    assert "embedder is broken" in failed["error"]
    deed = {"id": failed["id"], "project": "p", "confirm": True}
    assert daemon.refusal("operations", {"action": "delete"} | deed) == (409, "holds_unretained_turns")
    relay.poison = None
    daemon.call("operations", {"action": "retry"} | deed)
    server.settle(bank)
    assert sorted(daemon.texts("host proxy")) == ["The host is oak.", "The proxy is hemlock."]


def test_a_timeout_says_whose_it_was(relay, connect):
    daemon = connect(hindsight__llm_timeout_seconds=0.5)
    for fault, code in (("hang", "recalld_timeout"), (504, "hindsight_timeout")):
        relay.fault = lambda _method, path, fault=fault: fault if path.endswith("/reflect") else None
        assert daemon.refusal("reflect", query="What was decided?", project="p") == (503, code)


def test_an_initiative_is_tagged_and_its_marker_survives_rewording(server, bank, connect):
    daemon = connect()
    capture = {"action": "capture", "name": "Refunds", "content": "Let customers ask for them.", "project": "p"}
    page = daemon.call("initiative", capture)
    assert page["content"], "the page must read the project's facts, which lack its second tag"
    stored = server.call("GET", bank, f"/knowledge-base/pages/{page['id']}")
    assert sorted(stored["tags"]) == ["knowledge:feature-work", "project:p"]
    server.call("PATCH", bank, f"/memories/{page['marker']}", {"text": "The user has begun work on refunds."})
    assert daemon.call("initiative", capture)["marker"] == page["marker"] and len(server.facts(bank)) == 1
