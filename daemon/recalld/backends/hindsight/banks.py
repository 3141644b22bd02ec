"""Where each tier lives on the server. The rules are omp's, so that the two can share banks."""

import asyncio
import re
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from recalld.backends.hindsight.client import BANKS, Json, ServerClient, route
from recalld.config.hindsight import PROJECT_TAG
from recalld.config.settings import LiveSettings
from recalld.errors import TryLater
from recalld.health import Finding
from recalld.memory.projects import short_hash, tiers
from recalld.memory.types import GLOBAL, Project, Scope, TierName
from recalld.store.database import Connection, Database, execute

PAGE = 500
SERVER_STATES = ("valid", "invalidated")
MIRROR_TAG = "tier:global"
OWN_TAGS = "combined"
"""The scope in which observations keep their facts' tags. A bank's default may drop them, and untagged means global."""
_NOT_MIRRORED = {"not": {"tags": [MIRROR_TAG], "match": "any_strict"}}
_BANK_BYTES = 192


@dataclass(frozen=True)
class BankLocation:
    """A bank, and the part of it that belongs to one tier."""

    bank: str
    part: Literal["tagged", "untagged", "own bank", "everything"]
    label: str = ""

    @property
    def tier(self) -> TierName:
        return "project" if self.label else "global"

    @property
    def tags(self) -> list[str]:
        return [PROJECT_TAG + self.label] if self.part == "tagged" else []

    @property
    def filter(self) -> Json:
        """With no tags, every match but `exact` reads the whole bank."""
        if self.part == "tagged":
            return {"tags": self.tags, "tags_match": "any_strict"}
        return {"tags_match": "exact"} if self.part == "untagged" else {}

    @property
    def trigger(self) -> Json:
        """Makes a model or page read this tier alone, whatever its own tags, and no model that reads more."""
        groups = [{"tags": self.tags, "match": "any_strict"} if self.tags else _NOT_MIRRORED]
        reads = self.filter if self.part == "untagged" else {"tag_groups": groups}
        return {"mode": "delta", "refresh_after_consolidation": True, "exclude_mental_models": True} | reads

    def holds(self, row: Json) -> bool:
        """Checked on whatever comes back, since a server that does not know a filter ignores it."""
        tags = row.get("tags") or []
        if self.part == "tagged":
            return self.tags[0] in tags
        if self.part == "own bank":
            return MIRROR_TAG not in tags
        return self.part == "everything" or not tags

    def holds_alone(self, row: Json) -> bool:
        """It is this project's and no other's. Without isolation, nothing on the server can tell."""
        others = [tag for tag in row.get("tags") or [] if tag.startswith(PROJECT_TAG) and tag not in self.tags]
        return bool(self.label) and self.holds(row) and not (self.tags and others)

    def route(self, *parts: str) -> str:
        return route(self.bank, *parts)


# The tiers of a scope that share a bank, and so are read with one request.
BankScope = Sequence[BankLocation]


def filter_of(scope: BankScope) -> Json:
    if len(scope) > 1:
        return {"tags": scope[0].tags, "tags_match": "any"}  # The tag, and whatever is untagged.
    return {"tag_groups": [_NOT_MIRRORED]} if scope[0].part == "own bank" else scope[0].filter


