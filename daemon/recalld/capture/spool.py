"""Take in what clients spooled while the daemon was away."""

import asyncio
import contextlib
import os
import time
from pathlib import Path

from recalld.capture.events import Event, encoded, event_of
from recalld.capture.journal import Journal
from recalld.capture.payload import read_json
from recalld.capture.refusals import Refusal
from recalld.client import layout, limits, spool
from recalld.errors import Invalid, RecalldError, StorageError, TooLarge
from recalld.health import Finding

_CHANNEL = "spool"
_POLL_SECONDS = 1
_OVERDUE_SECONDS = 600


class Spool:
    """The reader of the files that clients leave while the daemon is away."""

    def __init__(self, home: Path, journal: Journal) -> None:
        self._home = home
        self._journal = journal
        self._draining = asyncio.Lock()
        self._stuck: dict[Path, str] = {}
        self._unlisted: dict[Path, str] = {}
        self._taken: set[Path] = set()
        self._failing_since: float | None = None

    async def run(self) -> None:
        while True:
            try:
                await self.drain()
            except StorageError:
                self._failing_since = self._failing_since or time.monotonic()
            await asyncio.sleep(_POLL_SECONDS)

    async def drain(self) -> None:
        async with self._draining:
            files = await self.waiting()
            self._stuck = {file: cause for file, cause in self._stuck.items() if file in files}
            for file in files:
                try:
                    await self._take(file)
                    self._stuck.pop(file, None)
                except OSError as error:
                    self._stuck[file] = error.strerror or type(error).__name__
            self._failing_since = None

    async def waiting(self) -> list[Path]:
        try:
            files = await asyncio.to_thread(spool.waiting, str(self._home))
        except OSError as error:
            self._unlisted = {self._home / layout.SPOOL: error.strerror or type(error).__name__}
            return []
        self._unlisted = {}
        return [Path(file) for file in files]

    async def findings(self) -> list[Finding]:
        found = [
            Finding("spool_stuck", f"{file} cannot be taken in: {cause}.", "Mend its permissions, or remove it.")
            for file, cause in list((self._unlisted | self._stuck).items())[:3]
        ]
        if self._failing_since and time.monotonic() - self._failing_since > _OVERDUE_SECONDS:
            message = f"Events wait in {self._home / layout.SPOOL}, because the database takes no writes."
            found.append(Finding("spool_overdue", message, "Free some disk space."))
        return found

    async def _take(self, file: Path) -> None:
        # Should the home be swapped after the commit, the path would lead to a copy that the new database lacks.
        folder = await asyncio.to_thread(os.open, file.parent, os.O_RDONLY)
        try:
            written = (await asyncio.to_thread(file.stat)).st_mtime
            # A file that cannot be removed must not count again.
            items = [] if file in self._taken else await asyncio.to_thread(_read, file)
            await self._journal.append(items, written)
            self._taken.add(file)
            with contextlib.suppress(FileNotFoundError):
                await asyncio.to_thread(os.unlink, file.name, dir_fd=folder)
            self._taken.remove(file)
        finally:
            os.close(folder)


def _read(file: Path) -> list[Event | Refusal]:
    name = file.name.encode(errors="replace").decode()  # The database takes only valid text.
    with file.open("rb") as stream:
        content = stream.read(limits.REQUEST_BYTES + 1)
    try:
        values = _listed_events(content)
    except RecalldError as error:
        return [Refusal(_CHANNEL, f"{name}: {error}", content)]
    items: list[Event | Refusal] = []
    for value in values:
        try:
            items.append(event_of(value, len(content)))
        except RecalldError as error:
            items.append(Refusal(_CHANNEL, f"{name}: {error}", encoded(value)))
    return items


def _listed_events(content: bytes) -> list[object]:
    if len(content) > limits.REQUEST_BYTES:
        raise TooLarge(f"A spool file holds at most {limits.REQUEST_BYTES // limits.MIB} MiB.")
    match read_json(content):
        case {"version": spool.VERSION, "events": list(values)}:
            return values
    raise Invalid(f'A spool file holds {{"version": {spool.VERSION}, "events": [...]}}.')
