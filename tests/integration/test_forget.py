"""Erasure, through a real daemon. `traces` reads every byte of the home."""

import itertools
import json
import shutil
import sqlite3
import subprocess
import urllib.request
import uuid
from contextlib import closing
from datetime import datetime

import pytest
import tantivy

from recalld.client import spool
from recalld.language.passages import passages
from recalld.store.phrases import Phrase
from recalld.store.tombstones import Tombstone, Tombstones
from tests.support import history
from tests.support.daemon import PROGRAMS, eventually, turn
from tests.support.erasure import EARLIER, SECRET, forget, kept, traces, write_notes
from tests.support.ports import reserved_port
from tests.support.shared import shared_daemon

_numbers = itertools.count()


@pytest.fixture(scope="module")
def shared():
    with shared_daemon() as daemon:
        yield daemon


@pytest.fixture
def own():
    """A name for the test's project, session and secret on the shared daemon."""
    return f"own{next(_numbers):02}x"


def retained(daemon, text, project):
    """Gives the fact's id. A reply names it only if the store took it in within a moment."""
    daemon.call("retain", content=text, project=project)
    daemon.flush()
    ((fact,),) = daemon.sql("SELECT uid FROM memories WHERE text = ? AND type = 'world'", text)
    return fact


def segments_holding(daemon):
    """A keyword index does not spell its terms out, so it is asked. It counts deleted entries too."""
    found = set()
    for folder in (meta.parent for meta in (daemon.home / "index").rglob("meta.json")):
        searcher = tantivy.Index.open(str(folder)).searcher()
        if any(searcher.doc_freq("terms", f"{collection}:{SECRET}") for collection in range(5)):
            found |= set(folder.glob("*.term"))
    return found


def scatter(daemon):
    """Put the secret wherever text can rest."""
    rule = f"We always deploy with the {SECRET} script, never by hand."
    daemon.tell(rule, f"Understood: {SECRET.upper()}.", session="first")
    daemon.tell("The staging database listens on port 5433.", session="first")
    daemon.tell(f"数据库代号是{SECRET}，不要外传。", project="other")
    daemon.call("retain", content=f"I prefer {SECRET} everywhere.", project="p", tier="global")
    fact = retained(daemon, f"The old key is {SECRET}.", "p")
    daemon.sql("UPDATE memories SET text = 'The key was changed.' WHERE uid = ?", fact)
    columns = "project, memory, action, reason, time, old_text"
    daemon.sql(f"INSERT INTO history ({columns}) VALUES (1, ?1, 'correct', ?2, 0, ?2)", fact, SECRET)
    daemon.sql("UPDATE operations SET error = ?", f"the server refused {SECRET}")
    daemon.call("events", turn("open", 1, f"Still typing about {SECRET}", project="p")[:2])
    write_notes(daemon, "p", f"About {SECRET}.\n\n- `key` It is {SECRET}.\n- `port` It is 5433.\n")
    daemon.sql("INSERT INTO note_history VALUES (NULL, 1, 'key', ?, 'human', NULL, 'replaced', ?)", SECRET, EARLIER)
    spool.write(str(daemon.home), [{"type": "nonsense", "text": SECRET}])
    (daemon.home / "spool" / ".draft.json").write_text(f'{{"version": 1, "events": [{{"text": "{SECRET}')
    (daemon.home / "sketches").mkdir()
    (daemon.home / "sketches" / "1.npy").write_text(SECRET)  # Only a tier of 500 facts gets a real one.
    (workspace := daemon.root / "workspace").mkdir()
    (workspace / "a.md").write_text(f"# Keys\n\nThe key is {SECRET}.\n")
    daemon.call("kb/index", cwd=str(workspace))
    (workspace / "a.md").unlink()
    daemon.flush()
    assert daemon.cli("hygiene", "nightly").returncode == 0
    assert SECRET in daemon.context(f"How do we deploy with {SECRET}?", "reader")["text"]
    eventually(lambda: daemon.sql("SELECT 1 FROM injections") and daemon.sql("SELECT 1 FROM given WHERE text > ''"))
    assert daemon.sql("SELECT 1 FROM summary_lines WHERE instr(text, ?)", SECRET)
    for place in ("recalld.db", "backups/", "index/workspaces/", "notes/", "spool/", "sketches/"):
        assert any(file.startswith(f"home/{place}") for file in traces(daemon)), place


