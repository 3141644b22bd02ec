import json
import tempfile
import tracemalloc
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

import pytest
import zstandard
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from recalld.actions.backfill import BackfillRequest
from recalld.capture.payload import read_json
from recalld.client import limits
from recalld.harnesses import adapters
from recalld.harnesses.history import lines
from recalld.harnesses.history.reading import batches, turns_of
from recalld.harnesses.history.records import Damage
from tests.support import history
from tests.support.history import ABORTED, HOMES, LONG_AGO, blocks, daily, hermes_rows, hermes_session, save, write

TALK = [("my server is atlas", "Noted."), ("服务器叫什么？", "叫 atlas。"), ("and the port?", "8443")]
LINES_OF = {"dsh": history.dsh_lines, "claude-code": history.claude_lines, "codex": history.codex_lines}
PLAIN_FILES = {
    "dsh": ".dsh/sessions/p/s/session.v4.jsonl",
    "claude-code": ".claude/projects/p/s.jsonl",
    "codex": ".codex/sessions/rollout-s.jsonl",
}
JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | st.sampled_from(["\ud83d", "\0", " ", "/\ud83d"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["type", "text", "kind"]), inner),
    max_leaves=4,
)


def read(harness, user):
    damage = Damage()
    sources = adapters.named(harness).history(user / HOMES[harness], damage)
    return [turn for source in sources for turn in turns_of(source, damage)], damage


def kept(harness, user):
    turns, damage = read(harness, user)
    assert damage == Damage()
    return wording(turns)


def wording(turns):
    return [tuple(message.text for message in turn.messages) for turn in turns if turn.outcome != "aborted"]


def read_bytes(harness, content, suffix=""):
    with tempfile.TemporaryDirectory() as user:
        save(Path(user, PLAIN_FILES[harness] + suffix), []).write_bytes(content)
        return read(harness, Path(user))


def plain_lines(harness):
    return list(map(history.encoded, LINES_OF[harness]("s", "/atlas", daily(TALK))))


def claude(kind, content, **fields):
    message = {"content": content} | fields.pop("message", {})
    return {"type": kind, "message": message, "timestamp": LONG_AGO.isoformat(), "cwd": "/atlas"} | fields


def codex(role, *texts, **fields):
    payload = {"type": "message", "role": role, "content": [{"type": "input_text", "text": text} for text in texts]}
    return {"timestamp": LONG_AGO.isoformat(), "type": "response_item", "payload": payload | fields}


@pytest.mark.parametrize("harness", HOMES)
def test_a_turn_is_its_prompt_and_its_answer(harness, tmp_path):
    write(harness, tmp_path, "s", "/atlas", [TALK[0], ("write an essay", ABORTED), TALK[1]])
    assert kept(harness, tmp_path) == TALK[:2]
    first = read(harness, tmp_path)[0][0]
    assert (first.session, first.cwd, first.outcome, first.messages[0].time) == ("s", "/atlas", "completed", LONG_AGO)
    assert [message.role for message in first.messages] == ["user", "assistant"]


@pytest.mark.parametrize("harness", LINES_OF)
@pytest.mark.parametrize(
    ("start", "outcome"), [(LONG_AGO, "unended"), (datetime.now(UTC), "running")], ids=["old", "new"]
)
def test_a_last_turn_with_no_end_is_running_only_if_recent(harness, start, outcome, tmp_path):
    write(harness, tmp_path, "s", "/atlas", [("deploy it", None)], start)
    turns, _ = read(harness, tmp_path)
    assert (wording(turns), turns[0].outcome) == ([("deploy it",)], outcome)


