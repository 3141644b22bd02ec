"""Keep a turn's files, commands and branch, under the rules that hold for its text."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import islice
from sqlite3 import Row

from recalld.capture.events import Event
from recalld.capture.gate import Gate
from recalld.client.exclusions import Exclusions
from recalld.client.work import masked_branch
from recalld.config.settings import Settings
from recalld.language.shell import purpose_of
from recalld.memory import checkout, projects
from recalld.memory.fields import now
from recalld.memory.turn_work import Command, TurnWork
from recalld.store import lineage
from recalld.store.database import Connection
from recalld.store.tombstones import IncomingText
from recalld.work import table
from recalld.work.files import Worktree, within

_USUAL_TURN_SECONDS = 3600


class WorkReader:
    """What the events of one delivery did, in the form in which it is kept. It looks at the disk, so it blocks."""

    def __init__(self) -> None:
        self._worktree = cache(Worktree)
        self.branch_at = cache(lambda cwd: masked_branch(checkout.branch_at(cwd)))

    def of_event(self, event: Event, said: float) -> TurnWork:
        if event.role != "assistant":
            return TurnWork()
        return self.read(event.files, event.commands, event.cwd, said)

    def read(self, files: Sequence[str], commands: Sequence[Command], cwd: str | None, said: float) -> TurnWork:
        tree = self._worktree(cwd) if cwd and files else None
        paths = [*filter(None, map(tree.relative if tree else within, files))][-table.KEPT_FILES :]
        checksums = {path: tree.checksum_at(path, said) if tree and tree.is_git else None for path in paths}
        last_runs = {run.command: run for run in commands}
        latest = (last_runs[command] for command in dict.fromkeys(run.command for run in reversed(commands)))
        telling = (run for run in latest if purpose_of(run.command) != "looks")
        return TurnWork(checksums, [*islice(telling, table.KEPT_COMMANDS)][::-1])


class WorkKeeper:
    """The writer of turns' work, for the length of one transaction."""

    def __init__(self, db: Connection, settings: Settings, gate: Gate | None) -> None:
        self._db = db
        self._settings = settings
        self._gate = gate

    def keep(self, turn: Row, event: Event, session: Row, work: TurnWork) -> bool:
        """False if none of the work may be kept. The event tells where and when it was reported."""
        self.keep_branch(turn, event, session)
        if not work:
            return False
        said = (event.time or now()).timestamp()
        if not self._settings.switches(projects.by_id(self._db, session["project"]).label).keep_commands:
            work = TurnWork(work.files)
        if self._gate:
            # Nothing tells at what point of the turn a command ran.
            if self._gate.exclusions.paused_between(turn["began"] or said - _USUAL_TURN_SECONDS, said):
                return False
            work = _without_ignored_files(work, event.cwd or session["folder"], self._gate.exclusions)
            work = work.without(partial(self._is_forgotten, turn, event, session))
        table.add(self._db, turn["id"], session["project"], work, said)
        return bool(work)

    def keep_branch(self, turn: Row, event: Event, session: Row) -> None:
        if (
            event.branch
            and event.branch != turn["branch"]
            and not self._is_forgotten(turn, event, session, event.branch)
        ):
            table.set_branch(self._db, turn["id"], event.branch)

    def _is_forgotten(self, turn: Row, event: Event, session: Row, text: str) -> bool:
        if not (self._gate and (erased := self._gate.tombstones).all):
            return False
        project, folder = lineage.of(self._db, session["project"]), None if event.project else event.cwd
        said = IncomingText(text, event.time or now(), project, event.session, None, session["parent"], folder)
        return erased.bars_work(turn["uid"]) or erased.bars(said)


def _without_ignored_files(work: TurnWork, cwd: str | None, exclusions: Exclusions) -> TurnWork:
    """A folder within the checkout can be on the ignore list."""
    if not (work.files and cwd and exclusions.lines):
        return work
    top = Worktree(cwd).top
    files = {path: one for path, one in work.files.items() if not exclusions.ignores(str((top / path).parent))}
    return TurnWork(files, work.commands)
