"""Name the project switches in config.yaml that do not reach the project that they were meant for."""

import asyncio
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from recalld.config.loading import Loaded
from recalld.config.near_names import near, near_folders
from recalld.config.reloading import Reloader
from recalld.config.settings import Settings
from recalld.health import Finding
from recalld.store.database import Connection, Database

_PLACE_OR_PATTERN = re.compile(r"[/\\／*?]|^[~～$]|^\.+$")
_WITH_HASH = re.compile(r"(.+)-[0-9a-f]{8}")
_RELOAD = "Then run `recalld config reload`."


@dataclass(frozen=True)
class KnownProjects:
    """The names by which someone could mean a project, each with the project's label."""

    labels: frozenset[str] = frozenset()
    former_labels: Mapping[str, str] = field(default_factory=dict)
    folders: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, db: Connection) -> "KnownProjects":
        joined = "JOIN projects ON projects.id = project"
        return cls(
            frozenset(label for (label,) in db.execute("SELECT label FROM projects WHERE id != 0")),
            dict(db.execute(f"SELECT former_labels.label, projects.label FROM former_labels {joined}").fetchall()),
            dict(db.execute(f"SELECT path, label FROM folders {joined}").fetchall()),
        )


class SwitchCheck:
    """The reporter of project switches that miss their project."""

    def __init__(self, db: Database, reloader: Reloader) -> None:
        self._db = db
        self._reloader = reloader

    async def findings(self) -> list[Finding]:
        if not (loaded := self._reloader.loaded).settings.projects:
            return []
        return await asyncio.to_thread(findings, loaded, await self._db.read(KnownProjects.read))


def findings(loaded: Loaded, known: KnownProjects) -> list[Finding]:
    """Blocks. A label that is like no known one is set ahead of its project, which is no fault."""
    return [
        Finding("project_switch", f"{loaded.source_of_project(label)} {fault}.", f"{remedy} {_RELOAD}")
        for label, switches in loaded.settings.projects.items()
        if switches.model_fields_set
        for fault, remedy in _faults(label, loaded.settings, known)
    ]


def _faults(label: str, settings: Settings, known: KnownProjects) -> Iterator[tuple[str, str]]:
    mapped = [folder for folder, its_label in settings.labels.items() if its_label == label]
    if label in known.labels:
        for twin in _unswitched_twins(label, settings, known):
            yield (
                f"does not cover `{twin}`, another project with that name",
                f"Give `{twin}` switches of its own, or `{{}}` for none.",
            )
    elif current := known.former_labels.get(label):
        if not settings.switches(current).agree_with(settings.switches(label)):
            yield f"is a former label of `{current}`, and switches nothing", f"Write `{current}` instead."
    elif mapped:
        for folder in mapped:
            for meant in near_folders(str(folder))[:1]:
                yield (
                    f"is the label of {folder}, which is no folder",
                    f"Under `labels`, correct it, perhaps to {meant}.",
                )
    elif _PLACE_OR_PATTERN.search(label):
        yield (
            "is a path, an address or a pattern, and switches nothing",
            "Write the label that `recalld projects` shows, or keep a folder out with `recalld ignore add`.",
        )
    elif meant_label := next((each for each in _meant(label, known) if each not in settings.projects), None):
        yield (
            f"names no project, and does not cover `{meant_label}`",
            f"Write `{meant_label}` instead. If it is for a project to come, map its folder to it under `labels`.",
        )


def _unswitched_twins(label: str, settings: Settings, known: KnownProjects) -> list[str]:
    """A later project of the same name gets a hash after it, which its owner has no cause to expect."""
    if all(settings.projects[label].model_dump(exclude_unset=True).values()):
        return []
    named = (twin for other in known.labels if (twin := _WITH_HASH.fullmatch(other)) and twin[1] == label)
    return sorted(twin[0] for twin in named if twin[0] not in settings.projects)


def _meant(typed: str, known: KnownProjects) -> list[str]:
    """By a near label, or by the name of a folder: a worktree's, say, or that of the folder above."""
    names = {Path(folder).name: label for folder, label in known.folders.items()}
    names |= {twin[1]: label for label in known.labels if (twin := _WITH_HASH.fullmatch(label))}
    names |= known.former_labels
    below = [label for folder, label in known.folders.items() if f"/{typed}/" in folder.lower()]
    return [*near(typed, sorted(known.labels)), *(names[name] for name in near(typed, names)), *below]
