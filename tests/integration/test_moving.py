import itertools
import json
import stat
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recalld.client import Refused
from tests.support.daemon import Daemon, turn
from tests.support.moving import (
    HISTORY,
    SAID,
    curate,
    document,
    exported,
    fill,
    imported,
    lines_of,
    memories_of,
    miswritten,
    write,
)


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    root = tmp_path_factory.mktemp("mv")
    old, new = Daemon(root / "a"), Daemon(root / "b")
    try:
        old.start()
        new.start().tell("This machine came first.", project="other")
        for text in ("Tests run on Tuesdays.", "Lunch is at noon.") * 2:
            old.tell(text)
        old.call("events", turn("stopped", 1, "Drop the zeppelin table.", project="p")[:-1])
        old.call("events", [{"type": "session/end", "session": "stopped", "harness": "test"}])
        old.flush()
        old.call("events", turn("stopped", 1, reason="aborted", project="p")[-1:])
        ids = fill(old) | {"repeated": curate(old, "retract", "Tuesdays")}
        old.call("hygiene", action="consolidate", project="p")
        old.call("events", turn("unfinished", 1, "Where does the xylophone go?", project="p")[:-1])
        file = exported(old, root / "all.jsonl")
        report = imported(new, file)
        again = exported(new, root / "again.jsonl")
        yield SimpleNamespace(old=old, new=new, file=file, report=report, again=again, stored=new.stored(), **ids)
    finally:
        old.kill()
        new.kill()


def test_what_was_imported_exports_as_it_came(moved):
    assert {m.get("state") for m in memories_of(moved.file)} == {None, "repeat", "retracted", "aborted"}
    for kind in ("document", "rule", "observation", "notes", "page", "session", "model"):
        before, after = lines_of(moved.file, kind), lines_of(moved.again, kind)
        assert before, kind
        assert [line for line in before if line not in after] == []


def test_recall_gives_the_same_memories_under_the_same_ids(moved):
    for query, project in (("deploy Nomad", "p"), ("读写分离", "支付 系统"), ("terse answers", "any")):
        old, new = (daemon.recall(query, project=project)[0] | {"score": 0} for daemon in (moved.old, moved.new))
        assert old == new
    assert moved.new.texts("walrus zeppelin") == moved.new.texts("Nomad", project="other") == []


def test_status_counts_the_imported_messages(moved):
    assert moved.stored == moved.old.stored() + 1


def test_a_second_import_changes_nothing(moved):
    before = moved.new.status()["stored"], moved.new.sql("SELECT count(*) FROM history")
    report = imported(moved.new, "-", input=moved.file.read_text())
    assert report["new"] == {}
    assert report["known"]["memories"] == moved.report["new"]["memories"] == len(memories_of(moved.file))
    assert (moved.new.status()["stored"], moved.new.sql("SELECT count(*) FROM history")) == before


def test_a_resend_or_a_backfill_stores_nothing_again(moved):
    resent = turn("s", 1, "We decided to always deploy with Nomad.", "Understood.", project="p")
    assert moved.new.call("events", resent)["duplicates"] == len(resent)
    assert moved.new.call("backfill", turns=[HISTORY])["messages"] == {"known": 1}


def test_a_turn_that_was_open_ends_on_the_new_machine(moved):
    moved.new.call("events", turn("unfinished", 1, "Where does the xylophone go?", "In the attic.", project="p"))
    moved.new.flush()
    assert moved.new.texts("xylophone").count("Where does the xylophone go?") == 1


def test_a_retraction_can_be_undone_after_the_move_with_its_repeats(moved):
    restored = moved.new.call("hygiene", action="restore", id=moved.repeated, project="p", confirm=True)
    assert [entry["action"] for entry in restored["history"]] == ["retract", "restore"]
    states = moved.new.sql("SELECT state FROM memories WHERE text = 'Tests run on Tuesdays.' ORDER BY 1")
    assert states == [("active",), ("repeat",)]


def test_only_its_owner_can_read_an_export_and_a_failed_one_leaves_nothing(moved, root):
    assert stat.S_IMODE(moved.file.stat().st_mode) == 0o600
    (root / "kept.jsonl").write_text("earlier")
    failed = Daemon(root / "down").cli("export", root / "kept.jsonl")
    assert (failed.returncode, (root / "kept.jsonl").read_text()) == (1, "earlier")
    assert not list(root.glob(".recalld-export*"))


def test_a_damaged_export_is_refused_whole_unless_asked(moved, root):
    file = write(root / "x.jsonl", document("d1", "The kiln is hot."), document("d2", "The pond is cold."))
    file.write_bytes(file.read_bytes()[:-40])
    refused = moved.new.cli("import", file)
    assert refused.returncode == 1 and "Line 3: It is not valid JSON" in refused.stderr
    assert moved.new.texts("kiln", project="by-hand") == []
    assert imported(moved.new, file, "--skip-damaged")["new"] == {"memories": 1}
    assert moved.new.texts("kiln", project="by-hand") == ["The kiln is hot."]


