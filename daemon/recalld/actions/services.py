"""The running parts of the daemon, as actions see them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from recalld.capture.journal import Journal
from recalld.capture.outbox import Outbox
from recalld.capture.spool import Spool
from recalld.config.reloading import Reloader
from recalld.config.settings import LiveSettings
from recalld.context.builder import ContextBuilder
from recalld.context.injections import InjectionLog
from recalld.context.sessions import Sessions
from recalld.erasure.eraser import Eraser
from recalld.installation import RunningCode
from recalld.kb.workspaces import Workspaces
from recalld.memory.backend import Backend
from recalld.memory.projects import Projects
from recalld.notes.notebook import Notebook
from recalld.notes.rule_list import RuleList
from recalld.rules.rulebook import Rulebook
from recalld.search.semantic import Semantic
from recalld.store.database import Database
from recalld.upkeep.jobs import Upkeep
from recalld.upkeep.rehearing import Rehearer
from recalld.upkeep.watch import Watch
from recalld.work.source import ProjectWork


class Dashboard(Protocol):
    """The dashboard's port, which is opened on request."""

    async def open(self, services: "Services", port: int | None, project: str | None) -> tuple[str, str]:
        """Gives its address with the token, and one with a single-use ticket."""

    async def close(self) -> None: ...


@dataclass(frozen=True)
class Services:
    """The running parts of the daemon."""

    home: Path
    running: RunningCode
    settings: LiveSettings
    reloader: Reloader
    dashboard: Dashboard
    db: Database
    semantic: Semantic
    projects: Projects
    sessions: Sessions
    backend: Backend
    context_builder: ContextBuilder
    injections: InjectionLog
    eraser: Eraser
    outbox: Outbox
    journal: Journal
    spool: Spool
    upkeep: Upkeep
    watch: Watch
    notebook: Notebook
    rulebook: Rulebook
    rule_list: RuleList
    rehearer: Rehearer
    workspaces: Workspaces
    work: ProjectWork
