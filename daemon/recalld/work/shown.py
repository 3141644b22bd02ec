"""Decide what may be shown of a turn's work today, after what has happened since."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from recalld.config.settings import LiveSettings
from recalld.memory.backend import Backend
from recalld.memory.corrections import InForce, JudgedText
from recalld.memory.turn_work import TurnWork
from recalld.memory.types import GLOBAL, Project, origin_of
from recalld.ranking.excerpts import Subject
from recalld.store.database import Database
from recalld.work import table
from recalld.work.commands import Wanted, offered
from recalld.work.files import Worktree


@dataclass
class WorkView:
    """One project's work, as seen from one folder. Every call blocks."""

    _db: Database
    _project: Project
    _cwd: str | None
    _gives_commands: bool
    in_force: InForce

    def commands(self, work: TurnWork, turns: Iterable[str], subject: Subject, wanted: Wanted, most: int) -> list[str]:
        """None of a turn whose answer has been corrected or retracted, since nothing says which part was wrong."""
        if not (self._gives_commands and self._put_right.isdisjoint(turns)):
            return []
        return offered(work.commands, subject, wanted, most, self._holds)

    def has_changed(self, work: TurnWork, paths: Iterable[str]) -> bool:
        files = {path: work.files[path] for path in paths}
        return bool(files and self._worktree and self._worktree.has_changed(files, work.said))

    @cached_property
    def _worktree(self) -> Worktree | None:
        return Worktree(self._cwd) if self._cwd else None

    @cached_property
    def _put_right(self) -> set[str]:
        wrong = {one.fact for one in self.in_force.corrections}
        return {
            origin_of(one.document or "") for one in self.in_force.records if one.id in wrong and one.role != "user"
        }

    def _holds(self, command: str) -> bool:
        has_failed_since = self._db.read_here(table.last_failed, self._project.id, command)
        return not (has_failed_since or self.in_force.outdates(JudgedText(command, self._project.id, author="agent")))


async def view_of(
    db: Database, settings: LiveSettings, backend: Backend, project: Project, cwd: str | None
) -> WorkView:
    in_force = await backend.corrections.in_force(project, GLOBAL)
    return WorkView(db, project, cwd, settings.now.switches(project.label).keep_commands, in_force)
