"""Put labelled conversations into a temporary home, with the daemon's parts running in this process."""

import asyncio
import sys
import tempfile
from contextlib import asynccontextmanager
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from unittest.mock import patch

from benchmarks.conversations import events_of
from recalld.app.upgrades import Upgrades
from recalld.app.wiring import assembled
from recalld.backends.embedded.index.lanes import KeywordLane
from recalld.config.loading import load_settings
from recalld.config.reloading import Reloader
from recalld.installation import RunningCode, stamp
from recalld.logs import configure_logs
from recalld.memory.types import Document, Message


@asynccontextmanager
async def holding(haystacks):
    """The daemon's services, once every haystack is stored as a project of its own and indexed."""
    configure_logs("warning")
    with tempfile.TemporaryDirectory() as folder:
        reloader = Reloader(load_settings(Path(folder, "config.yaml")))
        upgrades = Upgrades(RunningCode(stamp(), "hand"))
        async with assembled(Path(folder), reloader, upgrades) as (services, _), asyncio.TaskGroup() as group:
            started = [group.create_task(services.semantic.run())]
            if not await services.semantic.await_encoder():
                raise SystemExit("The encoder is off or not installed. Run `recalld model install`.")
            for haystack in haystacks:
                project = await services.projects.resolve(None, haystack["id"])
                await services.backend.retain(list(_documents(haystack, project)))
            # Indexing starts last and in one batch, so that timing decides neither a vector nor the order of a tie.
            with patch.object(KeywordLane, "batch", sys.maxsize):
                started.append(group.create_task(services.backend.run()))
                await services.backend.await_indexes()
            yield services
            for task in started:
                task.cancel()


def _documents(haystack, project):
    messages = (event for event in events_of(haystack) if event["type"] == "message")
    for (session, turn), events in groupby(messages, itemgetter("session", "turn")):
        yield Document(f"{session}/{turn}", project, tuple(map(_message, events)), None, session, f"{session}/{turn}")


def _message(event):
    kind, author = ("world", "person") if event["role"] == "user" else ("experience", "agent")
    time = datetime.fromisoformat(event["time"])
    return Message(event["text"], kind, time, event["role"], event.get("name"), event["id"], author)
