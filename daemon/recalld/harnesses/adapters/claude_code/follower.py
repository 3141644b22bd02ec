"""The events for what only Claude Code's transcript shows: dialogues, prompts typed in mid-turn, work and rewinds."""

from __future__ import annotations

import sys
import time

from recalld.client.exclusions import Exclusions
from recalld.harnesses.adapters.claude_code.lines import ClaudeEntry, ClaudeLines, checksum
from recalld.harnesses.adapters.claude_code.rewinds import REWIND_TURNS
from recalld.harnesses.adapters.claude_code.tools import ClaudeTools
from recalld.harnesses.adapters.claude_code.words import prompt_words
from recalld.harnesses.live.events import local_time_of, message, prompted, undone, withdrawn, worked

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from recalld.harnesses.live.transcript import Transcript
    from recalld.harnesses.words.said import Said
    from recalld.harnesses.words.tool_results import ToolResult

_OF_INTEREST = (b'"uuid"', b'"message"', b'"attachment"', b'"queue-operation"', b'"explicit"')
_READ_SECONDS = 0.5  # The rest is left to the next call, so that this one keeps its deadline.
_LAG_SECONDS = 0.25  # Claude Code writes its lines in batches, a tenth of a second apart.
_RECENT = 20
_WAKEUP_CHARS = 400  # A hook is told only the start of a long one.


