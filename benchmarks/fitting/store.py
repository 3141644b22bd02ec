"""Put labelled conversations into a temporary home, with the daemon's parts running in this process."""

import asyncio
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path

from benchmarks.conversations import events_of
from recalld.actions.events import Events, FlushRequest, flush, publish
from recalld.app.wiring import assembled
from recalld.config.loading import load_settings
from recalld.config.reloading import Reloader
from recalld.logs import configure_logs


@asynccontextmanager
async def holding(haystacks):
    """The daemon's services, once every haystack is stored as a project of its own and indexed."""
    configure_logs("warning")
    with tempfile.TemporaryDirectory() as folder:
        reloader = Reloader(load_settings(Path(folder, "config.yaml")))
        async with assembled(Path(folder), reloader) as (services, tasks), asyncio.TaskGroup() as group:
            started = [group.create_task(work()) for name, work in tasks.items() if name != "schedule"]
            if not await services.semantic.await_encoder():
                raise SystemExit("The encoder is off or not installed. Run `recalld model install`.")
            for haystack in haystacks:
                events = list(events_of(haystack))
                for at in range(0, len(events), 200):
                    await publish(services, Events.model_validate(events[at : at + 200]))
            await flush(services, FlushRequest(timeout=86400))
            yield services
            for task in started:
                task.cancel()
