"""Backfill from logs that real dsh wrote, beside what the plugin made of the same sessions."""

from tests.support.history import assert_backfill_matches_live


def test_backfill_arrives_at_the_messages_of_the_plugin(dsh, daemon, model, make_daemon):
    model.script = ["好的。", ("subagent_fork", {"description": "Find", "prompt": "List the files."})]
    dsh.converse("我的服务器叫 atlas", "Fork off a helper.", "And the port is 8443.")
    dsh.add_bystander(cancel="at once")
    dsh.ask("Write a long essay.", status=1)
    report = assert_backfill_matches_live(daemon, make_daemon().start(), DSH_HOME=str(dsh.home))
    assert report["harnesses"]["dsh"]["sessions"] == 3
    assert report["messages"]["aborted"]
