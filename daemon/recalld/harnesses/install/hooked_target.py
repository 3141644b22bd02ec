"""A harness that runs `recalld-hook`. An installation that lacks a newer hook goes on working without it."""

from pathlib import Path

from recalld import textfile
from recalld.errors import SetupError
from recalld.harnesses.install.edits import FileEdit
from recalld.harnesses.install.json_settings import hooks_edit, own_hooks, parsed
from recalld.harnesses.install.target import HarnessTarget
from recalld.health import Finding

_SUBAGENT_START = "SubagentStart"


class HookedTarget(HarnessTarget):
    """Claude Code or Codex."""

    hooks_name: str
    """The file in the harness's folder that holds its hooks."""
    needed_events: tuple[str, ...]

    @property
    def hooks_file(self) -> Path:
        return self.folder / self.hooks_name

    def hooks(self, *, installing: bool) -> FileEdit:
        newer = (_SUBAGENT_START,) if installing or not self._lacks_subagent_start() else ()
        return hooks_edit(self.hooks_file, self.name, (*self.needed_events, *newer))

    def concerns(self) -> list[Finding]:
        message = f"Subagents are given no rules or notes: recalld has no `{_SUBAGENT_START}` hook."
        remedy = f"Run `recalld install {self.name}`."
        return [Finding("hook_missing", message, remedy, problem=False)] if self._lacks_subagent_start() else []

    def _lacks_subagent_start(self) -> bool:
        try:
            events = {event for event, _, _ in textfile.load(self.hooks_file, lambda text: own_hooks(parsed(text)))}
        except SetupError:  # The edit names the fault.
            return False
        return bool(events) and _SUBAGENT_START not in events
