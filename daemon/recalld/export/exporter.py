"""Turn a store into lines, a batch at a time."""

from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from dataclasses import asdict

from more_itertools import chunked

from recalld import __version__
from recalld.capture.outbox import Outbox
from recalld.client import limits
from recalld.export import identities, rules, sessions
from recalld.export.lines import (
    VERSION,
    End,
    ExportLine,
    Header,
    SavedChange,
    SavedDocument,
    SavedMemory,
    SavedNotebook,
    SavedObservation,
    SavedSummary,
)
from recalld.memory.archive import Bundle
from recalld.memory.backend import Backend
from recalld.memory.fields import now
from recalld.notes.transfer import Transfer
from recalld.store.database import Connection, Database
from recalld.upkeep import history

_CHARS_IN_A_LINE = limits.MIB
_RULES_AT_ONCE = 1000


async def lines(db: Database, backend: Backend, outbox: Outbox, notes: Transfer) -> AsyncIterator[Sequence[ExportLine]]:
    """Whatever a line refers to comes before it."""
    store = db.identity
    done = [one.salt for one in db.tombstones.all if not (one.pending or one.documents)]
    yield [Header(version=VERSION, recalld=__version__, time=now(), store=store, backend=backend.name, erasures=done)]
    yield await db.read(identities.saved)
    async for tier, saved in notes.export():
        yield [SavedNotebook(project=tier.label or None, **dict(saved))]
    async for summaries in _summaries(backend):
        yield summaries
    reader = sessions.SessionReader()
    while heard := await db.read(reader.next):
        yield heard
    await outbox.drain()  # Whatever those sessions count as heard is then in the back end, or in their own lines.
    async for bundles in backend.archive.bundles():
        yield await db.read(_documents, bundles, reader.waiting_documents)
    for some in chunked(await db.read(rules.saved), _RULES_AT_ONCE):
        yield some
    async for observations in backend.archive.observations():
        yield [SavedObservation(**vars(one) | {"project": one.project.label or None}) for one in observations]
    yield [End()]


async def _summaries(backend: Backend) -> AsyncIterator[list[SavedSummary]]:
    for tier in await backend.archive.tiers():
        yield [
            SavedSummary.model_validate(
                {"kind": kind, "project": tier.label or None, "id": one.id, "folder": one.folder}
                | {"content": one.content.text, **vars(one.recipe)}
            )
            for kind, summaries in (("model", backend.models), ("page", backend.pages))
            for one in await summaries.all(tier)
        ]


def _documents(db: Connection, bundles: Sequence[Bundle], left_out: Collection[str]) -> list[SavedDocument]:
    return [
        SavedDocument(
            project=bundle.project.label or None,
            id=f"{bundle.document}+{number}" if number else bundle.document,
            harness=bundle.harness,
            session=bundle.session,
            turn=bundle.turn,
            memories=part,
        )
        for bundle in bundles
        if bundle.document not in left_out
        for number, part in enumerate(_parts(db, bundle))
    ]


def _parts(db: Connection, bundle: Bundle) -> Iterator[list[SavedMemory]]:
    """A document that would not fit in a line becomes several."""
    part: list[SavedMemory] = []
    chars = 0
    for fact in bundle.facts:
        if chars > _CHARS_IN_A_LINE:
            yield part
            part, chars = [], 0
        changes = [SavedChange(**dict(entry)) for entry in history.of(db, bundle.project, fact.id)]
        part.append(SavedMemory(**asdict(fact), history=changes))
        chars += len(fact.text) + 200  # Its other fields take about that.
    yield part
