import pytest

AMOUNTS = "Always store amounts as integer cents, never floats."
QUEUE = "We decided to always use Postgres for job queues."
DEPLOY = "The deploy script lives in ops/ship.sh and takes the region as its argument."
SURE = {"confirm": True, "reason": "wrong"}


def test_a_session_is_told_rules_that_share_no_word_with_its_prompt(p, other):
    p.tell(f"Starting on invoices. {AMOUNTS}", "Added the model. All 41 tests pass.", session="first")
    p.tell("以后注释一律写中文", "已经改好了，测试通过。")
    p.tell(QUEUE, "Done.")
    p.tell("don't commit yet, I want to look at it first", "Waiting.")
    p.consolidate()
    assert p.observations() == {AMOUNTS, "以后注释一律写中文", QUEUE}
    reply = p.daemon.context("add a refund endpoint", project=p.label)
    assert {line["text"] for line in reply["standing"]} == p.observations()
    assert next(line for line in reply["standing"] if line["text"] == AMOUNTS)["source"]["session"] == "first"
    assert "Postgres" in p.call("mental-models", "content", id="project-decisions")["content"]
    assert "Postgres" not in p.call("mental-models", "content", id="project-conventions")["content"]
    assert other.standing() == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Always keep sessions for 24 hours in the cache.", "From now on keep sessions for 72 hours in the cache."),
        ("We use Poetry for dependencies, not pip.", "From now on use uv for dependencies instead of Poetry."),
        ("订单超时时间一律设为30分钟", "以后订单超时时间一律改成15分钟"),
    ],
)
def test_a_changed_fact_replaces_its_observation_until_it_is_retracted(p, old, new):
    p.tell(old)
    p.consolidate()
    assert p.daemon.context("hi", "open-" + p.label, project=p.label)["standing"][0]["text"] == old
    p.tell(new)
    p.consolidate()
    assert p.observations() == {new}
    assert "Withdrawn" in p.daemon.context("hi", "open-" + p.label, project=p.label)["text"]
    fact = next(m["id"] for m in p.daemon.recall(new, project=p.label) if m["text"] == new)
    p.call("hygiene", "retract", id=fact, **SURE)
    p.consolidate()
    assert p.observations() == {old}


def test_a_rule_stops_standing_once_a_change_to_it_is_reported(p):
    p.tell(rule := "Always write unit tests with jest.")
    p.consolidate()
    assert p.standing() == [rule]
    p.tell("We ported the unit tests from jest to vitest.")
    p.consolidate()
    assert rule not in p.standing()


def test_a_rule_that_is_said_again_stands_without_a_gap(p, other):
    p.tell(AMOUNTS)
    p.consolidate()
    p.tell(AMOUNTS, session="again")
    other.tell("hello there")
    other.consolidate()  # This folds every project's repeats.
    assert p.standing() == [AMOUNTS]
    p.consolidate()
    (line,) = p.daemon.context("hi", project=p.label)["standing"]
    assert line["source"]["session"] == "again"


def test_a_rule_from_a_turn_that_is_aborted_later_goes_with_it(p):
    p.tell(AMOUNTS, session=p.label, turn="only")
    p.consolidate()
    assert p.standing() == [AMOUNTS]
    p.daemon.call(
        "events", {"type": "turn/end", "session": p.label, "harness": "test", "turn": "only", "reason": "aborted"}
    )
    p.daemon.flush()
    assert p.standing() == []


def test_caps_and_the_one_budget_hold_and_global_content_is_global_only(make_daemon, tenant):
    daemon = make_daemon(consolidation__project_cap=6, mental_models__max_lines=4, upkeep__pages_enabled=False).start()
    p, other = tenant(daemon), tenant(daemon)
    for subject in ("emails", "passwords", "tokens", "addresses", "phones", "cookies", "salaries", "birthdays"):
        p.tell(f"Never expose {subject}.")
    p.tell(short := "In every repo, keep answers short.")
    p.call("mental-models", "ensure", id="exposure", source_query="never expose emails", tier="global")
    p.consolidate()
    p.consolidate(tier="global")
    assert len(p.observations()) == 6
    reply = daemon.context("hi", project=p.label)
    assert len(reply["standing"]) == 4
    assert short in reply["text"]
    assert "5 more rules" in reply["text"]
    assert other.standing() == [short]
    tools = {tool["name"] for tool in daemon.client.call("tools")["tools"]}
    assert "memory_hygiene" in tools
    assert not tools & {"memory_pages", "memory_initiative"}
    assert p.refusal("pages", "list") == "pages_disabled"


