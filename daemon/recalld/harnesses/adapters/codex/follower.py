"""Read in a Codex rollout what reaches no hook: dialogues, plans, work, a review's findings, and undone turns."""

from __future__ import annotations

import contextlib
import json
import os

from recalld.client.exclusions import Exclusions
from recalld.harnesses.adapters.codex import rollout, words
from recalld.harnesses.adapters.codex.rollout import continuation_of
from recalld.harnesses.adapters.codex.tools import CodexTools, has_items
from recalld.harnesses.live.events import end, local_time_of, message, numbered, undone, worked
from recalld.harnesses.live.transcript import TAIL_BYTES
from recalld.harnesses.words.said import Said

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from recalld.harnesses.adapters.codex.rollout import Step
    from recalld.harnesses.live.transcript import Transcript
    from recalld.harnesses.words.tool_results import ToolResult

_HEADER_BYTES = 4 << 20
# Of a rollout that is new to the hook, or has grown by more than it can read in time, only the end is read.
_UNREAD_BYTES = 32 << 20
_UNDOABLE_TURNS = 500
_OPEN_TURNS = 4
_ENDING_HOOKS = ("Stop", "Interrupt")


class Follower:
    """One hook call's reading of the rollout.

    Its notes are `turns`, each as `[id, prompts, ordinal]`; `turn`, `worked`, `scheduled` and `calls`, about the one
    that the reading is in; and `open`: by id, the folder and the hook's own end of the last turns that a hook saw.
    Words and work are published for those turns alone, and with that folder, so that the ignore list holds for them.
    """

    def __init__(self, call: dict[str, Any], transcript: Transcript) -> None:
        self._call = call
        self._transcript = transcript
        self._notes = transcript.notes
        self._turn = call.get("turn_id")
        self._path = path if isinstance(path := call.get("transcript_path"), str) else ""
        self._header = header = header_of(self._path)
        self._events: list[dict[str, Any]] = []
        self._answer: tuple[str, object] | None = None
        self._questions: dict[str, tuple[str, int]] = {}
        self._tools = CodexTools(has_items(header))
        self._results: list[ToolResult] = []
        is_own = bool(rollout.subagent_of(header) and not rollout.parent_of(header))
        # A review has a rollout of its own, but its prompt comes under the session that asked for it.
        self.is_review = rollout.subagent_of(header) == "review" and header.get("id") != call["session_id"]
        self.is_internal = is_own and not self.is_review
        self.is_subagent = bool(call.get("agent_id") or rollout.parent_of(header))
        self.is_fork = bool(header and header.get("forked_from_id"))

    @property
    def _is_current(self) -> bool:
        return bool(self._turn) and self._notes.get("turn") == self._turn

    @property
    def is_scheduled(self) -> bool:
        return self._is_current and bool(self._notes.get("scheduled"))

    @property
    def stop_reason(self) -> str:
        return "interrupted" if self._is_current and self._notes.get("worked") else "aborted"

    @property
    def plan(self) -> str | None:
        """The answer, if it holds a plan. Codex takes that out of what it gives the hook."""
        return self._answer[0] if self._is_current and self._answer and "<proposed_plan>" in self._answer[0] else None

    def catch_up(self) -> list[dict[str, Any]]:
        """The events of the lines that were written since the last call."""
        if self.is_subagent or not self._path:
            return []
        with contextlib.suppress(Exception):  # No fault here may cost the call's own words.
            self._note_turn()
            if self._transcript.path:
                self._read()
            if not self.is_review:
                self._follow()
            if self._is_current and self._call["hook_event_name"] == "UserPromptSubmit":
                self._keep_answer()
            if self._turn and self._call["hook_event_name"] in _ENDING_HOOKS:
                self._notes["open"][self._turn][1] = True
        return self._events

    def _note_turn(self) -> None:
        self._notes["turns"] = self._notes.get("turns", [])[-_UNDOABLE_TURNS:]
        self._notes["open"] = dict([*self._notes.get("open", {}).items()][-_OPEN_TURNS:])
        if self._turn:
            self._notes["open"].setdefault(self._turn, [self._call.get("cwd"), False])
        # Notes are saved with a path. This one is replaced at the session's next call.
        self._transcript.path = self._transcript.path or (os.devnull if self.is_review else None)

    def _follow(self) -> None:
        """Go on in the file that the call names, if that is another."""
        transcript = self._transcript
        before, name = os.path.basename(transcript.path or ""), os.path.basename(self._path)
        if transcript.path == self._path or continuation_of(name) < continuation_of(before):
            return
        if name != before:  # Else it has been moved.
            cut = rollout.reverted_from(self._header)
            if continuation_of(name) and cut is None:  # It is not written yet.
                return
            turns = self._notes["turns"] if continuation_of(name) else []
            while turns and isinstance(turns[-1][2], int) and cut is not None and turns[-1][2] >= cut:
                self._undo(turns.pop()[0])
            self._notes.update(turns=turns, turn=None, calls=[])
            transcript.read_to = max(_size(self._path) - TAIL_BYTES, 0)
        transcript.path = self._path
        self._read()

    def _read(self) -> None:
        transcript = self._transcript
        if (size := _size(transcript.path or "")) - transcript.read_to > _UNREAD_BYTES:
            transcript.read_to = size - TAIL_BYTES
            self._notes.update(turns=[], turn=self._turn if self._is_current else None, worked=True)
        self._tools = CodexTools(has_items(self._header))
        for line, place in transcript.lines_at(self._notes.pop("calls", ())):
            if isinstance(line.get("payload"), dict):
                self._tools.read(line, self._notes.get("turn"), place)
        before = transcript.read_to
        for line in transcript.new_lines((*self._tools.marks, *rollout.MEANINGFUL)):
            with contextlib.suppress(ValueError):  # A backfill reports a damaged line.
                if step := rollout.step_of(line):
                    self._take(step, line, before)
            before = transcript.read_to
        self._publish_work()
        self._notes["calls"] = self._tools.places()
        # Notes hold no conversation, so a question that is still open is read again.
        transcript.read_to = min([transcript.read_to, *(start for _, start in self._questions.values())])
        self._questions.clear()

    def _take(self, step: Step, line: dict[str, Any], start: int) -> None:
        notes, time = self._notes, line.get("timestamp")
        if step.tool_line and notes.get("turn"):
            self._results += self._tools.read(line, notes["turn"], self._transcript.line_start)
        match step.kind:
            case "start":
                self._leave_turn()
                notes.update(turn=step.key, worked=False, scheduled=step.is_scheduled)
                notes["turns"].append([step.key, 0, line.get("ordinal")])
            case "complete" | "abort":
                self._end(step.kind == "complete")
            case "rollback":
                self._leave_turn()
                for turn in rollout.rolled_back(notes["turns"], step.count):
                    self._undo(turn)
            case "folder" if (known := notes["open"].get(notes.get("turn"))) and step.text not in ("", known[0]):
                known[0] = None  # It has been in two folders, and either may be ignored.
            case "user" if step.submitted():
                self._keep_answer()
                self._count_prompt()
                notes["scheduled"] = False
            case "agent":
                self._count_prompt()
            case "reply" if step.key and step.key in self._questions:
                said = words.dialogue(self._questions.pop(step.key)[0], step.text)
                self._publish(
                    [one | {"id": f"{step.key}.{one['id']}"} for one in numbered([*map(message, said)])], time
                )
            case "answer" | "call" | "work":
                notes["worked"] = notes.get("worked") or not step.is_summary
                if step.kind != "work":
                    self._answer = (step.text, time) if step.kind == "answer" and not step.is_summary else None
                self._questions |= {step.key: (step.text, start)} if step.key else {}

    def _count_prompt(self) -> None:
        self._questions.clear()
        if self._notes["turns"]:
            self._notes["turns"][-1][1] += 1

    def _keep_answer(self) -> None:
        answer, self._answer = self._answer, None
        if answer and answer[0].strip():
            self._publish([message(Said("assistant", answer[0]))], answer[1])

    def _end(self, is_complete: bool) -> None:
        """No hook tells the end of a review, or of a turn that failed."""
        turn = self._notes.get("turn")
        self._publish_work()
        if self._is_current and self._call["hook_event_name"] in _ENDING_HOOKS:
            return
        if (known := self._notes["open"].get(turn)) and not known[1]:
            if is_complete:
                self._keep_answer()
            reason = "completed" if is_complete else "interrupted" if self._notes.get("worked") else "aborted"
            self._events.append(end(reason) | {"turn": turn})
        self._leave_turn()

    def _leave_turn(self) -> None:
        self._publish_work()
        self._tools = CodexTools(has_items(self._header))
        self._notes["turn"], self._answer = None, None
        self._questions.clear()

    def _undo(self, turn: str | None) -> None:
        if turn:
            self._events.append(undone(turn))

    def _folder(self) -> Any:
        """That of the turn that the reading is in, if a hook has told it."""
        return (
            self._call.get("cwd") if self._is_current else self._notes["open"].get(self._notes.get("turn"), [None])[0]
        )

    def _publish_work(self) -> None:
        results, self._results = self._results, []
        if results:
            self._publish(worked(results, self._folder(), Exclusions(self._transcript.home)), results[-1].times[-1])

    def _publish(self, events: list[dict[str, Any]], time: object) -> None:
        turn, folder = self._notes.get("turn"), self._folder()
        if folder and events and (when := local_time_of(time)):
            self._events += [event | {"turn": turn, "cwd": folder, "time": when} for event in events]


def header_of(path: str) -> Any:
    with contextlib.suppress(OSError, ValueError, RecursionError), open(path, "rb") as stream:
        match json.loads(stream.readline(_HEADER_BYTES)):
            case {"type": "session_meta", "payload": dict(header)}:
                return header
    return None


def _size(path: str) -> int:
    with contextlib.suppress(OSError):
        return os.path.getsize(path)
    return 0
