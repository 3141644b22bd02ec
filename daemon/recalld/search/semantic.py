"""The lifetimes of the encoder and the reranker. Until one is ready, or if it fails, search goes on without it."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Generic, Literal, TypeVar

import structlog

from recalld.config import settings
from recalld.errors import SetupError, cause_of
from recalld.health import Finding
from recalld.search import cache
from recalld.search.encoder import Encoder, Reranker
from recalld.search.models import ENCODERS, RERANKER, Pretrained
from recalld.search.priority import Priority

log = structlog.get_logger()

T = TypeVar("T")
EncoderState = Literal["loading", "ready", "off", "failed"]

_LOOK_SECONDS = 5
_LONGEST_RETRY_SECONDS = 3600
_RERANKER_IDLE_SECONDS = 300
_REMEDY = (
    "recalld keeps trying. Or run `recalld model install` with HF_ENDPOINT set to a mirror or HTTPS_PROXY to a proxy, "
    "or `recalld model install --from FOLDER`."
)


class _Loader(Generic[T]):
    """The encoder or the reranker: absent, on its way, loaded or failed."""

    def __init__(self, pretrained: Pretrained, load: Callable[[Path], T]) -> None:
        self.pretrained = pretrained
        self.loaded: T | None = None
        self.error: str | None = None
        self.downloading: str | None = None
        self.tried = asyncio.Event()
        self._load = load

    async def fill(self) -> None:
        pause = _LOOK_SECONDS
        while not await self._try():
            folder = cache.folder_of(self.pretrained)
            was_there = await asyncio.to_thread(folder.exists)
            for _ in range(pause // _LOOK_SECONDS):
                await asyncio.sleep(_LOOK_SECONDS)
                if await asyncio.to_thread(folder.exists) != was_there:  # The user has installed it.
                    break
            pause = min(pause * 2, _LONGEST_RETRY_SECONDS)

    def empty(self) -> None:
        self.loaded = None
        self.tried.clear()

    def findings(self, name: str, meanwhile: str) -> list[Finding]:
        if self.downloading:
            message = f"The {name} is being installed ({self.downloading}). {meanwhile}"
            return [Finding(f"{name}_downloading", message, "Wait for it.", problem=False)]
        return [Finding(f"{name}_failed", f"{self.error} {meanwhile}", _REMEDY)] if self.error else []

    async def _try(self) -> bool:
        try:
            self.loaded = await asyncio.to_thread(self._load, await cache.install(self.pretrained, self._progressed))
            self.error = None
            log.info("model_ready", model=self.pretrained.repository)
        except (SetupError, OSError, RuntimeError, ValueError) as error:
            self.error = cause_of(error)
            log.warning("model_failed", model=self.pretrained.repository, cause=self.error)
        self.downloading = None
        self.tried.set()
        return self.loaded is not None

    def _progressed(self, name: str, done: int, size: int) -> None:
        if (progress := f"{name}: {done * 20 // size * 5}% of {size / 1e6:.0f} MB") != self.downloading:
            log.info("model_downloading", model=self.pretrained.repository, progress=progress)
        self.downloading = progress


class Semantic:
    """The encoder and the reranker, each installed and loaded when it is needed."""

    def __init__(self, chosen: settings.SemanticSettings) -> None:
        self.enabled = chosen.enabled
        self.pretrained = ENCODERS[chosen.model]
        self.priority = Priority()
        self._encoder = _Loader(self.pretrained, lambda folder: Encoder(self.pretrained, folder))
        self._reranker = _Loader(RERANKER, Reranker)
        self._reranker_wanted = asyncio.Event()

    @property
    def encoder(self) -> Encoder | None:
        return self._encoder.loaded

    @property
    def state(self) -> EncoderState:
        if not self.enabled:
            return "off"
        return "ready" if self.encoder else "failed" if self._encoder.error else "loading"

    async def await_encoder(self) -> Encoder | None:
        """The encoder, once the first try at loading it is over."""
        if self.enabled:
            await self._encoder.tried.wait()
        return self.encoder

    async def reranker(self) -> Reranker | None:
        """Loads it on demand, which the first time means a download. None if it is off or has failed."""
        if await self.await_encoder():
            self._reranker_wanted.set()
            await self._reranker.tried.wait()
        return self._reranker.loaded

    async def run(self) -> None:
        if self.enabled:
            await self._encoder.fill()
        while True:
            await self._reranker_wanted.wait()
            await self._reranker.fill()
            while self._reranker_wanted.is_set():
                self._reranker_wanted.clear()
                await asyncio.sleep(_RERANKER_IDLE_SECONDS)
            self._reranker.empty()

    async def findings(self) -> list[Finding]:
        return [
            *self._encoder.findings("encoder", "Search uses keywords alone."),
            *self._reranker.findings("reranker", "The `high` budget ranks as `mid` does."),
        ]
