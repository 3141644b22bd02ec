"""DeepSeek Harness: one log of events for each session."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from recalld.capture.turns import COMPLETED
from recalld.client import layout
from recalld.client.exclusions import Exclusions
from recalld.harnesses.adapters.dsh.tools import DshToolUseReader
from recalld.harnesses.adapters.dsh.words import DshReader, text_of
from recalld.harnesses.history.fields import Blocks, HistoryId, HistoryTime
from recalld.harnesses.history.lines import files_under, records
from recalld.harnesses.history.records import Damage, SessionFile, Turn, UnreadableHistory

_LOG = re.compile(r"session(?:\.v(\d{1,6}))?\.jsonl(?:\.zstd)?")
_EVENTS = """
    turn/start turn/end user/message assistant/message tool/call tool/result tool/ptc-dispatch command/run
    session/end-seed job/settled
""".split()
_WORDLESS = """
    agent-preset/selected agent/inbox/spliced approval/asked approval/decided approval/policy assistant/attempt
    command/done compaction/end compaction/prune compaction/start compaction/summary deliverables/presented
    developer/message feedback/message-delete feedback/message-put feedback/record goal/change hook/invoked hook/result
    image/offload job/registered llm/retry llm/retry-started model/selection permission/preset plan/mode
    request/context request/header sandbox/mode schedule/change session-log-deepseek/delivery-accepted session/title
    session/title-llm-request step/end step/start subagent/catalog subagent/descriptor subagent/model-selection-policy
    system/message team/member team/message/delivered team/message/queued team/task todo/write tool-workflow/agent-end
    tool-workflow/agent-start tool-workflow/run-end tool-workflow/run-start tool/ptc-dispatch-start
    web/deepseek-search-llm-request working-directory/change workspace/changes
""".split()
_SOURCES = """
    user user-question-reply recalld agent-instructions agent-message compact-basic compact-checkpoint coordinator
    cordis-host-runner goal hooks-claude-code hooks-codex model-selection plan-mode plugin ptc-mode repeat-tool-reminder
    runtime-context schedule session-reference skill-catalog skill-invocation subagent-report subagent-settled
    team-message time-context tmux-context tool-cordis tool-goal tool-jobs tool-registry user-approval webhook
    working-directory
""".split()


class _Header(BaseModel):
    id: HistoryId
    createdAt: HistoryTime | None = None
    cwd: str | None = None
    isSeeded: bool = False
    origin: str | None = None
    parentSession: HistoryId | None = None


class _Kind(BaseModel):
    kind: HistoryId


class _Body(BaseModel):
    content: Blocks = []
    source: _Kind | None = None


class _Data(_Body):
    turn: int | None = None
    message: _Body = _Body()
    reason: _Kind | None = None
    inherited: Any = None


class _Event(BaseModel):
    type: str
    seq: int
    time: HistoryTime
    data: _Data = _Data()
    surfaceOp: Any = "append"
    raw: dict[str, Any]
    """`data` as it was written."""


def sources(home: Path, damage: Damage) -> list[SessionFile]:
    """A log that was migrated to a newer format leaves the older one beside it."""
    logs = [
        (int(name[1] or 0), file)
        for file in files_under(home / "sessions", 2, "session*", damage)
        if (name := _LOG.fullmatch(file.name))
    ]
    newest = {file.parent: file for _, file in sorted(logs)}
    exclusions = Exclusions(layout.home())
    return [SessionFile(file, _turns(file, damage, exclusions)) for file in newest.values()]


def _parse(damage: Damage, line: dict[str, Any]) -> _Header | _Event | None:
    if line.get("type") in _EVENTS:
        event = _Event.model_validate(line | {"raw": line.get("data", {})})
        if event.type == "user/message" and event.data.source and event.data.source.kind not in _SOURCES:
            damage.unknown[f"dsh: user/message from {event.data.source.kind:.80}"] += 1
        return event
    if "seq" not in line and "id" in line:
        return _Header.model_validate(line)
    if line.get("type") not in _WORDLESS:
        damage.unknown[f"dsh: {line.get('type')!s:.80}"] += 1
    return None


def _turns(file: Path, damage: Damage, exclusions: Exclusions) -> Iterator[Turn]:
    lines = records(file, damage, partial(_parse, damage))
    if (header := next(lines, None)) is None:
        return
    if not isinstance(header, _Header):
        raise UnreadableHistory("its first line, which names the session and its folder, is damaged")
    inherited = _last_inherited(file, header) if header.isSeeded else -1
    subagent = header.origin == "subagent"
    fresh = partial(Turn, header.id, header.cwd, header.parentSession if subagent else None)
    turn, reader, tool_use_reader = fresh(), DshReader(subagent), DshToolUseReader(header.cwd, exclusions)
    for event in lines:
        if isinstance(event, _Header) or event.seq <= inherited or event.surfaceOp != "append":
            continue
        if event.data.turn is not None:  # The number tells turns apart even where a start or an end is lost.
            if turn.id not in (None, str(event.data.turn)):
                yield turn
                turn = fresh()
            turn.id = str(event.data.turn)
        said = reader.said(event.type, event.raw)
        tool_use_reader.read(event.type, event.raw, turn.tool_use)
        if event.type == "command/run":  # It runs beside dsh's turns, so it is a turn of its own.
            command = fresh(outcome=COMPLETED, id=f"command-{event.seq}")
            command.hear(str(event.seq), said, event.time)
            yield command
        else:
            turn.hear(str(event.seq), said, event.time, [] if subagent else _earlier(event))
        if event.type == "turn/end":
            turn.outcome = reader.outcome(event.raw.get("reason"))
            yield turn
            turn = fresh()
    yield turn


def _last_inherited(file: Path, header: _Header) -> int:
    """A fork's log opens with a copy of its parent's."""
    last = -1
    for event in records(file, Damage(), partial(_parse, Damage())):
        if isinstance(event, _Event) and (event.data.inherited or (header.createdAt and event.time < header.createdAt)):
            last = event.seq
    return last


def _earlier(event: _Event) -> list[str]:
    """What 0.1.0 took for the person's words."""
    prompt = event.type == "user/message" and event.data.source and event.data.source.kind == "user"
    return [text_of(event.raw.get("content"))] if prompt else []
