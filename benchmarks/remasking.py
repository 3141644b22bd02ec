"""How long the first start under new rules of redaction takes. Run as `python -m benchmarks.remasking`."""

import argparse
import json
import sqlite3
import tempfile
import time
from contextlib import closing
from itertools import count, cycle, islice
from pathlib import Path

from recalld.backends.embedded import table
from recalld.memory.fields import now
from recalld.memory.types import GLOBAL, Document, Message
from recalld.upkeep import backups
from tests.support.daemon import Daemon, eventually
from tests.support.secrets import RANDOM


def texts_in(value: object) -> list[str]:
    if isinstance(value, dict):
        return [value["text"]] if "role" in value else texts_in(list(value.values()))
    return [text for item in value for text in texts_in(item)] if isinstance(value, list) else []


def fill(file: Path, texts: list[str], memories: int) -> None:
    """One message in a thousand has a secret."""
    said = (text if at % 1000 else f"{text} API Key: {RANDOM}" for at, text in enumerate(cycle(texts)))
    with closing(sqlite3.connect(file)) as db, db:
        db.row_factory = sqlite3.Row
        for number in count():
            messages = tuple(Message(text, "world", now(), "user") for text in islice(said, 100))
            table.insert(db, [table.prepare(Document(str(number), GLOBAL, messages))])
            if table.latest_revision(db) >= memories:
                break
        db.execute("DELETE FROM masking")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=100_000)
    parser.add_argument("--data", type=Path, default=Path(__file__).with_name("data") / "coding.json")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="rd", dir="/tmp") as folder:
        daemon = Daemon(folder)
        try:
            daemon.start().stop()
            fill(daemon.home / "recalld.db", texts_in(json.loads(options.data.read_bytes())), options.memories)
            backups.create(daemon.home)
            print(daemon.sql("SELECT count(*), sum(length(text)) FROM memories")[0], "memories and characters")
            for start in ("first", "second"):
                began = time.perf_counter()
                daemon.start()
                ready = time.perf_counter() - began
                eventually(lambda: "masking" not in daemon.findings(), 600)
                print(f"{start} start: ready in {ready:.1f} s, all masked in {time.perf_counter() - began:.1f} s")
                daemon.kill()
        finally:
            daemon.kill()


if __name__ == "__main__":
    main()