def test_no_byte_of_the_home_holds_a_forgotten_text_whatever_the_switches_say(semantic_daemon):
    daemon = semantic_daemon
    scatter(daemon)
    stored = daemon.stored()
    unconfirmed = daemon.cli("forget", "--containing", SECRET, stdin=subprocess.DEVNULL)
    assert unconfirmed.returncode == 1 and "never by hand" in unconfirmed.stdout and "--yes" in unconfirmed.stderr
    assert daemon.texts(SECRET)
    with closing(sqlite3.connect(daemon.home / "index" / "vectors.db")) as vectors:
        select = "SELECT whole FROM vectors WHERE memory = ?"
        ((memory,),) = daemon.sql("SELECT min(id) FROM memories WHERE instr(text, ?)", SECRET)
        (vector,) = vectors.execute(select, (memory,)).fetchone()

    daemon.configure("enabled: false\n").restart()
    segments = segments_holding(daemon)
    assert {file.relative_to(daemon.home).parts[1] for file in segments} == {"keywords", "workspaces"}
    assert daemon.cli("forget", "--containing", SECRET, "--yes").returncode == 0
    assert traces(daemon) == traces(daemon, SECRET.upper()) == []
    assert not segments_holding(daemon) and not any(file.exists() for file in segments)
    assert not any(vector in file.read_bytes() for file in (daemon.home / "index").glob("vectors*"))
    assert len(daemon.cli_json("backup", "list")["backups"]) == 1

    daemon.configure("").restart()
    assert daemon.stored() == stored - 3 and daemon.status()["healthy"]
    assert daemon.texts("staging database port", budget="low")[0] == "The staging database listens on port 5433."
    assert "It is 5433." in daemon.context("hello")["text"]


def test_an_erasure_that_is_killed_half_way_completes_at_the_next_start(daemon):
    daemon.tell(f"The key is {SECRET}.")
    write_notes(daemon, "p", f"- `key` It is {SECRET}.\n")
    daemon.call("backup", {})
    with closing(sqlite3.connect(daemon.home / "recalld.db")) as reader:  # It keeps the log from being emptied.
        reader.execute("BEGIN").execute("SELECT * FROM memories").fetchall()
        command = [PROGRAMS / "recalld", "forget", "--containing", SECRET, "--yes"]
        with subprocess.Popen(command, env=daemon.env, stderr=subprocess.DEVNULL) as forgetting:
            eventually((daemon.home / "tombstones.json").exists)
            daemon.kill()
        assert forgetting.returncode == 1
    assert traces(daemon)

    daemon.start()
    assert daemon.texts(SECRET) == []
    eventually(lambda: "erasing" not in daemon.findings())
    assert traces(daemon) == [] and daemon.status()["healthy"]


def test_a_tombstone_alone_is_enough_to_carry_an_erasure_out(daemon):
    """The state after a kill between saving the tombstone and committing the deletions."""
    daemon.tell(f"The key is {SECRET}.", "The build is green.")
    write_notes(daemon, "p", f"- `key` It is {SECRET}.\n")
    daemon.call("backup", {})
    daemon.kill()
    spool.write(str(daemon.home), turn("late", 1, f"Again: {SECRET}", project="p", time=EARLIER))
    tombstone = Tombstone(by_text=True)
    tombstone.phrases = [Phrase.of(SECRET, tombstone.salt)]
    Tombstones(daemon.home).save([tombstone])

    assert daemon.start().texts(SECRET) == []
    eventually(lambda: "erasing" not in daemon.findings())
    assert kept(daemon, "p") == ["The build is green."] and traces(daemon) == []


