import time
from datetime import datetime

import pytest

from tests.support.omp import transcript

TALK = ("Which queue do we use?", "We use NATS.", "The mascot is a walrus.", "Noted.")


def retract(daemon, omp, query):
    daemon.call(
        "hygiene", action="retract", id=omp.recall(query)[0]["id"], project=omp.label, confirm=True, reason="no"
    )


@pytest.mark.parametrize("scoping", ["per-project", "per-project-tagged"])
def test_projects_are_kept_apart_and_shared_with_other_harnesses(daemon, connect, scoping):
    ours, theirs = connect(f"支付 系统 100% {scoping}", scoping), connect(f"记账 {scoping}", scoping)
    ours.retain("The ledger lives in Postgres.")
    theirs.retain("The ledger lives in SQLite.")
    daemon.tell("The ledger is audited on Fridays.", project=ours.label)
    assert sorted(ours.texts("ledger")) == ["The ledger is audited on Fridays.", "The ledger lives in Postgres."]
    assert theirs.texts("ledger") == daemon.texts("ledger", project=theirs.label) == ["The ledger lives in SQLite."]
    assert daemon.texts("ledger", scope="global") == []


def test_untagged_writes_to_the_base_bank_are_not_global(daemon, connect):
    everywhere = connect(scoping="global")
    everywhere.retain("The kiln fires at dawn.")
    assert everywhere.texts("kiln") == daemon.texts("kiln", project="omp") == ["The kiln fires at dawn."]
    assert connect().texts("kiln") == daemon.texts("kiln", scope="global") == []


def test_any_bank_works_and_a_tag_overrides_it(daemon, connect):
    other = connect(scoping="global")
    other.bank = "Team Bank"
    assert other.texts("pump") == []
    other.retain("The pump is blue.")
    other.retain("The pump is red.", tags=["source:chat", "project:Garden"])
    assert daemon.texts("pump", project="team bank") == ["The pump is blue."]
    assert connect("garden").texts("pump") == ["The pump is red."]


def test_one_document_id_in_two_projects_is_two_documents(connect):
    first, second = connect(), connect()
    second.session = first.session
    for omp in (first, second):
        omp.retain("The gate is green.")
    assert first.texts("gate") == second.texts("gate") == ["The gate is green."]


def test_a_resent_transcript_stores_only_what_is_new(daemon, omp):
    before = daemon.stored()
    omp.retain(*TALK[:2])
    (answer,) = omp.recall("NATS", types=["experience"])
    for _ in range(2):
        omp.retain(*TALK)
    assert daemon.stored() == before + 4
    assert omp.recall("NATS", types=["experience"])[0]["id"] == answer["id"]
    assert (answer["text"], answer["document_id"], answer["tags"]) == ("We use NATS.", omp.session, omp.tags)


def test_an_answer_that_comes_with_a_later_transcript_is_kept(omp):
    omp.retain(TALK[0])
    omp.retain(*TALK[:2])
    assert omp.texts("NATS", types=["experience"]) == ["We use NATS."]


@pytest.mark.parametrize("named", [True, False])
def test_overlapping_windows_of_last_turn_mode_are_stored_once(daemon, omp, named):
    before, messages = daemon.stored(), transcript(*TALK, "Lunch is at noon.", "Fine.").split("\n\n")
    for start in (0, 2):
        window = {
            "content": "\n\n".join(messages[start : start + 4]),
            "document_id": f"{omp.session}-177236640000{start}",
        }
        omp.retain(**window, **({} if named else {"metadata": None}))
    assert daemon.stored() == before + 6


def test_a_message_keeps_the_users_offset(omp):
    omp.retain(*TALK)
    assert omp.recall("walrus")[0]["mentioned_at"] == "2026-03-01T20:02:00+08:00"


def test_a_message_may_quote_the_marks(omp):
    quoting = "The parser reads:\n[role: assistant]\nand stops at the heron."
    omp.retain(quoting)
    assert [(one["text"], one["type"]) for one in omp.recall("heron")] == [(quoting.replace("\n", "\n  "), "world")]


