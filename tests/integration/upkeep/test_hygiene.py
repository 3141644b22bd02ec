import pytest

from recalld.client import Refused
from tests.support.daemon import eventually

RULE = "Never log customer emails, only their ids."
SURE = {"confirm": True, "reason": "it is wrong"}
BUILD = "The release build signs every artifact with the hardware key and uploads it to the internal mirror afterwards"


@pytest.mark.parametrize("action", ["retract", "restore", "correct", "supersede"])
def test_curation_without_confirmation_or_reason_touches_nothing(p, action):
    fact = p.keep(RULE)
    change = {"id": fact, "content": "Log whatever helps."}
    assert p.refusal("hygiene", action, **change, reason="why") == "confirm_required"
    assert p.refusal("hygiene", action, **change, reason="why", confirm="yes") == "invalid"
    assert p.refusal("hygiene", action, **change, **SURE, dry_run=True) == "invalid"
    if action != "restore":
        assert p.refusal("hygiene", action, **change, confirm=True, reason="  ") == "reason_required"
    assert p.texts("log emails") == [RULE]
    assert p.call("memories/history", id=fact)["history"] == []


def test_an_id_of_another_project_or_tier_is_not_found(p, other):
    fact = other.keep(RULE)
    assert p.refusal("hygiene", "retract", id=fact, **SURE) == "not_found"
    assert p.refusal("memories/history", id=fact) == "not_found"
    assert other.refusal("hygiene", "retract", id=fact, tier="global", **SURE) == "not_found"
    assert other.texts("log emails") == [RULE]


@pytest.mark.parametrize("tier", ["project", "global"])
def test_a_read_only_project_refuses_every_write(shared, tenant, tier):
    writes = {
        "hygiene": ["prune", "consolidate", "retract", "restore", "correct", "supersede"],
        "mental-models": ["ensure", "refresh", "patch", "clear", "delete"],
        "pages": ["create", "update", "delete"],
        "initiative": ["capture"],
        "operations": ["retry", "delete"],
        "memories/move": [None],
    }
    locked = tenant(shared, "locked")
    for route, actions in writes.items():
        for action in actions:
            dry_run = {"dry_run": False} if action == "prune" else {}
            assert locked.refusal(route, action, id="x", tier=tier, **SURE, **dry_run) == "write_disabled"
    assert locked.call("hygiene", "prune", tier=tier)["dry_run"]


def test_a_retracted_fact_leaves_with_its_repeats_and_comes_back_on_request(p):
    p.keep(RULE)
    fact = p.keep(RULE)
    p.consolidate()
    assert p.call("hygiene", "retract", id=fact, **SURE)["state"] == "retracted"
    p.consolidate()
    assert p.texts("log emails") == []
    assert p.refusal("hygiene", "correct", id=fact, content="Log them.", **SURE) == "not_active"
    restored = p.call("hygiene", "restore", id=fact, confirm=True)
    assert p.texts("log emails") == [RULE]
    assert [(entry["action"], entry["reason"]) for entry in restored["history"]] == [
        ("retract", "it is wrong"),
        ("restore", ""),
    ]


def test_a_correction_keeps_the_id_and_the_old_text_and_is_redacted(p):
    fact, secret = p.keep("The staging port is 6432."), "ghp_" + "a1B2" * 9
    reply = p.call("hygiene", "correct", id=fact, content=f"The staging port is 6543. {secret}", **SURE)
    assert reply["id"] == fact
    assert reply["history"][0]["old_text"] == "The staging port is 6432."
    (text,) = p.texts("staging port")
    assert "6543" in text
    assert secret not in text
    assert p.texts("6432") == []


def test_superseding_keeps_the_new_fact_and_the_audit_lists_the_old(p):
    old = p.keep("Releases go out on Tuesdays.")
    assert p.refusal("hygiene", "supersede", id=old, content="Releases go out on Tuesdays.", **SURE) == "unchanged"
    reply = p.call("hygiene", "supersede", id=old, content="Releases go out on Mondays.", **SURE)
    (found,) = p.daemon.recall("releases", project=p.label)
    assert (found["id"], found["text"]) == (reply["replaced_by"], "Releases go out on Mondays.")
    assert [item["id"] for item in p.call("hygiene", "audit")["superseded_facts"]["items"]] == [old]