def test_an_old_backup_is_erased_again_when_it_is_restored(daemon):
    daemon.tell(f"The key is {SECRET}.", "The build is green.")
    daemon.tell("yes", session="private")
    write_notes(daemon, "p", f"- `key` It is {SECRET}.\n- `port` It is 5433.\n")
    copy = shutil.copytree(daemon.call("backup", {})["path"], daemon.root / "copy")
    forget(daemon, containing=SECRET)
    forget(daemon, session="private")
    daemon.stop()

    assert daemon.cli("backup", "restore", copy, "--yes").returncode == 0
    shutil.rmtree(copy)
    daemon.start()
    assert kept(daemon, "p") == ["The build is green."]
    eventually(lambda: "erasing" not in daemon.findings())
    assert traces(daemon) == [] and "5433" in daemon.context("hello")["text"]


def test_a_text_that_spans_two_passages_takes_both_and_spares_the_rest(shared, own):
    message = " ".join(f"Sentence {own} {number} is here." for number in range(100))
    first, second, *rest = passages(message)
    shared.tell(message, project=own)
    assert forget(shared, containing=f"{first[-20:]}\n{second[:20]}")["memories"]["count"] == 2
    assert kept(shared, own) == sorted(rest)


def test_what_was_said_before_cannot_come_back_but_can_be_said_anew(shared, own):
    text = f"The code is {own}."
    timeless = turn(own, 1, text, project=own)
    bare = [{"type": "message", "session": f"{own}-bare", "project": own, "role": "user", "text": text}]
    bare.append({"type": "turn/end", "session": f"{own}-bare"})
    shared.call("events", timeless + bare)
    assert forget(shared, containing=f"code is {own}")["memories"]["count"] == 2

    longer = f"As I said,\nthe CODE  is {own}, so use it."
    shared.sql("DELETE FROM seen_events")  # As after a restore.
    shared.call("events", timeless + bare)
    shared.client.publish(turn(own, 1, text, project=own)[1:2])
    shared.tell(longer, "An innocent answer.", project=own, time=EARLIER)
    spool.write(str(shared.home), turn(f"{own}-spooled", 1, longer, project=own, time=EARLIER))
    spool.write(str(shared.home), [{"type": "nonsense", "text": longer}])
    (folder := shared.root / own).mkdir()
    history.write("claude-code", shared.root / "user", own, folder, [(longer, "A past answer.")])
    assert shared.cli_json("backfill")["messages"]["excluded"] == 1
    assert shared.refusal("retain", content=longer, project=own, time=EARLIER) == (403, "forgotten")
    (old := shared.root / "old-notes").mkdir()
    (old / "user.longterm.md").write_text(f"- `code` The code is {own}.\n- `editor` I use vim.\n")
    assert shared.call("notes/import", folder=str(old))["imported"][0]["added"] == 1
    assert kept(shared, own) == ["A past answer.", "An innocent answer."]
    assert traces(shared, f"is {own}") == []

    shared.client.publish(turn(own, 2, text, project=own))
    assert text in kept(shared, own) and shared.status()["skipped"]["forgotten"] >= 5


def test_an_id_takes_its_repeats_and_quotations_but_nothing_of_another_project(shared, own):
    text = f"The vault of {own} opens at nine."
    shared.tell(text, f'You said "{text}" and I noted it.', project=own)
    shared.tell(text, "Something else.", project=own)
    shared.tell(text, project=f"{own}-other")
    memory = next(found for found in shared.recall(text, project=own) if found["text"] == text)
    assert shared.cli_json("forget", memory["id"], "--dry-run")["memories"]["count"] == 3
    assert shared.cli_json("forget", memory["id"], "--yes")["erased"]
    assert (kept(shared, own), kept(shared, f"{own}-other")) == (["Something else."], [text])