class ClaudeFollower:
    """A reader of the transcript's new lines for one hook call, which knows what earlier calls have published."""

    _wakeups: list[str]
    """The checksums of the scheduled prompts."""
    _first: list[Any] | None
    """The digest and turn of the session's first prompt, until its transcript is written."""

    def __init__(self, transcript: Transcript, call: dict[str, Any]) -> None:
        self._transcript = transcript
        self._call = call
        self._events: list[dict[str, Any]] = []
        self._folders: dict[str | None, set[str]] = {}
        self._results: dict[str | None, list[ToolResult]] = {}
        self._branches: dict[str | None, object] = {}
        self._has_stopped = False
        path, event = call.get("transcript_path"), call["hook_event_name"]
        is_resumed = event == "UserPromptSubmit" and transcript.notes.get("ended")
        if isinstance(path, str) and (path != transcript.path or is_resumed):
            is_new = not transcript.path and not call.get("prompt_id") and event != "SessionEnd"
            transcript.path, transcript.read_to = path, 0
            transcript.notes.pop("calls", None)
            if is_new and _opens_with_plan(transcript):
                transcript.read_to = 0
            else:
                transcript.skip_to_end(path)
        self._load(transcript.notes)
        self._read()
        if event == "UserPromptSubmit" and not (transcript.notes or transcript.read_to):
            self._first = [_digest(prompt_words(call.get("prompt") or "")), call.get("prompt_id")]
        if event == "Stop" and isinstance(crons := call.get("session_crons") or [], list):
            self._wakeups = [_wakeup(str(cron.get("prompt"))) for cron in crons if isinstance(cron, dict)]

    def is_wakeup(self, prompt: str) -> bool:
        return _wakeup(prompt) in self._wakeups

    def is_mid_turn(self) -> bool:
        """Whether this call's turn has begun already, and the transcript is seen to keep up with it."""
        if turn := self._call.get("prompt_id"):
            return turn in self._begun and turn == self._lines.prompt_id
        return self._is_renamed and self._lines.rewinds.needs_mark  # Such a version names every turn but a plan's.

    def note_published(self, said: Sequence[Said]) -> None:
        turn = self._call.get("prompt_id")
        self._begun.append(turn)
        if said:
            self._published.append([_digest(said), turn])

    def turn(self) -> str | None:
        """The key of this call's turn. One that carries out a plan in a new context has no `prompt_id`."""
        turn: str | None = self._call.get("prompt_id")
        return self._turn if self._is_renamed and turn in (None, self._lines.prompt_id) else turn

    def in_turn(self, events: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [event | self._place_of(self.turn()) for event in events]

    def has_worked(self) -> bool:
        """A turn that is discarded cannot be brought back, so lines that are on their way are waited for."""
        deadline = time.monotonic() + _LAG_SECONDS
        while self._transcript.path and self.turn() not in self._worked and not self._has_stopped:
            if time.monotonic() > deadline:
                break
            time.sleep(_LAG_SECONDS / 10)
            self._read()
        return self.turn() in self._worked or self._has_worked_unseen()

    def _has_worked_unseen(self) -> bool:
        """Lines are passed over when a transcript is first met, or has been moved."""
        turn, is_own, has_worked = self.turn(), False, False
        for entry in ClaudeLines().entries(self._transcript.last_lines(_OF_INTEREST)):
            if entry.kind == "prompt":
                named = entry.line.get("promptId")
                is_own, has_worked = named == turn if named else [_digest(entry.said), turn] in self._published, False
            has_worked |= entry.kind == "work"
        return is_own and has_worked

    def finished(self) -> list[dict[str, Any]]:
        """The events, which go before the call's own."""
        self._transcript.notes = {
            "lines": self._lines.notes(),
            "turn": self._turn,
            "renamed": self._is_renamed,
            "turns": dict(list(self._turns.items())[-REWIND_TURNS:]),
            "published": self._published[-_RECENT:],
            "begun": self._begun[-_RECENT:],
            "worked": self._worked[-_RECENT:],
            "folders": sorted(self._folders.get(self._turn, ())),
            "calls": self._tools.places(),
            "wakeups": self._wakeups,
            "first": None if self._transcript.read_to and self._turns else self._first,
            "ended": self._call["hook_event_name"] == "SessionEnd",
        }
        return self._events

    def _load(self, notes: dict[str, Any]) -> None:
        self._lines = ClaudeLines(notes.get("lines"))
        self._turn: str | None = notes.get("turn", self._call.get("prompt_id"))
        """The key of the turn that the transcript has reached."""
        self._is_renamed: bool = notes.get("renamed", False)
        self._turns: dict[str, str | None] = notes.get("turns", {})
        """The keys of the turns, by the id of their prompt's line."""
        self._published: list[list[Any]] = notes.get("published", [])
        """The digest and turn of each prompt that a hook has published, until the transcript shows it."""
        self._begun: list[str | None] = notes.get("begun", [])
        self._worked: list[str | None] = notes.get("worked", [])
        self._wakeups, self._first = notes.get("wakeups", []), notes.get("first")
        self._folders[self._turn] = set(notes.get("folders", ()))
        self._tools = ClaudeTools()
        self._open_calls: list[int] = notes.get("calls", [])
        """The offsets of the tool calls that had no result yet."""

    def _read(self) -> None:
        try:
            if self._open_calls:
                calls, self._open_calls = self._transcript.lines_at(self._open_calls), []
                self._tools.resume((entry, at) for line, at in calls for entry in ClaudeLines().entries([line]))
            for entry in self._lines.entries(self._new_lines()):
                self._take(entry)
            self._add_work()
            self._mark_ignored()
        except Exception as error:  # The call's own prompt or answer still counts, and a backfill finds the rest.
            print(f"recalld-hook: the transcript could not be followed: {error!r}", file=sys.stderr)
            self._events.clear()
            self._results.clear()
            self._load({})

    def _new_lines(self) -> Iterator[dict[str, Any]]:
        deadline = time.monotonic() + _READ_SECONDS
        for line in self._transcript.new_lines(_OF_INTEREST):
            if str(line.get("uuid")) in self._turns:  # Written again, and its turn's other lines follow.
                self._turn = self._turns[line["uuid"]]
            elif not (line.get("isSidechain") or line.get("forkedFrom")):
                yield line
            if time.monotonic() > deadline:
                return

    def _take(self, entry: ClaudeEntry) -> None:
        match entry.kind:
            case "prompt":
                self._start_turn(entry)
            case "queued" if entry.said and self._claim(_digest(entry.said)):
                pass
            case "queued" | "reply":
                line = entry.line.get("uuid") or checksum(f"{entry.line.get('timestamp')} {entry.text}")
                events = [message(one) | {"id": f"{checksum(str(line))}+{at}"} for at, one in enumerate(entry.said)]
                self._add(events, entry)
            case "work" if self._turn not in self._worked:
                self._worked.append(self._turn)
            case "stop":
                self._has_stopped |= self._turn == self.turn()
            case "undone" if turn := self._turns.get(entry.text):
                self._results.pop(turn, None)
                self._events.append(undone(turn))
        if isinstance(folder := entry.line.get("cwd"), str):
            self._folders.setdefault(self._turn, set()).add(folder)
        if results := self._tools.read(entry, self._transcript.line_start):
            self._results.setdefault(self._turn, []).extend(results)
        if branch := entry.line.get("gitBranch"):
            self._branches[self._turn] = branch

    def _start_turn(self, entry: ClaudeEntry) -> None:
        line, as_hooked = entry.line, _digest(prompt_words(entry.text))
        named = line["promptId"] if isinstance(line.get("promptId"), str) else None
        if self._first and (as_hooked == self._first[0] or (entry.said and named and named == self._first[1])):
            # What a fork writes before its first prompt is a copy of another session, under this prompt's id.
            self._events, self._worked, self._results = [], [], {}
        hooked = self._claim(as_hooked, named)
        self._turn, self._is_renamed = hooked[1] if hooked else named, False
        if hooked and self._turn and hooked[0] == as_hooked != _digest(entry.said):
            # Only the line's marks show who wrote it.
            self._add([*map(withdrawn, prompt_words(entry.text)), *map(message, entry.said)], entry)
        elif not hooked and entry.said and _reaches_the_agent(line):
            if not named and isinstance(line.get("uuid"), str):
                self._turn, self._is_renamed = line["uuid"], True
            self._begun.append(self._turn)
            self._add(prompted(entry.said), entry)
        if isinstance(line.get("uuid"), str):
            self._turns[line["uuid"]] = self._turn
        if self._turn is None:  # Turns without a key share this one.
            self._worked = [turn for turn in self._worked if turn]
            if not (self._events or self._results):
                self._folders.pop(None, None)

    def _claim(self, digest: str, turn: str | None = None) -> list[Any] | None:
        """Pair a prompt in the transcript with one that a hook has published."""
        in_turn = [one for one in self._published if turn and one[1] == turn]
        hooked = next((one for one in in_turn or self._published if one[0] == digest), next(iter(in_turn), None))
        if hooked:
            self._published.remove(hooked)
        return hooked

    def _add(self, events: list[dict[str, Any]], entry: ClaudeEntry) -> None:
        if events:
            self._events += [
                event | {"turn": self._turn, "time": local_time_of(entry.line.get("timestamp"))} for event in events
            ]

    def _add_work(self) -> None:
        results, self._results = self._results, {}
        for turn, own in results.items():
            work = worked(own, self._call.get("cwd"), Exclusions(self._transcript.home))
            self._events += [event | self._place_of(turn) for event in work]

    def _place_of(self, turn: str | None) -> dict[str, Any]:
        """The daemon cannot look up the branch of an event that was spooled."""
        return {"turn": turn} | ({"branch": self._branches[turn]} if turn in self._branches else {})

    def _mark_ignored(self) -> None:
        """The hook judges its own turn by the ignore list. These words may be those of an earlier one."""
        if messages := [event for event in self._events if "text" in event]:
            ignores = Exclusions(self._transcript.home).ignores
            ignored = {turn: next(filter(ignores, folders), None) for turn, folders in self._folders.items()}
            for event in messages:
                if folder := ignored.get(event["turn"]):
                    event["cwd"] = folder


def _opens_with_plan(transcript: Transcript) -> bool:
    """A session that carries out a plan starts by itself, so a hook first hears of it when it is under way."""
    first = next((line for line in transcript.new_lines([b'"user"']) if line.get("type") == "user"), {})
    return "planContent" in first and "turnPosition" in first  # An older version's resumed session looks the same.


def _reaches_the_agent(line: dict[str, Any]) -> bool:
    """A local command, such as /model, has none of these marks."""
    return "turnOrigin" in line or "planContent" in line or line.get("promptSource") == "queued"


def _digest(said: Sequence[Said]) -> str:
    return checksum(" ".join(f"{one.role} {one.text}" for one in said))


def _wakeup(prompt: str) -> str:
    return checksum(prompt[:_WAKEUP_CHARS])