def test_captures_of_real_dsh_give_the_turns_that_the_plugin_publishes(tmp_path):
    logs = defaultdict(list)
    for name in ("aborted-maxtokens-error", "subagent-and-fork"):
        for line in map(
            json.loads, (Path(__file__).parents[1] / f"data/dsh-events/{name}.jsonl").read_bytes().splitlines()
        ):
            log = logs[line["session"]["id"]]
            log += [line["event"]] if log else [line["session"], line["event"]]
    for session, log in logs.items():
        save(tmp_path / f".dsh/sessions/p/{session}/session.v4.jsonl.zstd", log)
    turns, _ = read("dsh", tmp_path)
    endings = [turn for turn in turns if turn.session == "session-endings"]
    assert wording(endings)[1:3] == [("Hit the limit.", "This answer is cut"), ("Provoke a failure.",)]
    assert [turn.outcome for turn in endings[:3]] == ["interrupted", "max-tokens", "error"]
    assert wording(turn for turn in turns if turn.parent == "session-parent") == [("There is one: app.toml.",)] * 2


def test_dsh_leaves_out_what_a_fork_inherited_and_an_older_format_of_the_log(tmp_path):
    log = history.dsh_lines("fork", "/atlas", daily(TALK), isSeeded=True, parentSession="s")
    log.insert(11, {"type": "session/end-seed", "seq": 9, "time": 1e12, "data": {"inherited": True}})
    log.append({"type": "session/end-seed", "seq": 99, "time": 1e12, "data": {}})
    save(tmp_path / ".dsh/sessions/p/fork/session.v10.jsonl.zstd", log)
    save(tmp_path / ".dsh/sessions/p/fork/session.v4.jsonl.zstd", history.dsh_lines("fork", "/atlas", daily(TALK)))
    assert kept("dsh", tmp_path) == TALK[2:]
    assert read("dsh", tmp_path)[0][0].parent is None


@pytest.mark.parametrize(("text", "is_kept"), [("Let me look.", False), ("查" * 100, True)])
def test_dsh_keeps_text_beside_a_tool_call_only_if_it_is_long(text, is_kept, tmp_path):
    log = history.dsh_lines("s", "/atlas", daily([("look", text)]))
    log[4]["data"]["message"]["content"].append({"type": "tool-call"})
    save(tmp_path / PLAIN_FILES["dsh"], log)
    assert kept("dsh", tmp_path) == [("look", text) if is_kept else ("look",)]


def test_claude_code_keeps_only_the_persons_words_and_the_answers(tmp_path):
    queued = {"type": "queued_command", "commandMode": "prompt", "prompt": "use port 80"}
    transcript = [
        claude("user", "<command-name>/model</command-name><command-args>opus</command-args>"),
        claude("user", "<local-command-stdout>Set model</local-command-stdout>"),
        claude("user", "This session is being continued", isCompactSummary=True),
        claude("user", "<system-reminder>be brief</system-reminder>deploy it"),
        claude("user", "the subagent's task", isSidechain=True),
        claude("attachment", None, attachment=queued),
        claude("assistant", [{"type": "thinking", "thinking": "hmm"}], message={"id": "1"}),
        claude("assistant", blocks("Deployed"), message={"id": "1"}),
        claude("assistant", blocks("to atlas."), message={"id": "1", "stop_reason": "end_turn"}),
        claude("user", "Stop hook feedback", isMeta=True),
        claude("assistant", blocks("Tests pass."), message={"id": "2", "stop_reason": "end_turn"}),
        claude("user", "wake up", promptSource="schedule_wakeup"),
        claude("assistant", blocks("API Error: 500"), isApiErrorMessage=True),
        claude("assistant", blocks("No response requested."), message={"model": "<synthetic>"}),
    ]
    save(tmp_path / PLAIN_FILES["claude-code"], transcript)
    turns = [texts for texts in kept("claude-code", tmp_path) if texts]
    assert turns == [("deploy it", "use port 80", "Deployed\nto atlas.", "Tests pass.")]


def test_claude_code_stays_in_the_folder_where_it_was_launched(tmp_path):
    folders = ["/atlas", "/atlas/vendor", None, "/atlas2"]
    save(tmp_path / PLAIN_FILES["claude-code"], [claude("user", "hello", cwd=folder) for folder in folders])
    assert [turn.cwd for turn in read("claude-code", tmp_path)[0]] == ["/atlas", "/atlas", "/atlas", "/atlas2"]


