"""What a hook call of Gemini CLI amounts to.

A hook is given a command's template for the prompt, and all of a turn's text for the answer. So whatever is kept comes
from the chat file, in which a prompt appears only after its own hook has run.
"""

from __future__ import annotations

import os

from recalld.client.exclusions import Exclusions
from recalld.harnesses.adapters.gemini import words
from recalld.harnesses.adapters.gemini.chat import ChatReader, report_of, subagent_file
from recalld.harnesses.live.events import Heard, completed, end, local_time_of, logged, prompted, undone, worked
from recalld.harnesses.live.transcript import TAIL_BYTES, Transcript
from recalld.harnesses.words.said import Said

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from recalld.harnesses.adapters.gemini.chat import ChatTurn

# More could outlast the hook's deadline at every call. The rest is left to a backfill.
_UNREAD_BYTES = 32 << 20


def heard(call: dict[str, Any], transcript: Transcript) -> Heard:
    event, path = call["hook_event_name"], call.get("transcript_path") or ""
    closing: list[dict[str, Any]] = [{"type": "session/end"}] if event == "SessionEnd" else []
    if closing and path != transcript.path:  # A resumed session names an empty file until its first prompt.
        return Heard(closing)
    if event == "Stop" and not (path.endswith(".jsonl") and os.path.exists(path)):
        return Heard(_without_chat_file(call))
    has_skipped = _follow(transcript, path, 0 if event == "UserPromptSubmit" else TAIL_BYTES)
    start = transcript.read_to
    reader = _read(transcript, is_prolonged=bool(call.get("stop_hook_active")))
    if event == "PreToolUse":  # The tool looks for the person's words. The turn's end reads these lines again.
        transcript.read_to = start
        return Heard([one for turn in reader.turns.values() for one in _said(turn)])
    query = words.request_in(call.get("prompt")) if event == "UserPromptSubmit" else ""
    transcript.notes = reader.notes()
    events = [one for turn in reader.turns.values() for one in _events(turn, call, transcript.home)]
    events += [*map(undone, reader.undone), *closing]
    return Heard(events, query, has_lost_context=has_skipped or reader.has_lost_context)


def _without_chat_file(call: dict[str, Any]) -> list[dict[str, Any]]:
    """Older versions write another form, and a full disk none. The prompt may be a template, so it counts as pasted."""
    said = [Said("user", request, pasted=True)] if (request := words.request_in(call.get("prompt"))) else []
    return [*prompted(said), *completed(call.get("prompt_response"))]


def _follow(transcript: Transcript, path: str, bytes_if_new: int) -> bool:
    """Gives whether a part of a session that was being followed goes unread."""
    followed, read_to = transcript.path, transcript.read_to
    transcript.skip_to_end(path)
    if followed == path and transcript.read_to - read_to <= _UNREAD_BYTES:
        transcript.read_to = read_to
        return False
    transcript.read_to, transcript.notes = max(transcript.read_to - bytes_if_new, 0), {}
    return followed is not None


def _read(transcript: Transcript, *, is_prolonged: bool = False) -> ChatReader:
    reader = ChatReader(transcript.path or "", transcript.notes, is_prolonged=is_prolonged)
    for line in transcript.new_lines():
        reader.read(line)
    return reader


def _said(turn: ChatTurn) -> list[dict[str, Any]]:
    events = logged((key, local_time_of(timestamp), said) for key, (said, timestamp) in turn.messages.items())
    return [event | {"turn": turn.id} for event in events]


def _events(turn: ChatTurn, call: dict[str, Any], home: str) -> list[dict[str, Any]]:
    """No hook runs for a turn that the person stops, so any later one finds it without an end."""
    reason = turn.outcome or ("error" if call["hook_event_name"] == "Stop" else "interrupted")
    work = worked(list(turn.results.values()), call.get("cwd"), Exclusions(home))
    own = [*_said(turn), *(event | {"turn": turn.id} for event in (*work, end(reason)))]
    return [*(event for subagent in turn.subagents for event in _of_subagent(subagent, call, home)), *own]


def _of_subagent(subagent: str, call: dict[str, Any], home: str) -> list[dict[str, Any]]:
    """A subagent runs no hooks of its own."""
    transcript = Transcript(home, "gemini", subagent)
    _follow(transcript, subagent_file(call["transcript_path"], call["session_id"], subagent), _UNREAD_BYTES)
    if not (report := report_of(_read(transcript))):
        return []
    events = [*_events(report, call, home), {"type": "session/end"}]
    return [event | {"session": subagent, "parent": call["session_id"]} for event in events]
