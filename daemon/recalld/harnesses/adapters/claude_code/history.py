"""Claude Code: one transcript for each session, with a line for each block of a message."""

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from recalld.capture.turns import ABORTED, COMPLETED, INTERRUPTED, UNDONE
from recalld.client import layout
from recalld.client.exclusions import Exclusions
from recalld.harnesses.adapters.claude_code.line_kinds import unknown_kind
from recalld.harnesses.adapters.claude_code.lines import ClaudeEntry, ClaudeLines
from recalld.harnesses.adapters.claude_code.tools import ClaudeTools
from recalld.harnesses.adapters.claude_code.words import is_command
from recalld.harnesses.history.earlier_reading import earlier_text
from recalld.harnesses.history.fields import Blocks, HistoryId, HistoryTime, text_of
from recalld.harnesses.history.lines import files_under, records
from recalld.harnesses.history.records import Damage, HistoryMessage, SessionFile, Turn
from recalld.harnesses.words.tool_results import ToolResult, tool_use_of

# The names of Claude Code's own background agents, such as the one that suggests prompts, hold a word.
_SUBAGENT = re.compile(r"agent-([0-9a-f]+)")
_KIND_CHARS = 80


class _Body(BaseModel):
    id: str | None = None
    content: Blocks = []
    stop_reason: str | None = None


class _Origin(BaseModel):
    sessionId: HistoryId


class _Line(BaseModel):
    timestamp: HistoryTime
    message: _Body = _Body()
    uuid: HistoryId | None = None
    parentUuid: str | None = None
    promptId: HistoryId | None = None
    sessionId: HistoryId | None = None
    forkedFrom: _Origin | None = None
    cwd: str | None = None
    entrypoint: str | None = None


def sources(home: Path, damage: Damage) -> list[SessionFile]:
    """Oldest first, so that what a fork has copied is credited to the session that it came from."""
    files = files_under(home / "projects", 3, "*.jsonl", damage)
    sessions = sorted((file for file in files if file.parents[1] == home / "projects"), key=_began)
    first_read_in: dict[str, Path] = {}
    exclusions = Exclusions(layout.home())
    return [SessionFile(file, _ClaudeFile(file, damage, first_read_in).turns(exclusions)) for file in sessions] + [
        SessionFile(file, _subagent_turns(file, name[1], damage, exclusions))
        for file in files
        if file.parent.name == "subagents" and (name := _SUBAGENT.fullmatch(file.stem))
    ]


def _began(file: Path) -> tuple[str, float]:
    with suppress(OSError), closing(records(file, Damage(), lambda line: line.get("timestamp"))) as times:
        return str(next(times, "")), file.stat().st_mtime
    return "", 0  # Reading it will report the cause.


def first_folder(file: Path) -> str | None:
    with suppress(OSError), closing(records(file, Damage(), lambda line: line.get("cwd"))) as folders:
        return folder if isinstance(folder := next(folders, None), str) else None
    return None


def _subagent_turns(file: Path, agent: str, damage: Damage, exclusions: Exclusions) -> Iterator[Turn]:
    launched_in = first_folder(file.parents[2] / f"{file.parents[1].name}.jsonl")
    for turn in _ClaudeFile(file, damage, {}, subagent=True).turns(exclusions, launched_in):
        yield replace(turn.answers_only(), session=agent, parent=turn.session, misread=[])


