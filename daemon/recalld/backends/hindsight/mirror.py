"""Copy global facts into the projects' banks, since in `per-project` omp reads no other."""

import asyncio
import contextlib

from recalld.backends.hindsight import operations
from recalld.backends.hindsight.banks import MIRROR_TAG, OWN_TAGS, BankLocation
from recalld.backends.hindsight.client import BANKS, Json, ServerUnavailable, replies_of_any_shape
from recalld.backends.hindsight.part import ServerAccess, ServerPart
from recalld.errors import RecalldError
from recalld.health import Finding
from recalld.memory.projects import short_hash
from recalld.memory.types import FACT_TYPES

_ROUND_SECONDS = 900
_RETRY_SECONDS = 30


class Mirror(ServerPart):
    """The copier of global facts. Each round compares the banks, so a crash or an outage loses nothing."""

    def __init__(self, access: ServerAccess) -> None:
        super().__init__(access)
        self._woken = asyncio.Event()
        self.lock = asyncio.Lock()
        self._behind = True
        self._served: set[str] = set()
        self.findings: list[Finding] = []

    @property
    def wanted(self) -> bool:
        return self._client.settings.mirror_global and self._client.settings.scoping == "per-project"

    def wake(self) -> None:
        self._behind = True
        self._woken.set()

    def written(self, location: BankLocation) -> None:
        if location.tier == "global" or location.bank not in self._served:
            self.wake()

    async def run(self) -> None:
        while True:
            self._woken.clear()
            try:
                await self.catch_up()
                self.findings = []
            except ServerUnavailable:
                pass
            except RecalldError as error:
                message = f"Global facts could not be copied into the projects' banks. {error}"
                self.findings = [Finding("hindsight_mirror_failed", message, "recalld keeps trying.")]
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), _RETRY_SECONDS if self._behind else _ROUND_SECONDS)
            self._behind |= not self._woken.is_set()

    async def catch_up(self) -> None:
        async with self.lock:
            if not self._behind or not self.wanted:
                return
            self._behind = False
            try:
                with replies_of_any_shape():
                    await self._round()
            except BaseException:
                self._behind = True
                raise

    async def _round(self) -> None:
        base = self._banks.labelled("")
        facts = [row for kind in FACT_TYPES async for row in self._banks.memories(base, type=kind)]
        copies = {copy["document_id"]: copy for copy in map(_copy, facts)}
        existing = {row["bank_id"] async for row in self._client.rows(BANKS, "banks", q=base.bank)}
        for location in await self._banks.known():
            if location != base and location.bank in existing:
                await self._match(location, copies)
                self._served.add(location.bank)

    async def _match(self, location: BankLocation, copies: dict[str, Json]) -> None:
        rows = self._client.rows(location.route("documents"), tags=MIRROR_TAG, tags_match="any_strict")
        present = {row["id"] async for row in rows if not location.holds(row) and row["id"].startswith("global-")}
        for document in present - copies.keys():
            await self._client.remove(location.route("documents", document))
        if missing := [copy for document, copy in copies.items() if document not in present]:
            queued = await self._client.call("POST", location.route("memories"), {"items": missing, "async": True})
            await operations.follow(self._client, location.bank, queued["operation_id"])
            # It holds the texts, which would outlast a fact that is forgotten while it is being copied.
            if done := await operations.look_up(self._client, location.bank, queued["operation_id"]):
                await operations.remove(self._client, location.bank, done)


def prefix_of_copies(fact: str) -> str:
    return f"global-{fact}-"


def _copy(fact: Json) -> Json:
    return {
        "document_id": prefix_of_copies(fact["id"]) + short_hash(fact["text"]),
        "content": fact["text"],
        "timestamp": fact["mentioned_at"],
        "context": fact["context"],
        "tags": [MIRROR_TAG],
        "observation_scopes": OWN_TAGS,
    }