def test_a_session_goes_with_its_subagents_and_bars_its_forks_but_not_the_same_words_elsewhere(shared, own):
    text = f"A long and private remark of {own}."
    original = [event | {"id": f"{uuid.uuid4()}"} for event in turn(own, 1, text, project=own, time=EARLIER)]
    shared.call("events", original)
    shared.tell("A task.", session=f"{own}-child", parent=own, project=own)
    shared.tell("Another session.", project=own)
    forget(shared, session=own)
    shared.tell("Missed at the time.", session=own, project=own, time=EARLIER)
    shared.call("events", [event | {"session": f"{own}-fork"} for event in original])
    shared.tell("It goes on.", session=own, project=own)
    assert kept(shared, own) == ["Another session.", "It goes on."]
    shared.tell(text, project=own, time=EARLIER)
    assert text in kept(shared, own)


def test_a_project_goes_with_its_notes_and_can_be_used_again(shared, own):
    shared.tell(f"We always use {SECRET} here.", project=own)
    shared.tell("A neighbour.", project=f"{own}-other")
    notes = write_notes(shared, own, f"- `tool` It is {SECRET}.\n")
    spool.write(str(shared.home), [{"type": "nonsense", "project": own, "text": SECRET}])
    forget(shared, project=own)
    assert traces(shared) == [] and not notes.exists() and kept(shared, f"{own}-other") == ["A neighbour."]
    shared.tell("From before.", project=own, time=EARLIER)
    shared.tell("From now.", project=own)
    assert kept(shared, own) == ["From now."]


def test_a_renamed_project_stays_forgotten(shared, own):
    shared.tell("Something.", project=own)
    forget(shared, project=own)
    shared.call("projects/rename", project=own, label=f"{own}-new")
    shared.tell("Missed at the time.", project=f"{own}-new", time=EARLIER)
    assert kept(shared, f"{own}-new") == []


def test_a_running_daemon_gives_none_of_it_again_and_finds_the_rest(shared, own):
    shared.tell(f"We always deploy with the {SECRET} script, never by hand.", project=own)
    shared.tell("The staging database listens on port 5433.", project=own)
    shared.call("hygiene", {"action": "consolidate", "project": own})
    write_notes(shared, own, f"- `tool` It is {SECRET}.\n")
    assert SECRET in shared.context("How do we deploy?", own, project=own)["text"]
    forget(shared, containing=SECRET)
    replies = [shared.context("How do we deploy?", session, project=own) for session in (own, None)]
    replies += [shared.recall("deploy script", project=own, types=["world", "observation"]), shared.status()]
    assert SECRET not in json.dumps(replies)
    assert shared.texts("staging database port", project=own) == ["The staging database listens on port 5433."]
    shared.flush()
    assert traces(shared) == []


def test_an_import_brings_back_only_what_was_said_anew(shared, own):
    short, long = f"PIN {own}", f"The vault of {own} opens at nine."
    fact = retained(shared, short, own)
    shared.tell(long, "An innocent answer.", project=own)
    shared.tell(f"Room {own}", session=own, project=own)
    assert shared.cli("export", shared.root / "before.jsonl").returncode == 0
    forget(shared, ids=[fact])
    forget(shared, session=own)
    forget(shared, containing=f"vault of {own}")
    assert shared.cli("import", shared.root / "before.jsonl").returncode == 0
    assert kept(shared, own) == ["An innocent answer."]
    assert traces(shared, short) == traces(shared, long) == []

    shared.call("retain", content=long, project=own)
    assert shared.cli("export", shared.root / "after.jsonl").returncode == 0
    shared.sql("DELETE FROM memories WHERE text = ?", long)
    assert shared.cli("import", shared.root / "after.jsonl").returncode == 0
    assert kept(shared, own) == ["An innocent answer.", long]


def test_an_export_that_spans_an_erasure_fails(shared, own):
    cursor = shared.call("export", {})["cursor"]
    forget(shared, containing=own)
    assert shared.refusal("export", cursor=cursor) == (503, "export_outdated")