def test_a_moved_fact_is_seen_by_other_projects(p, other):
    moved = p.call("memories/move", id=p.keep("The kettle is in the cupboard."), confirm=True)["replaced_by"]
    assert other.texts("kettle") == p.texts("kettle") == ["The kettle is in the cupboard."]
    other.call("hygiene", "retract", id=moved, tier="global", **SURE)
    assert p.texts("kettle") == []


@pytest.mark.parametrize("action", ["retract", "correct", "supersede"])
def test_curating_a_fact_removes_it_at_once_from_all_that_was_derived(p, action):
    fact = p.keep(RULE)
    page = p.call("pages", "create", name="Logs", source_query="log customer emails")
    p.consolidate()
    assert RULE in page["content"]
    assert p.observations() == set(p.standing()) == {RULE}
    # The follow-up consolidation is kept from running, so that it cannot be what does the removal.
    p.daemon.sql(
        "CREATE TRIGGER hold AFTER INSERT ON operations WHEN new.kind = 'consolidate' "
        "BEGIN UPDATE operations SET state = 'done' WHERE id = new.id; END"
    )
    try:
        p.call("hygiene", action, id=fact, content="Anything may be recorded.", **SURE)
    finally:
        p.daemon.sql("DROP TRIGGER hold")
    assert (p.observations(), p.standing()) == (set(), ["Anything may be recorded."] * (action != "retract"))
    assert p.call("pages", "read", id=page["id"])["content"] == ""


def test_an_observation_points_to_the_facts_to_curate(p):
    fact = p.keep(RULE)
    p.consolidate()
    (observation,) = p.daemon.recall("log emails", project=p.label, types=["observation"])
    with pytest.raises(Refused) as refused:
        p.call("hygiene", "retract", id=observation["id"], **SURE)
    assert (refused.value.code, refused.value.reply["sources"]) == ("observation_not_curatable", [fact])


def test_prune_reports_first_then_keeps_the_newest_within_one_project_and_type(p, other):
    newest = p.keep(f"{BUILD}.", time="2026-03-03T00:00:00Z")
    older = p.keep(f"{BUILD.lower()}!", time="2026-03-01T00:00:00Z")
    p.tell("go on", f"{BUILD}!")
    other.keep(f"{BUILD}...")
    for report in (p.call("hygiene", "preview", dry_run=False), p.call("hygiene", "prune")):
        (group,) = report["groups"]
        assert (group["keep"]["id"], [item["id"] for item in group["duplicates"]]) == (newest, [older])
        assert len(p.texts("release build")) == 3
    assert p.call("hygiene", "prune", dry_run=False)["pruned"] == 1
    assert set(p.texts("release build")) == {f"{BUILD}.", f"{BUILD}!"}
    assert len(other.texts("release build")) == 1
    p.call("hygiene", "restore", id=older, confirm=True)
    assert p.call("hygiene", "prune", dry_run=False)["pruned"] == 0
    assert len(p.texts("release build")) == 3


def test_like_replies_to_different_questions_are_not_duplicates(p):
    for question in ("Shall we keep the plan or switch at once?", "Should small balances be chased or written off?"):
        p.tell("next topic", question, "yes, the second one")
    kept = [group["keep"]["text"] for group in p.call("hygiene", "preview")["groups"]]
    assert kept == ["next topic"]


def test_the_audit_lists_each_kind_of_trouble(p):
    stale = p.keep("The office wifi is called Orchard.", time="2020-01-01T00:00:00Z")
    p.keep(f"{BUILD}.")
    p.keep(f"{BUILD}!")
    cited = p.keep(RULE)
    p.call("pages", "create", name="Nothing", source_query="zeppelin maintenance")
    p.consolidate()
    p.daemon.sql("DELETE FROM evidence WHERE fact = (SELECT id FROM memories WHERE uid = ?)", cited)
    p.daemon.sql(
        "INSERT INTO operations (uid, kind, project, payload, state, created, error) "
        "SELECT 'lost', 'unknown', id, '{}', 'failed', 1e9, 'It broke.' FROM projects WHERE label = ?",
        p.label,
    )
    audit = p.call("hygiene", "audit")
    assert [item["id"] for item in audit["stale_facts"]["items"]] == [stale]
    assert audit["near_duplicates"]["count"] == 1
    for name, text in [("orphaned_observations", RULE), ("empty_pages", "Nothing")]:
        assert [item["text"] for item in audit[name]["items"]] == [text]
    assert "It broke." in audit["stuck_operations"]["items"][0]["text"]
    assert "Stale facts: 1" in p.cli("hygiene", "audit")