def test_secrets_are_masked_on_the_way_in(moved, root):
    secret = "ghp_" + "a1B2c3D4e5" * 4
    change = {"action": "correct", "reason": f"was {secret}", "old_text": f"use {secret}", "time": SAID}
    page = {"kind": "page", "project": "by-hand", "id": "g", "name": secret, "source_query": secret, "max_tokens": 300}
    file = write(root / "x.jsonl", page, document("d3", f"The registry takes {secret}", history=[change]))
    assert imported(moved.new, file)["new"] == {"pages": 1, "memories": 1}
    assert moved.new.files_holding(secret) == []


def test_a_repository_finds_its_memories_and_a_namesake_does_not(moved, root):
    def repository(place, origin):
        subprocess.run(["git", "init", "-q", root / place], check=True)
        subprocess.run(["git", "-C", root / place, "remote", "add", "origin", origin], check=True)
        return str(root / place)

    moved.new.tell("The local api speaks SOAP.", cwd=repository("local/api", "https://example.org/local/api"))
    checkout = {"place": "/gone/api", "origin": "example.org/team/api"}
    file = write(
        root / "x.jsonl",
        {"kind": "project", "project": "api", "claimed": True, "checkouts": [checkout]},
        {"kind": "project", "project": "diary", "claimed": True, "checkouts": [{"place": "/gone/diary"}]},
        document("d4", "The team api speaks gRPC.", "api"),
        document("d5", "The diary speaks French.", "diary"),
    )
    assert imported(moved.new, file)["labels"]["api"].startswith("api-")
    (root / "diary").mkdir()
    clone = repository("renamed", "git@example.org:team/api.git")
    found = [moved.new.texts("speaks", cwd=str(cwd)) for cwd in (root / "local/api", clone, root / "diary")]
    assert found == [["The local api speaks SOAP."], ["The team api speaks gRPC."], ["The diary speaks French."]]


def test_events_that_both_machines_heard_are_stored_once(moved, root):
    moved.new.call("events", turn("both", 1, "The ferry leaves at six.", project="by-hand"))
    moved.new.flush()
    heard = document("d6", "The ferry leaves at six.", event="1.0") | {
        "session": "both",
        "harness": "test",
        "turn": "t",
    }
    assert imported(moved.new, write(root / "x.jsonl", heard))["known"] == {"memories": 1}


def test_a_large_export_goes_in_several_requests(moved, root):
    many = [document(f"big{n}", f"Crate {n} holds " + "plain ballast " * 40, "bulk") for n in range(1200)]
    assert imported(moved.new, write(root / "x.jsonl", *many))["new"] == {"memories": 1200}
    back = lines_of(exported(moved.new, root / "y.jsonl"), "document")
    assert [line["id"] for line in back if line["project"] == "bulk"] == [line["id"] for line in many]


def test_a_file_that_windows_has_saved_imports_alike(moved, root):
    (root / "x.jsonl").write_bytes(b"\xef\xbb\xbf" + moved.file.read_bytes().replace(b"\n", b"\r\n\r\n"))
    report = imported(moved.new, root / "x.jsonl")
    assert (report["new"], report["known"]["memories"]) == ({}, len(memories_of(moved.file)))


def test_a_miswritten_line_is_refused_or_taken_and_the_store_can_still_move(moved, make_daemon, root):
    daemon, numbers = make_daemon().start(), itertools.count()
    header, *lines, _end = map(json.loads, moved.file.read_bytes().splitlines())
    richest = {line["kind"]: line for line in sorted(lines, key=lambda line: json.dumps(line).count('":'))}

    @settings(max_examples=100)
    @given(st.data())
    def attempt(data):
        line, number = data.draw(miswritten(list(richest.values()))), next(numbers)
        fresh = json.dumps(line).replace('"id": "', f'"id": "{number}-').replace('"p"', f'"p{number}"')
        try:
            daemon.call("import", header=header, lines=[json.loads(fresh)], last=True)
        except Refused as refused:
            assert refused.status == 422, str(refused)

    attempt()
    file = exported(daemon, root / "odd.jsonl")
    assert memories_of(file) and imported(daemon, file)["new"] == {}


def test_a_project_that_allows_no_writes_is_left_out_and_named(moved, root):
    moved.new.configure("projects: {locked: {write_enabled: false}}").call("settings/reload")
    file = write(root / "x.jsonl", document("d7", "The gate is shut.", "locked"), document("d8", "The gate is ajar."))
    done = moved.new.cli("import", file)
    assert done.returncode == 1 and "Imported memories 1." in done.stdout and "of 'locked'" in done.stdout
    assert moved.new.texts("gate", project="locked") == []


def test_the_example_in_the_docs_imports(moved):
    page = (Path(__file__).parents[2] / "docs/moving.md").read_text()
    imported(moved.new, "-", input=page.partition("```json\n")[2].partition("```")[0])
    assert moved.new.texts("deploy", project="shop") == ["We deploy with Nomad."]
