import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from tests.support.daemon import eventually, turn

BUILD = "The release build signs every artifact with the hardware key and uploads it to the internal mirror"
RULE = "Never log customer emails."
FOR_THE_LLM = "No, don't use mocks here"
PAIRS = 900


def runs(daemon):
    return daemon.call("hygiene/runs", limit=100)["runs"]


def backups(daemon):
    return sorted((daemon.home / "backups").iterdir())


def states(file):
    with closing(sqlite3.connect(file)) as db:
        return dict(db.execute("SELECT state, count(*) FROM memories WHERE type != 'observation' GROUP BY state"))


def test_a_run_backs_up_first_covers_every_writable_project_and_can_be_undone(make_daemon, tenant):
    daemon = make_daemon().start()
    projects = [tenant(daemon, label) for label in ("one", "二号", "locked")]
    for project in projects:
        for text in (f"{BUILD}.", f"{BUILD}!", RULE):
            project.tell(text)
    (daemon.home / "notes").mkdir(exist_ok=True)
    (daemon.home / "notes" / "mine.txt").write_text("a note")
    daemon.configure("projects:\n  locked: {write_enabled: false}\n").call("settings/reload")
    assert runs(daemon) == []

    assert "Run 1" in daemon.cli("hygiene", "nightly").stdout
    report = {tier["project"]: (tier["pruned"], tier["audit"]) for tier in runs(daemon)[0]["tiers"]}
    assert report == {
        "one": (1, {"global_suggestions": 1}),
        "二号": (1, {"global_suggestions": 1}),
        "locked": (0, {"near_duplicates": 1}),
    }
    (backup,) = backups(daemon)
    assert states(backup / "recalld.db") == {"active": 9}
    assert (backup / "notes" / "mine.txt").read_text() == "a note"
    assert [len(project.texts("release build")) for project in projects] == [1, 1, 2]
    assert [project.observations() for project in projects] == [{RULE}, {RULE}, set()]

    assert daemon.refusal("hygiene/undo", run=99) == (404, "not_found")
    assert "Restored 2" in daemon.cli("hygiene", "undo", 1).stdout
    assert daemon.call("hygiene/undo", run=1)["restored"] == 0
    for _ in range(7):
        latest = daemon.call("hygiene/nightly")["run"]
    assert [len(project.texts("release build")) for project in projects] == [2, 2, 2]
    assert (len(backups(daemon)), str(backups(daemon)[-1])) == (7, latest["backup"])


def test_a_missed_run_is_made_up_once_and_a_timer_does_not_double_it(make_daemon):
    daemon = make_daemon().start()
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: daemon.call("hygiene/nightly", if_due=True), range(4)))
    assert sum(reply["ran"] for reply in replies) == 1
    daemon.kill()
    daemon.sql("UPDATE job_runs SET started = ? WHERE job = 'nightly'", time.time() - 5 * 86400)
    daemon.start()
    eventually(lambda: [run["id"] for run in runs(daemon) if run["finished"]] == [2, 1])
    assert "already run" in daemon.cli("hygiene", "nightly", "--if-due").stdout
    assert len(runs(daemon)) == 2


def test_without_a_backup_nothing_is_pruned_and_the_failure_shows(daemon, tenant):
    p = tenant(daemon)
    p.tell(f"{BUILD}.")
    p.tell(f"{BUILD}!")
    (daemon.home / "backups").write_text("in the way")
    failed = daemon.cli("hygiene", "nightly")
    assert (failed.returncode, "No backup could be made" in failed.stderr) == (1, True)
    assert len(p.texts("release build")) == 2
    assert daemon.findings() & {"upkeep_retrying", "upkeep_failed"}
    (daemon.home / "backups").unlink()
    daemon.call("hygiene/nightly")
    assert len(p.texts("release build")) == 1


def test_kills_during_backup_prune_and_consolidation_lose_nothing(make_daemon, tenant, llm):
    daemon = make_daemon(**llm.settings).start()
    p = tenant(daemon)
    for end in ".!":
        daemon.call(
            "events", turn(end, 1, *(f"Batch {n} reached the mirror{end}" for n in range(PAIRS)), project=p.label)
        )
    p.tell(f"{RULE} {FOR_THE_LLM}")
    # Each batch of the prune is slowed, and the LLM hangs, so that every kill falls inside its step.
    daemon.sql(
        "CREATE TRIGGER slow AFTER INSERT ON history WHEN new.id % 200 = 0 AND new.id > 200 BEGIN "
        "SELECT count(*) FROM memories a, memories b, (VALUES (1), (2), (3), (4), (5)) WHERE a.id + b.id > 0; END"
    )
    llm.released.clear()
    (daemon.home / "notes").mkdir(exist_ok=True)
    with (big := daemon.home / "notes" / "big.bin").open("wb") as file:
        file.truncate(1 << 30)

    def pruned():
        return states(daemon.home / "recalld.db").get("pruned", 0)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(daemon.call, "hygiene/nightly")
        eventually((daemon.home / "backups" / "partial" / "notes").exists)
        daemon.kill()
    assert ([backup.name for backup in backups(daemon)], pruned()) == (["partial"], 0)
    big.unlink()
    daemon.start()
    eventually(pruned)
    daemon.kill()
    assert pruned() < PAIRS
    daemon.sql("DROP TRIGGER slow")
    daemon.start()
    eventually(lambda: llm.calls)
    daemon.kill()
    llm.reset()
    daemon.start()

    eventually(lambda: runs(daemon)[0]["finished"])
    (run,), (backup,) = runs(daemon), backups(daemon)
    assert run["tiers"][-1]["pruned"] == pruned() == PAIRS
    assert states(backup / "recalld.db") == {"active": 2 * PAIRS + 1}
    assert p.observations() == {RULE}
    assert daemon.call("hygiene/undo", run=run["id"])["restored"] == PAIRS
    assert states(daemon.home / "recalld.db") == {"active": 2 * PAIRS + 1}


def test_a_killed_consolidation_or_refresh_completes_later_and_a_deleted_one_stops(make_daemon, tenant, llm):
    daemon = make_daemon(**llm.settings).start()
    p = tenant(daemon)

    def interrupted(interruption, *call, **fields):
        llm.reset()
        llm.released.clear()
        with ThreadPoolExecutor(1) as pool:
            waiting = pool.submit(p.call, *call, **fields)
            eventually(lambda: llm.calls)
            interruption()
        llm.released.set()
        return waiting.exception()

    def delete():
        (work,) = p.call("operations", "list", state="running")["operations"]
        p.call("operations", "delete", id=work["id"], confirm=True)
        assert p.call("hygiene", "consolidate", tier="global")["operation"]["state"] == "done"  # The lane is free.

    p.tell(RULE)
    p.tell(FOR_THE_LLM)
    assert interrupted(delete, "hygiene", "consolidate").code == "cancelled"
    assert p.observations() == set()
    interrupted(daemon.kill, "hygiene", "consolidate")
    daemon.start()
    assert eventually(p.observations) == {RULE}
    interrupted(daemon.kill, "pages", "create", name="Logs", source_query="log customer emails")
    daemon.start()
    (page,) = p.call("pages", "list")["pages"]
    eventually(lambda: RULE in p.call("pages", "read", id=page["id"])["content"])