def test_built_in_models_exist_by_themselves_and_stay_deleted_until_asked_for(p):
    def ids():
        return [model["id"] for model in p.call("mental-models", "list")["models"]]

    assert ids() == ["project-conventions", "project-decisions", "user-preferences"]
    assert p.call("mental-models", "content", id="user-preferences")["tier"] == "global"
    p.tell(AMOUNTS)
    assert p.refusal("mental-models", "delete", id="project-conventions") == "confirm_required"
    p.call("mental-models", "delete", id="project-conventions", confirm=True)
    p.consolidate()
    assert (ids(), p.standing()) == (["project-decisions", "user-preferences"], [AMOUNTS])
    assert p.call("mental-models", "ensure")["created"] == ["project-conventions"]
    assert AMOUNTS in p.call("mental-models", "content", id="project-conventions")["content"]


def test_a_model_is_a_recipe_plus_generated_content(p, other):
    def model(action, **fields):
        return p.call("mental-models", action, id="deploys", **fields)

    p.tell(DEPLOY)
    assert p.refusal("mental-models", "ensure", id="deploys") == "source_query_required"
    assert p.refusal("mental-models", "ensure", id="../x", source_query="q") == "invalid"
    assert model("ensure", source_query="deploy script")["created"] == ["deploys"]
    assert model("ensure", source_query="something else")["created"] == []
    first = model("content")
    assert (DEPLOY in first["content"], first["is_stale"], first["source_query"]) == (True, False, "deploy script")
    assert DEPLOY in p.standing()
    assert other.refusal("mental-models", "content", id="deploys") == "not_found"
    p.tell("The rollback procedure is in the runbook.")
    patched = model("patch", source_query="rollback procedure")
    assert (patched["content"], patched["is_stale"]) == (first["content"], True)
    assert "runbook" in model("dry-run")["content"]
    assert model("content") == patched
    refreshed = model("refresh")
    assert ("runbook" in refreshed["content"], refreshed["is_stale"]) == (True, False)
    assert refreshed["last_refreshed_at"] > first["last_refreshed_at"]
    assert p.refusal("mental-models", "clear", id="deploys") == "confirm_required"
    assert model("clear", confirm=True)["content"] == ""
    assert "runbook" in p.cli("mental-models", "refresh", "deploys")


def test_pages_form_a_tree_and_follow_memory(p, other):
    p.tell(DEPLOY)
    page = p.call("pages", "create", name="Deploys", source_query="deploy script", folder=" Guides / Ops/")
    p.call("pages", "create", name="发布流程", source_query="小程序提审")
    assert p.refusal("pages", "create", name="deploys", source_query="q", folder="guides/ops") == "name_taken"
    tree = p.call("pages", "list")
    assert tree["folders"][0]["folders"][0]["pages"][0]["id"] == page["id"]
    assert [found["name"] for found in tree["pages"]] == ["发布流程"]
    assert "Guides/\n  Ops/\n    Deploys" in p.cli("pages", "list")
    for query, names in [("region", ["Deploys"]), ("提审", ["发布流程"]), ("zeppelin", []), ("???", [])]:
        assert [found["name"] for found in p.call("pages", "search", query=query)["pages"]] == names
    assert other.call("pages", "search", query="region")["pages"] == []
    assert other.refusal("pages", "delete", id=page["id"], confirm=True) == "not_found"
    assert p.refusal("pages", "update", id=page["id"], content="my own text") == "invalid"
    assert p.call("pages", "update", id=page["id"], name="Shipping")["content"] == page["content"]
    p.tell("The deploy script refuses a dirty tree.")
    assert p.call("pages", "read", id=page["id"])["is_stale"]
    p.consolidate()
    assert "dirty tree" in p.call("pages", "read", id=page["id"])["content"]
    assert p.standing() == []
    assert p.refusal("pages", "delete", id=page["id"]) == "confirm_required"
    p.call("pages", "delete", id=page["id"], confirm=True)
    assert p.refusal("pages", "read", id=page["id"]) == "not_found"


