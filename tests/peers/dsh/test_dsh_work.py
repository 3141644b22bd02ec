"""Files and commands on their way from one session of real dsh to the next, and what a subagent is given."""

import json

from tests.peers.rules import PLAIN, instructions_in
from tests.support.history import assert_backfill_matches_live

REQUEST = "Make the refund check pass."
ANSWER = "The refund check passes now, since the rate is 2."
FAILING, WORKING = "sh check.sh --strict", "sh check.sh"
CHECK = 'test -z "$1" && grep -q 2 refund.py\n'


def work_in(daemon, session):
    threads = daemon.call("sessions/show", session=session)["threads"]
    return [(turn["files"], turn["commands"]) for thread in threads for turn in thread["turns"]]


def test_a_turns_work_outlasts_a_compaction_and_reaches_the_next_session(dsh, daemon, model, make_daemon):
    """The other profiles run commands only on a machine that has a sandbox for them."""
    (daemon.root / "atlas").mkdir()
    (daemon.root / "atlas" / "check.sh").write_text(CHECK)
    dsh.rows.append({"id": "tool-fs", "config": {"write": True, "edit": True}})
    dsh.add_bystander(compact=True, compactAt=6)
    model.script = [
        ("write", {"file_path": "refund.py", "content": "rate = 1\n" + "# padding\n" * 400}),
        ("edit", {"file_path": "check.sh", "old_string": "not there", "new_string": "x"}),
        ("edit", {"file_path": "refund.py", "old_string": "1", "new_string": "2"}),
        ("bash", {"command": FAILING}),
        ("bash", {"command": WORKING}),
        "A summary.",
        ANSWER,
    ]
    dsh.converse(REQUEST, "/new", "Continue where we left off.", profile="sdk-minimal")
    assert "A summary." in json.dumps(model.requests[-2])
    (after_compaction,) = model.injected(-2)
    assert all(part in after_compaction for part in (REQUEST, "refund.py", WORKING)), after_compaction
    (block,) = model.injected()
    assert all(part in block for part in (REQUEST, ANSWER, "refund.py", WORKING)), block
    assert FAILING not in block + after_compaction

    backfilled = make_daemon().start()
    assert_backfill_matches_live(daemon, backfilled, DSH_HOME=str(dsh.home))
    ((session,),) = daemon.sql("SELECT session FROM memories WHERE text = ?", REQUEST)
    work = [(["refund.py"], [{"command": FAILING, "ok": False}, {"command": WORKING, "ok": True}])]
    assert work_in(daemon, session) == work_in(backfilled, session) == work


def test_a_subagent_is_given_what_stands(dsh, daemon, model):
    daemon.tell(PLAIN, cwd=str(daemon.root / "atlas"))
    model.script = [("subagent", {"description": "Find", "prompt": "List the files."})]
    dsh.ask("Delegate the search.")
    of_child = [one for one in model.requests if "Delegate the search." not in json.dumps(one["messages"])]
    assert instructions_in(of_child[0]) == [PLAIN]
