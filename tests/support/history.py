"""Write history as each harness does. A turn is (prompt, answer); an answer may be ABORTED, or None for no end."""

import json
import sqlite3
import uuid
from contextlib import closing
from datetime import UTC, datetime, timedelta

import zstandard

ABORTED = object()
LONG_AGO = datetime(2025, 3, 1, 12, tzinfo=UTC)
HOMES = {"dsh": ".dsh", "claude-code": ".claude", "codex": ".codex", "hermes": ".hermes"}
_RECALLED = (
    "SELECT label, harness, session, role, author, pasted, text FROM memories JOIN projects ON projects.id = project "
    "WHERE state IN ('active', 'repeat') AND type != 'observation'"
)


def encoded(line):
    return json.dumps(line, ensure_ascii=False).encode() + b"\n"


def save(file, lines):
    file.parent.mkdir(parents=True, exist_ok=True)
    pack = zstandard.ZstdCompressor(write_checksum=True).compress if ".zst" in file.suffix else bytes
    file.write_bytes(b"".join(pack(encoded(line)) for line in lines))
    return file


def blocks(text, kind="text"):
    return [{"type": kind, "text": text}]


def stable_uuid(*parts):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, repr(parts)))


def dsh_lines(session, cwd, turns, **header):
    events = []
    for number, (time, prompt, answer) in enumerate(turns, 1):
        message = {"content": blocks("" if answer is ABORTED else answer)}
        reason = {"kind": "aborted" if answer is ABORTED else "completed"}
        steps = [
            ("turn/start", {"turn": number}),
            ("user/message", {"content": blocks(prompt), "source": {"kind": "user"}}),
            ("user/message", {"content": blocks("Runtime context"), "source": {"kind": "runtime-context"}}),
            ("assistant/message", {"turn": number, "message": message}),
            ("turn/end", {"turn": number, "reason": reason}),
        ]
        for kind, data in steps[: 3 if answer is None else None]:
            events.append({"type": kind, "seq": len(events), "time": int(time.timestamp() * 1000), "data": data})
    return [{"type": "session", "version": 4, "id": session, "cwd": cwd} | header, *events]


def claude_lines(session, cwd, turns):
    lines = []
    for time, prompt, answer in turns:
        steps = [
            ("user", {"content": prompt}),
            ("assistant", {"id": f"a{len(lines)}", "content": blocks("Let me look.")}),
            ("assistant", {"id": f"a{len(lines)}", "content": [{"type": "tool_use", "name": "Read"}]}),
            ("user", {"content": [{"type": "tool_result", "content": "file contents"}]}),
        ]
        if answer is ABORTED:
            steps[1:] = [("user", {"content": blocks("[Request interrupted by user]")})]
        elif answer:
            steps.append(("assistant", {"id": f"b{len(lines)}", "content": blocks(answer), "stop_reason": "end_turn"}))
        for kind, message in steps:
            place = {"uuid": stable_uuid(session, len(lines)), "sessionId": session, "cwd": cwd}
            lines.append({"type": kind, "message": message, "timestamp": time.isoformat()} | place)
    return lines


def codex_lines(session, cwd, turns, **header):
    def said(role, text):
        return "response_item", {"type": "message", "role": role, "content": blocks(text, "input_text")}

    meta = {"id": session, "cwd": cwd} | header
    lines = [{"timestamp": LONG_AGO.isoformat(), "type": "session_meta", "payload": meta}]
    for time, prompt, answer in turns:
        steps = [
            ("event_msg", {"type": "task_started", "turn_id": stable_uuid(session, len(lines))}),
            said("developer", "Sandbox rules"),
            said("user", "<environment_context>bash</environment_context>"),
            said("user", prompt),
            said("assistant", "Let me look."),
            ("response_item", {"type": "function_call", "name": "shell"}),
        ]
        if answer is ABORTED:
            steps[-2:] = [("event_msg", {"type": "turn_aborted"})]
        elif answer:
            steps += [said("assistant", answer), ("event_msg", {"type": "task_complete"})]
        lines += [{"timestamp": time.isoformat(), "type": kind, "payload": payload} for kind, payload in steps]
    return lines


def hermes_session(home, session, cwd, rows, parent=None, config=None):
    """Each row is a dict of the columns that differ from their defaults. Writing a session again replaces it."""
    home.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(home / "state.db")) as db, db:
        db.executescript("""
            CREATE TABLE IF NOT EXISTS sessions (id TEXT PRIMARY KEY, cwd, parent_session_id, model_config);
            CREATE TABLE IF NOT EXISTS messages (
                id INTEGER PRIMARY KEY AUTOINCREMENT,
                session_id, role, content, tool_calls, timestamp, active, compacted
            );
            CREATE INDEX IF NOT EXISTS by_session ON messages (session_id);
        """)
        db.execute("INSERT OR REPLACE INTO sessions VALUES (?, ?, ?, ?)", (session, cwd, parent, config))
        db.execute("DELETE FROM messages WHERE session_id = ?", (session,))
        usual = {"session": session, "tool_calls": None, "time": LONG_AGO.timestamp(), "active": 1, "compacted": 0}
        db.executemany(
            "INSERT INTO messages VALUES (NULL, :session, :role, :content, :tool_calls, :time, :active, :compacted)",
            [usual | row for row in rows],
        )
    return home / "state.db"


def hermes_rows(turns, **columns):
    for time, prompt, answer in turns:
        common = {"time": time.timestamp()} | columns
        yield common | {"role": "user", "content": prompt}
        if answer is ABORTED:
            continue
        yield common | {"role": "assistant", "content": "Let me look.", "tool_calls": '[{"id": "1"}]'}
        yield common | {"role": "tool", "content": "file contents"}
        if answer:
            yield common | {"role": "assistant", "content": answer}


def daily(turns, start=LONG_AGO):
    return [(start + timedelta(days=day), *turn) for day, turn in enumerate(turns)]


def write(harness, user, session, cwd, turns, start=LONG_AGO):
    """One turn a day, in the harness's usual place under the user's home. Gives the file."""
    home, cwd, turns = user / HOMES[harness], cwd and str(cwd), daily(turns, start)
    match harness:
        case "dsh":
            return save(home / f"sessions/p/{session}/session.v4.jsonl.zstd", dsh_lines(session, cwd, turns))
        case "claude-code":
            return save(home / f"projects/p/{session}.jsonl", claude_lines(session, cwd, turns))
        case "codex":
            return save(home / f"sessions/2025/03/01/rollout-{session}.jsonl", codex_lines(session, cwd, turns))
    return hermes_session(home, session, cwd, hermes_rows(turns))


def assert_backfill_matches_live(live, empty, **variables):
    """History adds nothing to the daemon that captured it, and gives an empty one the same memories."""

    def backfill(daemon):
        report = daemon.cli_json("backfill", env=daemon.env | {"HOME": live.env["HOME"]} | variables)
        assert report["ok"] and not report["damaged_lines"] and not report["unknown_lines"], report
        return report

    def memories(daemon):
        daemon.flush()
        return sorted(daemon.sql(_RECALLED))

    captured = memories(live)
    assert captured
    report = backfill(empty)
    assert memories(empty) == captured, f"{memories(empty)} != {captured}"
    again = backfill(live)["messages"]
    assert (again["new"], again["withdrawn"]) == (0, 0)
    return report
