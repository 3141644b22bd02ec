"""A backfill over a home that 0.1.0 filled, live and by backfill."""

import tarfile

from tests.support import misread_home
from tests.support.misread_home import BACKFILLED, LIVE

TYPED = {
    "claude-code": ["Add a cart.", "Valkey", "Add refunds.", "Why does it fail? [pasted text]"],
    "codex": ["Rename the cart module.", "Only Firefox", "/prompts:audit the checkout", "Index the dates."],
}
_RECALLED = "FROM memories WHERE state IN ('active', 'repeat') AND type != 'observation'"


def memories(daemon):
    daemon.flush()
    return sorted(daemon.sql(f"SELECT harness, session, role, author, pasted, text {_RECALLED}"))


def standing(daemon):
    daemon.cli("hygiene", "nightly", check=True)
    return str(daemon.context("ok", cwd=f"/nowhere/{LIVE}")["standing"])


def test_a_second_backfill_leaves_what_a_first_one_would_now(make_daemon):
    old, fresh = make_daemon(), make_daemon().start()
    with tarfile.open(misread_home.ARCHIVE) as archive:
        archive.extractall(old.root, filter="data")
    old.sql("UPDATE job_runs SET started = strftime('%s') WHERE job = 'nightly'")  # Or one would be due.
    old.start()
    assert "slow tests" in standing(old)
    for daemon in (old, fresh):
        for kind in (BACKFILLED, LIVE):
            misread_home.write_history(daemon.root / "user", kind)
    fresh.cli("backfill", check=True)

    assert old.cli_json("backfill")["messages"]["withdrawn"] == 17
    assert memories(old) == memories(fresh)
    for harness, typed in TYPED.items():
        for kind in (BACKFILLED, LIVE):
            persons = [row[-1] for row in memories(old) if (*row[:2], row[3]) == (harness, kind, "person")]
            assert persons == sorted(typed)
    assert "slow tests" not in standing(old)
    again = old.cli_json("backfill")["messages"]
    assert (again["new"], again["withdrawn"]) == (0, 0)