def test_a_subagent_gives_its_answers_under_its_parent(tmp_path):
    transcript = [line | {"isSidechain": True} for line in history.claude_lines("s", "/atlas", daily(TALK[:1]))]
    for name in ("a1", "acompact-2"):
        save(tmp_path / f".claude/projects/p/s/subagents/agent-{name}.jsonl", transcript)
    spawned = {"subagent": {"thread_spawn": {"parent_thread_id": "s"}}}
    save(tmp_path / PLAIN_FILES["codex"], history.codex_lines("a1", "/atlas", daily(TALK[:1]), source=spawned))
    for harness in ("claude-code", "codex"):
        (turn,), _ = read(harness, tmp_path)
        assert (turn.session, turn.parent, wording([turn])) == ("a1", "s", [("Noted.",)])


def test_codex_reads_archived_and_compressed_rollouts_without_turn_marks(tmp_path):
    provenance = {"internal_chat_message_metadata_passthrough": {"content_item_kinds": ["plugins.list", "user.text"]}}
    rollout = [
        *history.codex_lines("s", "/atlas", []),
        codex("user", "# AGENTS.md instructions for /atlas", "<environment_context>x</environment_context>"),
        codex("user", "first"),
        codex("assistant", "one"),
        codex("user", "Plugins that you may use", "second", **provenance),
        codex("assistant", "two"),
        codex("assistant", "thinking aloud", phase="commentary"),
    ]
    save(tmp_path / ".codex/archived_sessions/rollout-s.jsonl.zst", rollout)
    subagent = history.codex_lines("child", "/atlas", daily(TALK), source={"subagent": "review"})
    save(tmp_path / ".codex/sessions/rollout-child.jsonl", subagent)
    assert kept("codex", tmp_path) == [("first", "one"), ("second", "two")]


def test_hermes_leaves_out_copies_summaries_undone_turns_and_delegates(tmp_path):
    home = tmp_path / ".hermes"
    rows = [
        *hermes_rows(daily(TALK[:2]), active=0, compacted=1),
        *hermes_rows(daily(TALK[:1])),
        {"role": "user", "content": "[CONTEXT COMPACTION — REFERENCE ONLY] a summary"},
        {"role": "assistant", "content": TALK[1][1]},
        *hermes_rows(daily([("a mistake", "Done.")]), active=0),
        *hermes_rows(daily(TALK[2:])),
    ]
    hermes_session(home, "s", "/atlas", rows)
    hermes_session(home, "branch", None, hermes_rows(daily([*TALK, ("new", "Yes.")])), parent="s")
    hermes_session(home, "child", None, hermes_rows(daily([("task", "Ok.")])), "s", '{"_delegate_from": "s"}')
    turns, _ = read("hermes", tmp_path)
    assert wording(turn for turn in turns if turn.outcome == "completed") == [*TALK, ("new", "Yes.")]
    assert {turn.cwd for turn in turns} == {"/atlas"}


def test_hermes_finds_the_words_among_pictures_and_skills(tmp_path):
    pictured = "\0json:" + json.dumps([*blocks("what is this?"), {"type": "image_url"}])
    skill = "[IMPORTANT: The user has invoked the x skill] body, alongside the skill invocation: ship it"
    write("hermes", tmp_path, "s", "/atlas", [(pictured, "A cat."), (skill, "Shipped.")])
    assert kept("hermes", tmp_path) == [("[1 image] what is this?", "A cat."), ("/x ship it", "Shipped.")]


@pytest.mark.parametrize("harness", LINES_OF)
@pytest.mark.parametrize("suffix", ["", ".zstd"])
def test_a_bom_crlf_blank_lines_and_no_final_newline_change_nothing(harness, suffix):
    suffix = "" if harness == "claude-code" else suffix
    clean = b"".join(plain_lines(harness))
    saved = b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n\r\n").rstrip()
    assert read_bytes(harness, zstandard.compress(saved) if suffix else saved, suffix) == read_bytes(harness, clean)


