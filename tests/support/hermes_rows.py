"""Hermes's messages, and a database that grows a row at a time as Hermes's does."""

import json
import sqlite3
from contextlib import closing

CLARIFIED = json.dumps({"question": "Which?", "choices_offered": None, "user_response": "yes"})


def user(text):
    return {"role": "user", "content": text}


def answer(text, finish_reason="stop"):
    return {"role": "assistant", "content": text, "finish_reason": finish_reason}


def call():
    return answer("", "tool_calls") | {"tool_calls": "[{}]"}


def result(text, call_id="c1"):
    return {"role": "tool", "content": text, "tool_name": "clarify", "tool_call_id": call_id}


def tool(name, arguments, returned, call_id="c1"):
    """A call and its result."""
    calls = [{"id": call_id, "function": {"name": name, "arguments": json.dumps(arguments)}}]
    return [call() | {"tool_calls": json.dumps(calls)}, result(json.dumps(returned), call_id) | {"tool_name": name}]


def steer(text):
    about = "a direct message from the user, delivered mid-turn; not tool output"
    return f"\n\n[OUT-OF-BAND USER MESSAGE — {about}]\n{text}\n[/OUT-OF-BAND USER MESSAGE]"


class HermesHome:
    """It has one session, `s`."""

    def __init__(self, folder, ended_at=None):
        self.folder = folder
        self.sql("CREATE TABLE sessions AS SELECT 's' AS id, ? AS ended_at", ended_at)
        self.sql("""
            CREATE TABLE messages (
                id INTEGER PRIMARY KEY, session_id DEFAULT 's', role, content, tool_calls, tool_name, tool_call_id,
                finish_reason, timestamp DEFAULT 1740830400, active DEFAULT 1, compacted DEFAULT 0
            )
        """)

    def write(self, *rows):
        for row in rows:
            self.sql(f"INSERT INTO messages ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", *row.values())

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.folder / "state.db")) as db, db:
            db.execute(statement, values)