def test_omp_can_resend_a_transcript_or_a_fork_of_it(make_daemon):
    port = reserved_port()
    daemon = make_daemon(compat__port=port, compat__token="token").start()
    text = f"The key is {SECRET}."

    def send(session, *said):
        content = "\n\n".join(f"[role: user]\n[timestamp: {time}]\n{words}\n[user:end]" for time, words in said)
        body = json.dumps({"items": [{"content": content, "document_id": session, "timestamp": EARLIER}]})
        url = f"http://127.0.0.1:{port}/v1/default/banks/omp-p/memories"
        request = urllib.request.Request(url, body.encode(), {"Authorization": "Bearer token"})
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()

    before = (EARLIER, text), (EARLIER, "Innocent.")
    send("first", *before)
    assert forget(daemon, containing=SECRET)["memories"]["count"] == 1
    send("first", *before)
    send("fork", before[0])
    assert kept(daemon, "p") == ["Innocent."] and traces(daemon) == []
    send("first", *before, (datetime.now().astimezone().isoformat(), text))
    assert kept(daemon, "p") == ["Innocent.", text]


def test_an_observation_takes_its_sources_or_it_would_be_made_again(shared, own):
    shared.tell(f"Hello there. We always deploy {own} on Fridays, never on Mondays.", project=own)
    shared.call("hygiene", {"action": "consolidate", "project": own})
    (observation,) = shared.recall("deploy Fridays", project=own, types=["observation"], scope="project_only")
    forget(shared, ids=[observation["id"]])
    assert traces(shared, f"{own} on Fridays") == []


def test_a_moved_fact_goes_from_both_tiers(shared, own):
    text = f"I like {own} in my tea, whatever the project."
    fact = retained(shared, text, own)
    moved = shared.call("memories/move", id=fact, project=own, confirm=True)["replaced_by"]
    forget(shared, ids=[moved])
    assert traces(shared, text) == []


def test_wrapped_prose_goes_and_a_persons_own_files_are_named_but_left(shared, own):
    rest = "- `port` It is 5433.\r\n\r\nAnother paragraph,\r\nin two lines.\r\n\r\n"
    notes = write_notes(shared, own, f"{rest}The door of {own}\r\nis under the mat.\r\n")
    editors_copy = shutil.copy(notes, f"{notes}~")
    (bystander := shared.home / "backups" / "README").parent.mkdir(exist_ok=True)
    bystander.write_text("Mine.")
    typed = f"\ufeff{own} is under the mat\r\n"
    reply = shared.cli_json("forget", "--containing", "-", "--yes", input=typed)
    assert notes.read_bytes() == rest.encode()
    assert reply["left_in"] == [editors_copy] and bystander.exists()


def test_an_erasure_that_cannot_finish_says_so_and_finishes_by_itself(shared, own):
    shared.tell(f"The code is {own}.", project=own)
    shared.call("backup", {})
    (obstacle := shared.home / "backups" / "partial").touch()
    assert shared.refusal("forget", containing=f"code is {own}", confirm=True) == (503, "erasure_unfinished")
    assert kept(shared, own) == [] and "erasure_unfinished" in shared.findings() and not shared.status()["healthy"]
    assert [file.split("/")[1] for file in traces(shared, f"code is {own}")] == ["backups"]
    obstacle.unlink()
    eventually(lambda: not {"erasure_unfinished", "erasing"} & shared.findings())
    assert traces(shared, f"code is {own}") == []


@pytest.mark.parametrize(
    ("target", "status"),
    [
        ({}, 422),
        ({"containing": " \n"}, 422),
        ({"containing": "a", "project": "p"}, 422),
        ({"containing": "a" * 10_001}, 422),
        ({"ids": ["nothing"]}, 404),
        ({"session": "nothing"}, 404),
        ({"project": "nothing"}, 404),
    ],
)
def test_a_vague_or_unknown_target_is_refused(shared, target, status):
    assert shared.refusal("forget", target | {"confirm": True})[0] == status