@pytest.mark.parametrize("harness", LINES_OF)
@settings(max_examples=40)
@given(data=st.data())
def test_damaged_lines_are_counted_and_cost_nothing_else(harness, data):
    content = plain_lines(harness)
    cut_short = st.builds(lambda line, end: line[:end], st.sampled_from(content), st.integers(1, 40))
    noise = st.binary().map(lambda junk: b"\xff" + junk.replace(b"\n", b""))
    damaged = data.draw(st.lists(cut_short | noise | st.sampled_from([b"[1]", b"null", b"[" * 100_000]), max_size=5))
    for line in damaged:
        content.insert(data.draw(st.integers(0, len(content))), line + b"\n")
    turns, damage = read_bytes(harness, b"".join(content))
    assert (wording(turns), damage.lines.total()) == (TALK, len(damaged))


def places_in(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from places_in(inner)


def assert_daemon_takes(harness, turns):
    for batch in batches(harness, turns):
        BackfillRequest.model_validate(read_json(json.dumps({"turns": batch}).encode()))


@pytest.mark.parametrize("harness", LINES_OF)
@settings(max_examples=100)
@given(data=st.data())
def test_no_value_in_any_field_stops_the_run(harness, data):
    log = LINES_OF[harness]("s", "/atlas", daily(TALK[:2]))
    for holder, key in data.draw(st.lists(st.sampled_from(list(places_in(log))), min_size=1, max_size=4)):
        holder[key] = data.draw(JSON)
    assert_daemon_takes(harness, read_bytes(harness, "\n".join(map(json.dumps, log)).encode())[0])


@settings(max_examples=40)
@given(st.sampled_from(["content", "time", "active", "tool_calls"]), st.none() | st.floats() | st.text() | st.binary())
def test_no_value_in_a_hermes_row_costs_another_turn(column, value):
    assume((column, value) != ("active", 0))  # That is no damage: it takes the row back.
    rows = list(hermes_rows(daily(TALK)))
    rows[-4][column] = value
    with tempfile.TemporaryDirectory() as user:
        hermes_session(Path(user, ".hermes"), "s", "/atlas", rows)
        turns, _ = read("hermes", Path(user))
    assert wording(turns)[:2] == TALK[:2]
    assert_daemon_takes("hermes", turns)


@given(data=st.data(), flip=st.booleans())
def test_a_truncated_or_corrupt_frame_costs_that_frame_alone(data, flip):
    numbered = [{"number": number, "text": f"line {number} " * 50} for number in range(5)]
    frames = [zstandard.ZstdCompressor(write_checksum=True).compress(history.encoded(line)) for line in numbered]
    hit = data.draw(st.integers(0, 4))
    at = data.draw(st.integers(1, len(frames[hit]) - 1))
    frames[hit] = frames[hit][:at] + (bytes([frames[hit][at] ^ 0xFF]) + frames[hit][at + 1 :] if flip else b"")
    with tempfile.NamedTemporaryFile(suffix=".zstd") as file:
        Path(file.name).write_bytes(b"".join(frames))
        found = list(lines.records(Path(file.name), damage := Damage(), dict))
    assert found in (numbered, numbered[:hit] + numbered[hit + 1 :])
    assert damage.lines.total() >= 1


@pytest.mark.parametrize("suffix", ["", ".zst"])
def test_a_line_past_the_limit_is_skipped_without_being_held(suffix, tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "LINE_BYTES", limits.MIB)
    content = b'{"a": 1}\n{"a": "' + b"0123456789abcdef" * 4 * limits.MIB + b'"}\n{"a": 2}\n'
    file = tmp_path / f"big.jsonl{suffix}"
    file.write_bytes(zstandard.compress(content) if suffix else content)
    tracemalloc.start()
    found = list(lines.records(file, damage := Damage(), dict))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found, damage.lines.total()) == ([{"a": 1}, {"a": 2}], 1)
    assert peak < len(content)
