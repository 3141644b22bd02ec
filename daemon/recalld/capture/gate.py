"""What keeps text out whatever the switches say: a pause, an ignored folder or a tombstone."""

from datetime import datetime
from functools import cached_property

from recalld.capture import ignore_faults
from recalld.client import visits
from recalld.client.exclusions import Exclusions
from recalld.errors import Forbidden, StorageError
from recalld.health import Finding
from recalld.store.database import Database, first_column

_REFUSALS = {
    "paused": "Capture is paused, so nothing was kept. `recalld resume` ends the pause.",
    "ignored": "This folder is on the ignore list, so nothing was kept. `recalld ignore list` shows it.",
}
_VISITING = "A turn that was started here is at work in an ignored folder, so nothing is kept until it ends."


class Gate:
    """The pause, ignore list and tombstones for one transaction or request. It reads files, so methods can block."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._home = db.file.parent
        self.tombstones = db.tombstones

    @cached_property
    def exclusions(self) -> Exclusions:
        try:
            return Exclusions(self._home)
        except OSError as error:
            message = f"{error.filename} cannot be read: {error.strerror}. Nothing is captured until it can."
            raise StorageError(message) from None

    def excludes(self, folder: str | None, said: float, spooled: float | None) -> str | None:
        """`spooled` is when the event was written to the spool. A pause that began later does not touch it."""
        paused = self.exclusions.paused_at(spooled) if spooled else self.exclusions.paused_since is not None
        if paused or self.exclusions.paused_at(said):
            return "paused"
        return "ignored" if self.exclusions.ignores(folder) else None

    def require_open(self, folder: str | None) -> None:
        if reason := self.exclusions.reason(folder):
            raise Forbidden(_REFUSALS[reason], code=reason)
        if folder and self.exclusions.lines and visits.ignored_from(str(self._home), folder, self.exclusions):
            raise Forbidden(_VISITING, code="ignored")

    def findings(self) -> list[Finding]:
        try:
            paused = self.exclusions.paused_since
        except StorageError as error:
            return [Finding("exclusions_unreadable", str(error), "Mend its permissions, or remove it.")]
        found = []
        if paused is not None:
            message = f"Capture has been paused since {datetime.fromtimestamp(paused):%Y-%m-%d %H:%M}."
            found.append(Finding("paused", message, "Run `recalld resume`.", problem=False))
        folders = "SELECT DISTINCT folder FROM sessions WHERE folder IS NOT NULL"
        worked_in = self._db.read_here(first_column, folders) if self.exclusions.lines else []
        return found + ignore_faults.findings(self.exclusions, worked_in)