class Banks:
    """The map from tiers to their locations on a server."""

    def __init__(self, db: Database, client: ServerClient, settings: LiveSettings) -> None:
        self._db = db
        self._client = client
        self._settings = settings

    @property
    def base(self) -> str:
        chosen = self._settings.now.hindsight
        return "-".join(filter(None, (chosen.bank_id_prefix, chosen.bank_id)))

    def owns(self, bank: str) -> bool:
        per_project = self._settings.now.hindsight.scoping == "per-project"
        return bank == self.base or (per_project and bank.startswith(f"{self.base}-"))

    def labelled(self, label: str) -> BankLocation:
        scoping = self._settings.now.hindsight.scoping
        if scoping == "global":
            return BankLocation(self.base, "everything")
        if not label:
            return BankLocation(self.base, "untagged")
        if scoping == "per-project":
            return BankLocation(_project_bank(self.base, label), "own bank", label)
        return BankLocation(self.base, "tagged", label)

    async def to_read(self, project: Project) -> BankLocation:
        return self.labelled(await self._label(project) or project.label)

    async def to_write(self, project: Project) -> BankLocation:
        """Raises while the project's label clashes with another's, since omp would file it under that one."""
        if (label := await self._label(project)) is None:
            held = _held(*(await self._db.read(_clashes, project.id))[0][1:])
            raise TryLater(f"{held.message} {held.remedy}", code=held.code)
        return self.labelled(label)

    async def scopes(self, project: Project, scope: Scope) -> list[BankScope]:
        own, shared = await self.to_read(project), self.labelled("")
        if scope == "global" or own == shared:
            return [[shared]]
        if scope == "project_only":
            return [[own]]
        return [[own, shared]] if own.bank == shared.bank else [[own], [shared]]

    async def known(self) -> dict[BankLocation, Project]:
        """The global tier, and the projects that this machine has worked in."""
        return {await self.to_read(project): project for project in reversed(await self._db.read(tiers))}

    async def every_tier(self) -> dict[BankLocation, Project]:
        """Those too that only other machines or omp have written to. Here they have a label, but no id."""
        labels = []
        if self._client.settings.scoping == "per-project":
            banks = [row["bank_id"] async for row in self._client.rows(BANKS, "banks", q=self.base)]
            labels = [bank.removeprefix(f"{self.base}-") for bank in banks if bank != self.base and self.owns(bank)]
        elif self._client.settings.scoping == "per-project-tagged":
            tags = self._client.rows(route(self.base, "tags"), q=f"{PROJECT_TAG}*")
            labels = [row["tag"].removeprefix(PROJECT_TAG) async for row in tags]
        known = await self.known()
        banks_known = {location.bank for location in known if location.part == "own bank"}
        others = {self.labelled(label): Project(-1, label) for label in labels if label}
        return known | {one: tier for one, tier in others.items() if one not in known and one.bank not in banks_known}

    async def memories(self, location: BankLocation, **query: Any) -> AsyncIterator[Json]:
        async for row in self._client.rows(location.route("memories", "list"), page=PAGE, **location.filter | query):
            if location.holds(row):
                yield row

    async def rescope(self, location: BankLocation, document: str, **changes: object) -> None:
        body = {"observation_scopes": OWN_TAGS} | changes
        await self._client.call("PATCH", location.route("documents", document), body)

    async def findings(self) -> list[Finding]:
        clashes = {project: (folder, wanted) for project, folder, wanted in await self._db.read(_clashes, None)}
        waiting = "SELECT 1 FROM journal WHERE project = ? LIMIT 1"
        return [
            replace(_held(*clash), problem=bool(await self._db.read(execute, waiting, project)))
            for project, clash in clashes.items()
            if await self._label(Project(project, "")) is None
        ]

    async def _label(self, project: Project) -> str | None:
        """For a project that could not have its folder's name, the label that the user has since mapped it to."""
        if project == GLOBAL or self._settings.now.hindsight.scoping == "global":
            return project.label
        if not (clashes := await self._db.read(_clashes, project.id)):
            return project.label
        return await asyncio.to_thread(self._mapped, [Path(folder) for _project, folder, _wanted in clashes])

    def _mapped(self, folders: Sequence[Path]) -> str | None:
        labels = {path.resolve(): label for path, label in self._settings.now.labels.items()}
        return next((labels[path] for folder in folders for path in (folder, *folder.parents) if path in labels), None)


def _project_bank(base: str, label: str) -> str:
    """A name that the server cannot take, and so omp cannot use either, is made to fit."""
    bank = f"{base}-{label}"
    fitted = re.sub(r"[/\x00-\x1f\x7f-\x9f]", "-", bank).encode()
    if fitted == bank.encode() and len(fitted) <= _BANK_BYTES:
        return bank
    return f"{fitted[: _BANK_BYTES - 9].decode(errors='ignore')}-{short_hash(label)}"


def _held(folder: str, wanted: str) -> Finding:
    return Finding(
        "label_clash",
        f"Writes from {folder} are held, because its label {wanted!r} does not tell it from other projects.",
        "Map the folder to a label under `labels` in config.yaml, and run `recalld restart`. Nothing is lost.",
    )


def _clashes(db: Connection, project: int | None) -> list[tuple[int, str, str]]:
    return db.execute(
        "SELECT id, place, wanted_label FROM projects JOIN checkouts ON project = id "
        "WHERE wanted_label IS NOT NULL AND id = coalesce(?, id)",
        (project,),
    ).fetchall()
