"""Notice a rewind in a Claude Code transcript, where each line names the one that it follows."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

REWIND_TURNS = 200
"""How far back a rewind is noticed."""
_PLACE_LINES = 8
_NO_LEAF = "00000000-0000-0000-0000-000000000000"


class ClaudeRewinds:
    """Finds the prompts that a later one has replaced, by taking the same place in the conversation.

    A place is a message with the lines of bookkeeping after it. Other branches, such as those of parallel tool calls
    and retries, start with no prompt. A second terminal's does, so a version's mark of a rewind is needed
    where it has one. All attributes are JSON, as a hook keeps them between calls.
    """

    def __init__(self) -> None:
        self.prompts: list[tuple[str, list[str | None], bool]] = []
        """Each is its line's id, the ids that make up its place, and whether it is marked as the first turn."""
        self.place: list[str | None] = []
        self.is_linked = False
        self.is_answered = False
        self.needs_mark = False
        self.is_marked = False
        self.replaced: list[str] = []

    def undone_by(self, line: dict[str, Any], starts_turn: bool, by_person: bool) -> list[str]:
        """Take the next line. Gives the ids of the prompts that it shows to be undone."""
        match line:
            case {"type": "last-prompt", "rewound": True, "cutUuid": str(cut)}:
                at = next((at for at, prompt in enumerate(self.prompts) if prompt[0] == cut), len(self.prompts))
                return self._cut(at)
            case {"type": "last-prompt", "explicit": True}:
                self.is_marked = line.get("leafUuid") == _NO_LEAF
            case {"subtype": "compact_boundary"} | {"isCompactSummary": True}:
                self.prompts, self.place, self.replaced = [], [], []
            case {"uuid": str(uuid), "parentUuid": str() | None as parent}:
                if parent not in self.place:
                    self.place = [parent]
                if starts_turn:
                    self._start(uuid, line, by_person)
                elif line.get("type") == "assistant":
                    self.is_answered, self.is_marked, self.replaced = True, False, []
                self.is_linked |= parent is not None
                is_message = starts_turn or (line.get("type") in ("user", "assistant") and not line.get("isMeta"))
                self.place = [uuid] if is_message else [*self.place[:1], *self.place[1:][-_PLACE_LINES:], uuid]
        if self.needs_mark and not self.is_marked:
            return []
        undone, self.replaced = self.replaced, []
        return undone

    def _start(self, uuid: str, line: dict[str, Any], by_person: bool) -> None:
        position = line.get("turnPosition")
        self.needs_mark |= position is not None
        # After a rewind to the very first prompt, the next one has no parent, or is counted as the first turn again.
        is_first = isinstance(position, dict) and position.get("turnIndex") == 1
        here = {one for one in self.place if one} | ({line["parentUuid"]} if self.is_linked else set())
        for at, (_, place, was_first) in enumerate(self.prompts if by_person else ()):
            if not here.isdisjoint(place) or (is_first and was_first and self.is_answered):
                self.replaced += self._cut(at)
                break
        self.prompts = [*self.prompts[1 - REWIND_TURNS :], (uuid, self.place, is_first)]
        self.is_answered = False

    def _cut(self, at: int) -> list[str]:
        cut, self.prompts = self.prompts[at:], self.prompts[:at]
        return [uuid for uuid, _, _ in cut]