def test_a_preference_of_several_projects_is_suggested_but_stays_where_it_is(p, other, shared, tenant):
    for project in (p, other):
        project.tell("Always squash merges, with terse subjects.")
        project.consolidate()
    audit = p.call("hygiene", "audit")
    assert audit["global_suggestions"]["count"] == 1
    assert other.label not in str(audit)
    assert tenant(shared).standing() == []


def test_operations_are_listed_retried_and_deleted_but_never_with_their_turns(p, other):
    p.daemon.sql(
        "CREATE TRIGGER jam BEFORE INSERT ON memories WHEN new.text LIKE '%jammed%' "
        "BEGIN SELECT RAISE(ABORT, 'jam'); END"
    )
    p.call("retain", content="The printer is jammed.")
    (work,) = eventually(lambda: [w for w in p.call("operations", "list")["operations"] if w["error"]])
    assert (work["kind"], work["attempts"] > 0, "jam" in work["error"]) == ("retain", True, True)
    assert work["id"] not in str(other.call("operations", "list"))
    assert work["id"] in other.cli("operations", "list", "--all")
    assert other.refusal("operations", "retry", id=work["id"]) == "not_found"
    assert p.refusal("operations", "delete", id=work["id"]) == "confirm_required"
    assert p.refusal("operations", "delete", id=work["id"], confirm=True) == "holds_unretained_turns"
    eventually(
        lambda: p.daemon.sql(
            "UPDATE operations SET state = 'failed', due = NULL WHERE uid = ? AND state = 'pending' RETURNING id",
            work["id"],
        )
    )
    p.daemon.sql("DROP TRIGGER jam")
    assert p.call("overview")["queue"]["failed"] == 1
    p.call("operations", "retry", id=work["id"])
    eventually(lambda: p.texts("printer"))
    eventually(lambda: work["id"] in str(p.call("operations", "list", state="done")))
    assert p.refusal("operations", "retry", id=work["id"]) == "not_retryable"
    p.call("operations", "delete", id=work["id"], confirm=True)
    assert work["id"] not in str(p.call("operations", "list"))


def test_one_project_cannot_cancel_the_work_of_all(p):
    p.daemon.sql("INSERT INTO operations (uid, kind, payload, state, created) VALUES ('all', 'x', '{}', 'failed', 1e9)")
    assert p.refusal("operations", "delete", id="all", confirm=True) == "spans_projects"
    p.cli("operations", "delete", "all", "--all", "--yes")
    assert p.refusal("operations", "delete", id="all", confirm=True) == "not_found"


def test_nothing_new_is_kept_from_an_ignored_folder_but_a_fact_can_still_be_retracted(p, root):
    fact = p.keep(RULE)
    (ignore := p.daemon.home / "ignore").write_text(f"{root}\n")
    try:
        private = {"cwd": str(root), "content": "The merger closes in May.", **SURE}
        for action in ("correct", "supersede"):
            assert p.refusal("hygiene", action, id=fact, **private) == "ignored"
        assert p.refusal("initiative", "capture", name="Merger", **private) == "ignored"
        assert p.refusal("notes", "write", key="merger", **private) == "ignored"
        assert p.daemon.files_holding("merger closes") == []
        assert p.call("notes", "write", key="merger", author="human", **private)["outcome"] == "created"
        assert p.call("hygiene", "retract", id=fact, **private)["state"] == "retracted"
    finally:
        ignore.unlink()


def test_status_for_a_model_counts_its_own_tiers_alone(p, other):
    other.keep("The other project's fact.")
    p.tell(RULE, "Understood, I changed two calls.")
    p.consolidate()
    overview = p.call("overview")
    assert overview["counts"]["project"] == {"world": 1, "experience": 1, "observation": 1}
    assert other.label not in str(overview)
    assert "consolidate" in {run["job"] for run in overview["jobs"]}
    assert ["project", "1", "1", "1"] in map(str.split, p.cli("overview").splitlines())
    scopes = p.call("hygiene", "scopes")["scopes"]
    assert [(s["tier"], s["observations"], s["cap"]) for s in scopes] == [("project", 1, 40), ("global", 0, 30)]


def test_commands_curate_a_fact_under_the_same_guards(p):
    fact = p.keep("The staging port is 6432.")
    words = ("hygiene", "correct", fact, "The staging port is 6543.", "--reason", "typo")
    refused = p.daemon.cli(*words, "--project", p.label)
    assert (refused.returncode, "--confirm" in refused.stderr) == (1, True)
    assert "it said: The staging port is 6432." in p.cli(*words, "--confirm")
