"""What recalld must know of a harness. A hook imports this before every prompt, so it imports nothing."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from pathlib import Path
    from typing import Any

    from recalld.harnesses.history.records import Damage, SessionFile
    from recalld.harnesses.install.target import HarnessTarget
    from recalld.harnesses.live.events import Heard
    from recalld.harnesses.live.transcript import Transcript
    from recalld.harnesses.memory_files import MemoryFile, PassedOver


class Harness:
    """A program that recalld can give memory. Each method imports what it needs, so that a hook loads only its part."""

    name: str
    """As commands take it, and as its events carry it."""
    program: str
    folder_variable: str
    """The variable that moves its folder."""
    usual_folder: str
    has_history = True

    def folder(self) -> Path:
        from recalld.paths import chosen_folder

        return chosen_folder(self.folder_variable, self.usual_folder)

    def installer(self) -> HarnessTarget:
        raise NotImplementedError

    def history_folder(self) -> Path:
        return self.folder()

    def history(self, folder: Path, damage: Damage) -> list[SessionFile]:
        """Its past sessions, for a backfill."""
        raise NotImplementedError

    def memory_files(self) -> Iterator[MemoryFile | PassedOver]:
        """What it keeps as a memory of its own, for `recalld rules import`."""
        return iter(())


class HookedHarness(Harness):
    """A harness that runs `recalld-hook`."""

    block_bytes = 9_800
    """The most that it takes uncut. Claude Code takes 10,000 characters, and Codex 2,500 tokens of four bytes."""

    def call(self, payload: dict[str, Any], event: str | None) -> dict[str, Any]:
        """A hook's input under the names that Claude Code gives its fields and events. `event` is that of `--event`.

        The hook itself reads `hook_event_name`, `session_id`, `cwd`, `turn_id`, `transcript_path` and `source`, and
        for a subagent `agent_id` and `agent_transcript_path`.
        """
        return payload

    def launched_in(self) -> str | None:
        """The folder that the session was started in, where a call's `cwd` follows the agent's `cd`."""
        return None

    def heard(self, call: dict[str, Any], transcript: Transcript) -> Heard:
        raise NotImplementedError

    def output(self, call: dict[str, Any], block: str, notice: str | None) -> dict[str, Any]:
        """What the hook prints, to give the model a block and the person a notice."""
        given = {"hookSpecificOutput": {"hookEventName": call["hook_event_name"], "additionalContext": block}}
        return (given if block else {}) | ({"systemMessage": notice} if notice else {})
