"""A real daemon process in a temporary home."""

import itertools
import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from recalld.client import Client, ClientError, Refused, layout
from tests.support import forks

PROGRAMS = Path(sys.executable).parent
CACHE_HOME = str(Path(layout.model_cache()).parents[1])
PRESETS = {}  # Filled for tests alone: benchmarks run with the product's defaults.
_CONSOLIDATION_TRIED = "SELECT 1 FROM operations WHERE kind = 'consolidate' AND (state = 'done' OR error IS NOT NULL)"
_numbers = itertools.count(1)
_made = itertools.count()


def eventually(check, seconds=60):
    """The first truthy result of `check`. The limit is there to end a failing test, not to time anything."""
    deadline, pause = time.monotonic() + seconds, 0.005
    while not (result := check()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(pause := min(pause * 2, 0.05))
    return result


def _has_stopped(pid):
    with suppress(FileNotFoundError, ProcessLookupError):  # A thread has just ended.
        threads = Path(f"/proc/{pid}/task").glob("*/stat")
        return all(thread.read_text().rpartition(")")[2].split()[0] == "T" for thread in threads)


def turn(session, number, *texts, reason="completed", **common):
    """The events of one turn. The texts alternate between the user and the assistant."""
    common = {"session": session, "harness": "test", "turn": number} | common
    messages = [
        common | {"type": "message", "id": f"{number}.{i}", "role": ("user", "assistant")[i % 2], "text": text}
        for i, text in enumerate(texts)
    ]
    start = common | {"type": "turn/start", "id": f"{number}.start"}
    return [start, *messages, common | {"type": "turn/end", "id": f"{number}.end", "reason": reason}]


class Daemon:
    """Settings are given as in the environment: `retain__every_n_turns=1`. Semantic search is off unless asked for."""

    forking = False  # Set for tests alone: benchmarks measure true starts.

    def __init__(self, root, *, semantic=False, **settings):
        self.root = Path(root)
        self.home = self.root / "home"
        self.log = self.root / "log"
        self.client = Client(self.home, timeout=120)
        self.process = None
        first = next(_made)  # Lanes alternate, so that a restart or a second daemon has another hash seed.
        self._starts, self._commands = itertools.count(first), itertools.count(first)
        (self.root / "user").mkdir(parents=True, exist_ok=True)
        self.env = {
            "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.root / "user"),
            "XDG_CACHE_HOME": CACHE_HOME,
            "HF_ENDPOINT": "http://127.0.0.1:9",  # `make test` has installed the models; no test may download.
            "RECALLD_HOME": str(self.home),
            "RECALLD_SEMANTIC__ENABLED": str(semantic),
            "COLUMNS": "200",
        } | {f"RECALLD_{name.upper()}": str(value) for name, value in (PRESETS | settings).items()}

    def configure(self, text):
        self.home.mkdir(mode=0o700, exist_ok=True)
        (self.home / "config.yaml").write_text(text)
        return self

    def start(self, *, wait_for_model=True, **popen):
        is_new = not (self.home / "recalld.db").exists()
        start = partial(forks.start, lane=next(self._starts) % 2) if self.forking else subprocess.Popen
        with self.log.open("ab") as log:
            self.process = start([PROGRAMS / "recalld", "run"], env=self.env, stdout=log, stderr=log, **popen)

        def ready():
            assert self.process.poll() is None, self.log.read_text()[-3000:]
            with suppress(ClientError):
                return self.status()["semantic"] != "loading" or not wait_for_model

        eventually(ready, 120)
        if is_new:  # A consolidation is due at once. If it ran late, it would distil what the test says first.
            eventually(lambda: self.sql(_CONSOLIDATION_TRIED))
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(60)

    def restart(self):
        self.kill()
        return self.start()

    def call(self, action, /, body=None, **fields):
        """POST to an action."""
        return self.client.call(action, fields if body is None else body)

    def refusal(self, action, /, body=None, **fields):
        """The status and error code of a call that must be refused."""
        try:
            reply = self.call(action, body, **fields)
        except Refused as refused:
            return refused.status, refused.code
        raise AssertionError(f"not refused: {reply}")

    def cli(self, *words, **run):
        run = {"env": self.env, "cwd": self.root, "capture_output": True, "text": True, "timeout": 200} | run
        execute = partial(forks.run, lane=next(self._commands) % 2) if self.forking else subprocess.run
        return execute([PROGRAMS / "recalld", *map(str, words)], **run)

    def cli_json(self, *words, **run):
        return json.loads(self.cli(*words, "--json", **run).stdout)

    def status(self):
        return self.client.status()

    def findings(self):
        return {finding["code"] for finding in self.status()["findings"]}

    def stored(self):
        return self.status()["stored"]["messages"]

    def flush(self):
        self.call("flush", timeout=100)

    def await_consolidations(self):
        """A flush does not wait for them."""
        eventually(lambda: not self.sql("SELECT 1 FROM operations WHERE kind = 'consolidate' AND state != 'done'"))

    def tell(self, *texts, session=None, **common):
        """Retain one turn, in the project `p` and a session of its own unless told otherwise."""
        number = next(_numbers)
        where = {} if "cwd" in common else {"project": "p"}
        self.call("events", turn(session or f"session-{number}", number, *texts, **where | common))
        self.flush()

    def recall(self, query, **fields):
        return self.call("recall", {"query": query} | ({} if "cwd" in fields else {"project": "p"}) | fields)[
            "memories"
        ]

    def texts(self, query, **fields):
        return [memory["text"] for memory in self.recall(query, **fields)]

    def context(self, prompt, session=None, **fields):
        body = {"prompt": prompt, "session": session or f"session-{next(_numbers)}"}
        return self.call("context", body | ({} if "cwd" in fields else {"project": "p"}) | fields)

    def refusals(self):
        return self.call("refusals", limit=100)["refusals"]

    def connect(self, name="api.sock"):
        """A bare connection to one of the sockets."""
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(60)
        connection.connect(str(self.home / name))
        return connection

    def sql(self, statement, *parameters):
        """Look behind the API, or inject a fault."""
        with closing(sqlite3.connect(self.home / "recalld.db", timeout=30)) as db, db:
            return db.execute(statement, parameters).fetchall()

    @contextmanager
    def locked(self):
        """Hold the database's write lock, as another program might."""
        with closing(sqlite3.connect(self.home / "recalld.db", timeout=30)) as db:
            db.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            eventually(lambda: _has_stopped(self.process.pid))  # On a busy machine, threads run on for a while.
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def files_holding(self, text):
        found = []
        for file in (Path(folder, name) for folder, _, names in os.walk(self.root) for name in names):
            with suppress(FileNotFoundError):  # Index files and folders come and go.
                if file.is_file() and text.encode() in file.read_bytes():
                    found.append(file)
        return found
