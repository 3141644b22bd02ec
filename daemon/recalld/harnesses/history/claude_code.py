"""Claude Code: one transcript for each session, with a line for each block of a message."""

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from recalld.harnesses.history.earlier_reading import earlier_text
from recalld.harnesses.history.fields import Blocks, HistoryId, HistoryTime, text_of
from recalld.harnesses.history.lines import files_under, records
from recalld.harnesses.history.records import Damage, HistoryMessage, SessionFile, Turn

_INTERRUPTION = "[Request interrupted by user"
# The names of Claude Code's own background agents, such as the one that suggests prompts, hold a word.
_SUBAGENT = re.compile(r"agent-([0-9a-f]+)")
_MACHINE_SOURCES = ("system", "loop_wakeup", "schedule_wakeup", "poll_event")


class _Body(BaseModel):
    id: str | None = None
    model: str | None = None
    content: Blocks = []
    stop_reason: str | None = None


class _Origin(BaseModel):
    sessionId: HistoryId


class _Line(BaseModel):
    type: str
    timestamp: HistoryTime
    message: _Body
    uuid: HistoryId | None = None
    sessionId: HistoryId | None = None
    forkedFrom: _Origin | None = None
    cwd: str | None = None
    promptSource: str | None = None
    isMeta: bool | None = None

    def has(self, block_type: str) -> bool:
        return any(block.type == block_type for block in self.message.content)


def sources(home: Path, damage: Damage) -> list[SessionFile]:
    """Oldest first, so that what a fork has copied is credited to the session that it came from."""
    files = files_under(home / "projects", 3, "*.jsonl", damage)
    sessions = sorted((file for file in files if file.parents[1] == home / "projects"), key=_began)
    return [SessionFile(file, _turns(file, damage)) for file in sessions] + [
        SessionFile(file, _subagent_turns(file, name[1], damage))
        for file in files
        if file.parent.name == "subagents" and (name := _SUBAGENT.fullmatch(file.stem))
    ]


def _began(file: Path) -> tuple[str, float]:
    with suppress(OSError), closing(records(file, Damage(), lambda line: line.get("timestamp"))) as times:
        return str(next(times, "")), file.stat().st_mtime
    return "", 0  # Reading it will report the cause.


def _parse(line: dict[str, Any], subagent: bool) -> _Line | None:
    if (line.get("isSidechain") and not subagent) or line.get("isCompactSummary") or line.get("isApiErrorMessage"):
        return None
    match line:
        case {"type": "user" | "assistant"}:
            return _Line.model_validate(line)
        case {"attachment": {"type": "queued_command", "commandMode": "prompt", "prompt": prompt} as queued}:
            typed = not queued.get("isMeta")  # While the agent was at work.
            return _Line.model_validate(line | {"type": "queued", "message": {"content": prompt}}) if typed else None
    return None


def _subagent_turns(file: Path, agent: str, damage: Damage) -> Iterator[Turn]:
    for turn in _turns(file, damage, subagent=True):
        yield replace(turn.answers_only(), session=agent, parent=turn.session)


def _turns(file: Path, damage: Damage, subagent: bool = False) -> Iterator[Turn]:
    exchange, launched_in, first_folder = None, None, None
    for line in records(file, damage, partial(_parse, subagent=subagent)):
        if not (launched_in and Path(line.cwd or launched_in).is_relative_to(launched_in)):
            launched_in = line.cwd  # As in the hook, the agent's `cd` into a subfolder changes nothing.
        text = text_of(line.message.content)
        prompts = line.type == "user" and not (line.isMeta or line.has("tool_result") or text.startswith(_INTERRUPTION))
        if exchange is None or prompts:
            if exchange:
                yield exchange.finished()
            session = line.forkedFrom.sessionId if line.forkedFrom else line.sessionId or file.stem
            exchange = _Exchange(Turn(session, launched_in))
        first_folder = first_folder or line.cwd
        exchange.turn.visited |= {first_folder, line.cwd}
        if line.type == "assistant":
            exchange.hear_agent(line, text)
        else:
            exchange.hear_user(line, text)
    if exchange:
        yield exchange.finished()


class _Exchange:
    """A turn being read. Only an answer with which the agent stopped is kept, as the Stop hook sees no other."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self._answer: HistoryMessage | None = None
        self._last = _Body()
        self._local_command = False

    def hear_user(self, line: _Line, text: str) -> None:
        if text.startswith(_INTERRUPTION):
            if self._last.stop_reason != "end_turn":
                self._answer, self.turn.outcome = None, self.turn.outcome or "aborted"
            return
        self._keep_answer()
        if not (line.isMeta or line.has("tool_result") or line.promptSource in _MACHINE_SOURCES):
            self._local_command = text.startswith(("<command-name>", "<command-message>"))
            self.turn.add(HistoryMessage(line.uuid, "user", earlier_text(text), line.timestamp))

    def hear_agent(self, line: _Line, text: str) -> None:
        if line.message.model == "<synthetic>":
            return
        if line.message.id is None or line.message.id != self._last.id:
            if self._last.stop_reason == "end_turn":
                self._keep_answer()
            self._answer = self._answer if not text else None
        if line.has("tool_use") or line.message.stop_reason == "tool_use":
            self._answer = None
        elif text and self._answer:
            self._answer = replace(self._answer, text=f"{self._answer.text}\n{text}")
        elif text:
            self._answer = HistoryMessage(line.uuid, "assistant", text, line.timestamp)
        self._last, self._local_command = line.message, False

    def finished(self) -> Turn:
        self._keep_answer()
        if self._local_command:  # Such as /model, which never reaches the agent or a hook.
            self.turn.messages.clear()
        return self.turn

    def _keep_answer(self) -> None:
        if self._answer:
            self.turn.add(self._answer)
            self.turn.outcome = self.turn.outcome or "completed"
        self._answer = None