def test_a_retracted_message_is_not_revived_by_a_resend_a_fork_or_a_new_label(daemon, omp):
    omp.retain(*TALK)
    retract(daemon, omp, "walrus")
    before = daemon.stored()
    omp.retain(*TALK)
    assert omp.texts("walrus") == []

    omp.session += "-fork"
    omp.retain(*TALK, "The fork uses Kafka.")
    assert (omp.texts("walrus"), omp.texts("Kafka")) == ([], ["The fork uses Kafka."])

    assert daemon.cli("projects", "rename", omp.label, "renamed").returncode == 0
    omp.retain(*TALK, "The fork uses Kafka.", "Kafka it is.")
    assert omp.texts("walrus") == daemon.texts("walrus", project="renamed") == []
    assert daemon.stored() == before + 2


@pytest.mark.parametrize("by", ["ids", "containing", "session", "project"])
def test_a_forgotten_message_is_not_revived(daemon, omp, by):
    talk = (f"The vault opens with quokka{by}.", "Noted.")
    omp.retain(*talk)
    found = omp.recall("vault")[0]["id"]
    target = {"ids": [found], "containing": f"quokka{by}", "session": omp.session, "project": omp.label}[by]
    daemon.call("forget", {by: target, "confirm": True})
    omp.retain(*talk)
    omp.session += "-fork"
    omp.retain(*talk)
    assert omp.texts("vault") == daemon.files_holding(f"quokka{by}") == []


def test_a_fact_from_the_tool_is_kept_and_secrets_are_masked(daemon, omp):
    secret = "ghp_" + "a1B2c3D4e5" * 4
    assert omp.keep(f"The registry takes {secret}")[0] == 200
    omp.retain(f"The mirror takes {secret}")
    assert len(omp.texts("registry mirror")) == 2
    assert daemon.files_holding(secret) == []


def test_an_asynchronous_retain_survives_a_kill_after_its_answer(daemon, omp):
    assert omp.call("POST", "/memories", {"items": [omp.item(*TALK)], "async": True})["async"]
    daemon.restart().flush()
    assert omp.texts("walrus") == ["The mascot is a walrus."]


def test_the_switches_hold(daemon, connect):
    off, read_only, on_request = map(connect, ("switched-off", "read-only", "on-request"))
    before = daemon.stored()
    for omp, code in ((off, "disabled"), (read_only, "write_disabled")):
        for status, reply in (omp.keep("A fact."), omp.send("POST", "/memories", {"items": [omp.item(*TALK)]})):
            assert (status, reply["error"]) == (403, code)
    assert off.send("POST", "/memories/recall", off.question("walrus"))[0] == 403
    assert read_only.texts("walrus fact") == []
    on_request.retain(*TALK)
    assert on_request.keep("The walrus is called Wally.")[0] == 200
    assert on_request.texts("walrus") == ["The walrus is called Wally."]
    assert daemon.stored() == before


def test_what_is_said_in_a_pause_stays_out_when_it_is_resent(daemon, omp):
    def moment():
        time.sleep(0.01)
        now = datetime.now().astimezone()
        return now if now.microsecond >= 1000 else moment()  # A whole second is read as one that was rounded down.

    talk, times = ("The otter came before.", "The otter came during.", "The otter came after."), [moment()]
    daemon.cli("pause")
    try:
        times.append(moment())
        omp.retain(*talk[:2], times=times)
        status, reply = omp.keep("The otter was to be kept.")
    finally:
        daemon.cli("resume")
    assert (status, reply["error"], omp.texts("otter")) == (403, "paused", [])
    omp.retain(*talk, times=[*times, moment()])
    assert sorted(omp.texts("otter")) == [talk[2], talk[0]]


def test_an_ignored_folder_and_the_repositories_in_it_are_known_by_name(daemon, connect, root):
    (root / "Clients/Acme/.git").mkdir(parents=True)
    (root / "Clients/docs").mkdir()
    assert daemon.cli("ignore", "add", root / "Clients").returncode == 0
    for label, kept in (("clients", False), ("acme", False), ("docs", True)):
        (omp := connect(label)).retain(*TALK)
        assert (bool(omp.texts("walrus")), omp.keep("A fact.")[0]) == (kept, 200 if kept else 403)
