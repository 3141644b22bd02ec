"""Write a database as OpenCode 1.19.5 does."""

import itertools
import json
import sqlite3
from contextlib import closing

LONG_AGO = 1_740_830_400_000
_TABLES = """
    CREATE TABLE IF NOT EXISTS session (
        id TEXT PRIMARY KEY, parent_id, directory, revert, permission, time_created, time_updated
    );
    CREATE TABLE IF NOT EXISTS message (id TEXT PRIMARY KEY, session_id, time_created, data);
    CREATE TABLE IF NOT EXISTS part (id TEXT PRIMARY KEY, message_id, data);
    CREATE INDEX IF NOT EXISTS by_session ON message (session_id, time_created, id);
    CREATE INDEX IF NOT EXISTS by_message ON part (message_id, id);
"""
_numbers = itertools.count(1)


def text(words, **flags):
    return {"type": "text", "text": words} | flags


def tool(name, given, error=None, output="", **noted):
    ending = {"status": "error", "error": error} if error else {"status": "completed", "output": output}
    return {"type": "tool", "tool": name, "state": {"input": given, "metadata": noted} | ending}


class Rows:
    """One session."""

    def __init__(self, file, folder="/srv/shop", parent=None, start=LONG_AGO):
        self.file, self.folder, self.start = file, folder, start
        self.id = f"ses_{next(_numbers):08}"
        self.time = start
        file.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(file)) as db:
            db.executescript(f"PRAGMA synchronous = OFF; {_TABLES}")
        self.run("INSERT INTO session VALUES (?, ?, ?, NULL, NULL, ?, ?)", self.id, parent, folder, start, start)

    def run(self, statement, *parameters):
        with closing(sqlite3.connect(self.file)) as db, db:
            db.execute("PRAGMA synchronous = OFF")
            db.execute(statement, parameters)

    def user(self, *parts):
        self.prompt = self._add({"role": "user"}, parts)
        return self.prompt

    def step(self, *parts, finish="stop", is_over=True, **info):
        time = {"time": {"completed": self.time + 1500}} if is_over else {}
        usual = {"role": "assistant", "parentID": self.prompt, "path": {"cwd": self.folder}, "finish": finish}
        return self._add(usual | time | info, parts)

    def turn(self, prompt, answer):
        self.user(text(prompt))
        self.step(text(answer))
        return self.prompt

    def undo_from(self, message):
        self.run("UPDATE session SET revert = ? WHERE id = ?", message and json.dumps({"messageID": message}), self.id)

    def _add(self, info, parts):
        name, self.time = f"msg_{next(_numbers):08}", self.time + 1000
        self.run("INSERT INTO message VALUES (?, ?, ?, ?)", name, self.id, self.time, json.dumps(info))
        for part in parts:
            self.run("INSERT INTO part VALUES (?, ?, ?)", f"prt_{next(_numbers):08}", name, json.dumps(part))
        return name