def test_an_initiative_is_a_page_and_a_marker_linked_both_ways(p):
    about = {"name": "Refund flow", "content": "Let support refund an invoice in part."}
    page = p.call("initiative", "capture", **about)
    assert p.call("initiative", "capture", **about)["id"] == page["id"]
    (marker,) = p.daemon.recall("refund flow", project=p.label)
    assert (page["folder"], page["marker"]) == ("Initiatives", marker["id"])
    assert f"[[page:{page['id']}]]" in marker["text"]
    assert about["content"] in page["content"]
    assert [found["id"] for found in p.call("initiative", "list")["initiatives"]] == [page["id"]]
    p.call("pages", "delete", id=page["id"], confirm=True)
    assert p.texts("refund flow") == []


def test_an_initiative_that_is_captured_anew_keeps_only_its_latest_purpose(p):
    p.call("initiative", "capture", name="退款流程", content="客服可以部分退款")
    page = p.call("initiative", "capture", name="退款流程", content="只退全款")
    assert p.call("initiative", "capture", name="退款流程")["marker"] == page["marker"]
    assert "只退全款" in page["source_query"] and "部分" not in str(page)
    assert p.texts("退款流程") == [f"Initiative [[page:{page['id']}]] 退款流程: 只退全款"]


def test_a_page_is_not_said_to_have_moved(p):
    page = p.call("pages", "create", name="Logs", source_query="logs", folder="Guides")["id"]
    assert p.refusal("pages", "update", id=page, name="Logging", folder="Archive") == "invalid"
    assert p.call("pages", "update", id=page, name="Logging", folder="Guides")["name"] == "Logging"


def test_reflection_is_a_labelled_dated_digest_or_not_found(p, other):
    p.tell(DEPLOY, time="2026-02-03T23:30:00+08:00")
    reply = p.call("reflect", query="where is the deploy script?")
    assert (reply["found"], reply["generated"]) == (True, False)
    assert "digest of quoted evidence" in reply["answer"]
    assert f"- [2026-02-03, user, id {reply['sources'][0]['id']}] {DEPLOY}" in reply["answer"]
    assert [source["text"] for source in reply["sources"]] == [DEPLOY]
    assert DEPLOY in p.cli("reflect", "deploy script")
    for missed in (p.call("reflect", query="zeppelin maintenance"), other.call("reflect", query="deploy script")):
        assert (missed["found"], missed["sources"], missed["answer"][:9]) == (False, [], "Not found")


def test_a_model_reaches_each_action_as_a_tool_but_no_other_project(shared, root):
    def tool(name, /, **arguments):
        return shared.call("tools/call", name=f"memory_{name}", arguments=arguments, cwd=str(root))

    shared.tell(AMOUNTS, cwd=str(root))
    tool("retain", content=DEPLOY)
    shared.flush()
    assert tool("hygiene", action="consolidate")["observations"] == 1
    assert tool("reflect", query="integer cents")["found"]
    assert AMOUNTS in tool("mental_models", action="content", id="project-conventions")["content"]
    assert tool("operations", action="list")["operations"]
    page = tool("initiative", action="capture", name="Refunds")["id"]
    assert tool("pages", action="read", id=page)["name"] == "Refunds"
    assert tool("status")["counts"]["project"]["world"] == 3
    everywhere = {"name": "memory_operations", "arguments": {"action": "list", "all_projects": True}}
    assert shared.refusal("tools/call", everywhere) == (422, "unknown_argument")
