"""A home in which 0.1.0 kept secrets that it did not know. `python -m tests.support.earlier_home BIN` makes it again.

BIN is the folder of that release's programs.
"""

import sys
import tarfile
import tempfile
from pathlib import Path

import tests.support.daemon
from tests.support import history
from tests.support.daemon import Daemon, eventually, turn
from tests.support.secrets import RANDOM

ARCHIVE = Path(__file__).parents[1] / "data" / "home-with-secrets.tar.gz"
FOLDER = "/nowhere/shop"
SECRET = RANDOM.lower()
LONG = "\n\n".join(
    [
        "The walrus contract is long. <private>",
        *(f"Always pay {SECRET} for item {number}. " + "That is agreed. " * 30 for number in range(3)),
        "</private> It ends in May.",
    ]
)


def prompts(animal):
    """The present rules mask more of the first, less of the second, and both of the third."""
    return [
        f"Always reach the {animal} database with mysql -u root -p{SECRET} from now on.",
        f"The {animal} table has PARTITION_KEY=tenant_id set.",
        f"The {animal} cache has SORT_KEY=created_at and takes redis-cli -a {SECRET} ping.",
    ]


# Each is a session. The first two are kept, and the others forgotten in the way that FORGOTTEN_BY gives.
LIVE, BACKFILLED = "otter", "heron"
FORGOTTEN_BY = {"stoat": "id", "lemur": "session", "tapir": "text"}


def write_history(daemon, session, animal):
    turns = [(prompt, f"Noted {number}.") for number, prompt in enumerate(prompts(animal))]
    history.write("claude-code", daemon.root / "user", session, FOLDER, turns)


def unpack(daemon):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(daemon.root, filter="data")
    # Or a nightly run would be due, and would add a backup in the middle of a test.
    daemon.sql("UPDATE job_runs SET started = strftime('%s') WHERE job = 'nightly'")
    return daemon


def _fill(old):
    for number, (time, prompt) in enumerate(history.daily([(prompt,) for prompt in prompts(LIVE)])):
        where = {"harness": "claude-code", "cwd": FOLDER, "time": time.isoformat()}
        old.call("events", turn(LIVE, number, prompt, f"Noted {number}.", **where))
    old.flush()
    for animal in (BACKFILLED, *FORGOTTEN_BY):
        write_history(old, animal, animal)
    old.cli("backfill", check=True)
    old.tell(LONG, cwd=FOLDER)
    old.cli("export", old.root / "export.jsonl", check=True)
    by_id = [row[0] for row in old.sql("SELECT uid FROM memories WHERE text LIKE '%stoat%'")]
    by_text = [{"containing": text} for (text,) in old.sql("SELECT text FROM memories WHERE text LIKE '%tapir%'")]
    for target in ({"ids": by_id}, {"session": "lemur"}, *by_text):
        old.call("forget", confirm=True, **target)

    pasted, where = f"API Key: {SECRET}", {"cwd": FOLDER}
    (fact,) = old.call("retain", content=f"The egret feed has {pasted}", **where)["memories"]
    correction = {"content": "The egret feed is open.", "reason": f"It had {pasted}", "confirm": True}
    old.call("hygiene", action="correct", id=fact["id"], **correction, **where)
    for value in ("first", "second"):
        old.call("notes", action="write", key="feed", content=f"{value} {pasted}", **where)
    old.call("pages", action="create", name="Feed", source_query=f"What uses {pasted}", **where)
    old.cli("hygiene", "nightly", check=True)
    old.context(f"How do I reach the otter database? {pasted}", **where)
    old.call("events", turn("waiting", 1, f"The ibis turn waits with {pasted}", **where)[:-1])
    (old.home / "spool").mkdir(exist_ok=True)
    (old.home / "spool" / "1.json").write_text(f'{{"text": "- name: DB_PASSWORD\\n  value: {SECRET}"}}')
    eventually(old.refusals)


def _make():
    with tempfile.TemporaryDirectory(prefix="rd", dir="/tmp") as folder:
        old = Daemon(folder).start()
        try:
            _fill(old)
        finally:
            old.stop()
        with tarfile.open(ARCHIVE, "w:gz") as archive:
            for name in ("home", "export.jsonl"):
                archive.add(old.root / name, name, filter=lambda entry: entry.replace(uname="", gname="", deep=False))


if __name__ == "__main__":
    tests.support.daemon.PROGRAMS = Path(sys.argv[1])
    _make()