class _ClaudeFile:
    """A transcript being read. Its turns are given at its end, as any later line can undo one."""

    def __init__(self, file: Path, damage: Damage, first_read_in: dict[str, Path], subagent: bool = False) -> None:
        """`first_read_in` has the file of each prompt that has been read, by the id of its line."""
        self._file = file
        self._damage = damage
        self._first_read_in = first_read_in
        self._subagent = subagent
        self._exchanges: list[_Exchange] = []
        self._holders: dict[str | None, _Exchange | None] = {}
        """By the id of each line, the turn that it is in."""
        self._launched_in: str | None = None
        self._first_folder: str | None = None

    def turns(self, exclusions: Exclusions, launched_in: str | None = None) -> Iterator[Turn]:
        """A subagent that starts in a subfolder belongs where its parent was `launched_in`, as it does in the hook."""
        self._launched_in = launched_in
        for entry in ClaudeLines().entries(records(self._file, self._damage, self._parse)):
            if entry.kind == "unknown":
                self._count_unknown(entry.text)
            elif entry.kind == "undone":
                self._undo(entry.text)
            else:
                self._hear(entry, _Line.model_validate(entry.line))
        # A fork writes the turns that it copies under the id of its own first prompt, which follows them.
        owners = {exchange.start.promptId: exchange for exchange in self._exchanges}
        for prompt_id, exchange in owners.items():
            exchange.turn.id = prompt_id
        for exchange in self._exchanges:
            yield exchange.finished(exclusions)

    def _parse(self, line: dict[str, Any]) -> dict[str, Any] | None:
        if line.get("isSidechain") and not self._subagent:
            return None
        if kind := unknown_kind(line):
            self._count_unknown(kind)
        match line:
            case {"type": "user" | "assistant"} if "message" not in line:
                raise ValueError("no message")
            case {"type": "user" | "assistant" | "queue-operation"} | {"attachment": {"type": "queued_command"}}:
                _Line.model_validate(line)
        if isinstance(uuid := line.get("uuid"), str):
            if uuid in self._holders:  # Resuming a session can write its lines again.
                return None
            self._holders[uuid] = self._exchanges[-1] if self._exchanges else None
        return line

    def _count_unknown(self, kind: str) -> None:
        self._damage.unknown[f"claude-code: {kind[:_KIND_CHARS]}"] += 1

    def _hear(self, entry: ClaudeEntry, line: _Line) -> None:
        if not (self._launched_in and Path(line.cwd or self._launched_in).is_relative_to(self._launched_in)):
            self._launched_in = line.cwd  # As in the hook, the agent's `cd` into a subfolder changes nothing.
        # A branch that goes on was not abandoned: the session was open in two terminals.
        if entry.kind in ("prompt", "work") and (follows := self._holders.get(line.parentUuid)) and follows.undone_by:
            follows.undone_by.is_rewind = False
        if entry.kind == "prompt" or not self._exchanges:
            self._start_turn(line)
        self._first_folder = self._first_folder or line.cwd
        self._exchanges[-1].turn.visited |= {self._first_folder, line.cwd}
        self._exchanges[-1].hear(entry, line)

    def _start_turn(self, line: _Line) -> None:
        session = line.forkedFrom.sessionId if line.forkedFrom else line.sessionId or self._file.stem
        self._exchanges.append(_Exchange(Turn(session, self._launched_in), line))
        if line.uuid:
            self._holders[line.uuid] = self._exchanges[-1]
            self._first_read_in.setdefault(line.uuid, self._file)

    def _undo(self, prompt: str) -> None:
        """A turn that a fork has copied still stands in the session that it came from."""
        undone = self._holders.get(prompt)
        if undone and not undone.start.forkedFrom and self._first_read_in.get(prompt) == self._file:
            undone.undone_by = self._exchanges[-1]


class _Exchange:
    """A turn being read. Only an answer with which the agent stopped is kept, as the Stop hook sees no other."""

    def __init__(self, turn: Turn, start: _Line) -> None:
        self.turn = turn
        self.start = start
        self.undone_by: _Exchange | None = None
        """The latest turn at the time of the rewind."""
        self.is_rewind = True
        self._answer: HistoryMessage | None = None
        self._last = _Body()
        self._is_command = False
        self._has_worked = False
        self._tools = ClaudeTools()
        self._results: list[ToolResult] = []

    def hear(self, entry: ClaudeEntry, line: _Line) -> None:
        self._results += self._tools.read(entry)
        if isinstance(branch := entry.line.get("gitBranch"), str) and branch:
            self.turn.branch = branch
        if entry.kind == "work":
            self._hear_agent(line)
        elif entry.kind != "stop":
            self._hear_user(entry, line)
        elif self._last.stop_reason != "end_turn":
            self._answer = None
            self.turn.outcome = self.turn.outcome or (INTERRUPTED if self._has_worked else ABORTED)

    def finished(self, exclusions: Exclusions) -> Turn:
        self.turn.tool_use = tool_use_of(self._results, self.turn.cwd, exclusions)
        self._keep_answer()
        if self._is_command and not self._has_worked:  # Such as /model, which never reaches the agent or a hook.
            self.turn.messages.clear()
        self.turn.messages[1:] = sorted(self.turn.messages[1:], key=lambda message: message.time)
        if self.undone_by and self.undone_by.is_rewind:
            self.turn.outcome = UNDONE
        return self.turn

    def _hear_user(self, entry: ClaudeEntry, line: _Line) -> None:
        if "type" in entry.line:  # A prompt that only the queue shows comes at the turn's end, out of its place.
            self._keep_answer()
        self._is_command |= entry.kind == "prompt" and is_command(entry.text)
        # 0.1.0 stored at most one message for a line, under the line's id. Any other message needs another id.
        is_within_turn = line is not self.start and line.promptId == self.start.promptId
        is_unhooked = entry.kind == "aside" and entry.line.get("isMeta") and is_within_turn
        earlier = "" if is_unhooked else earlier_text(entry.text)
        if [(one.role, one.text.split()) for one in entry.said] == [("user", earlier.split())]:
            self.turn.hear(line.uuid, entry.said, line.timestamp)
        else:
            self.turn.hear(line.uuid and f"{line.uuid}+said", entry.said, line.timestamp)
            self.turn.hear(line.uuid, [], line.timestamp, [earlier])

    def _hear_agent(self, line: _Line) -> None:
        body, text = line.message, text_of(line.message.content)
        if body.id is None or body.id != self._last.id:
            if self._last.stop_reason == "end_turn":
                self._keep_answer()
            self._answer = None
        if body.stop_reason == "tool_use" or any(block.type == "tool_use" for block in body.content):
            self._answer = None
        elif self._answer:
            self._answer = replace(self._answer, text=f"{self._answer.text}\n{text}")
        else:
            self._answer = HistoryMessage(line.uuid, "assistant", text, line.timestamp)
        self._last, self._has_worked = body, True

    def _keep_answer(self) -> None:
        if self._answer:
            self.turn.add(self._answer)
            self.turn.outcome = self.turn.outcome or COMPLETED
        self._answer = None
