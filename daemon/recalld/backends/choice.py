"""Open the back end that the settings name."""

import asyncio
from pathlib import Path

from recalld.backends.embedded.backend import EmbeddedBackend
from recalld.backends.hindsight.backend import HindsightBackend
from recalld.client import layout
from recalld.config.settings import LiveSettings
from recalld.memory.backend import Backend
from recalld.memory.llm import Llm
from recalld.search.semantic import Semantic
from recalld.store.database import Database


async def open_backend(home: Path, db: Database, settings: LiveSettings, semantic: Semantic, llm: Llm) -> Backend:
    marker = home / layout.REMOTE_MARKER
    if settings.now.uses_server:
        await asyncio.to_thread(marker.touch)
        return HindsightBackend(db, settings, semantic)
    await asyncio.to_thread(marker.unlink, missing_ok=True)
    return await asyncio.to_thread(EmbeddedBackend, home, db, semantic, settings, llm)


def is_another(name: str | None, backend: Backend) -> bool:
    """Whether a name that was recorded earlier is not that of the back end in use."""
    return name != backend.name
