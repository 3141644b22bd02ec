"""What a hook call of Claude Code amounts to."""

from __future__ import annotations

import os

from recalld.harnesses.adapters.claude_code.follower import ClaudeFollower
from recalld.harnesses.adapters.claude_code.lines import PERSON_SOURCES, ClaudeLines
from recalld.harnesses.adapters.claude_code.replies import answers_of
from recalld.harnesses.adapters.claude_code.tools import ClaudeTools
from recalld.harnesses.adapters.claude_code.words import prompt_words
from recalld.harnesses.live import subagents
from recalld.harnesses.live.events import Heard, completed, end, message, numbered, prompted, undone
from recalld.harnesses.words.said import query_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from recalld.harnesses.live.transcript import Transcript
    from recalld.harnesses.words.tool_results import ToolResult


def heard(call: dict[str, Any], transcript: Transcript) -> Heard:
    # Copilot CLI runs the hooks in a project's .claude/settings.json too. Only its input has a `timestamp`.
    if "timestamp" in call and "COPILOT_PROJECT_DIR" in os.environ:
        return Heard([])
    if call.get("agent_id"):
        return _of_subagent(call, transcript)
    follower = ClaudeFollower(transcript, call)
    events, query = [], ""
    match call["hook_event_name"]:
        case "UserPromptSubmit":
            text = call.get("prompt") or ""
            is_typed = call.get("source") in PERSON_SOURCES and not follower.is_wakeup(text)
            said = prompt_words(text) if is_typed else []
            query = query_of(said)
            # A prompt typed in mid-turn can still be taken back, or become a turn of its own. The transcript will tell.
            if not follower.is_mid_turn():
                events = prompted(said)
                follower.note_published(said)
        # With a transcript, its lines have the answers, and tell whether the person gave them.
        case "PostToolUse" if call.get("tool_name") == "AskUserQuestion" and not transcript.read_to:
            events = numbered([*map(message, answers_of(call.get("tool_input") or {}))])
        case "Stop":
            events = follower.in_turn(completed(call.get("last_assistant_message")))
        case "StopFailure":
            events = follower.in_turn([end("error")])
        case "Interrupt" if call.get("reason") == "rewind":
            events = [undone(turn) if (turn := follower.turn()) else end("aborted")]
        case "Interrupt":
            has_begun = call.get("reason") == "permission_denied" or follower.has_worked()
            events = follower.in_turn([end("interrupted" if has_begun else "aborted")])
        case "SessionEnd":
            events = [{"type": "session/end"}]
    return Heard(follower.finished() + events, query)


def _of_subagent(call: dict[str, Any], transcript: Transcript) -> Heard:
    match call["hook_event_name"]:
        case "UserPromptSubmit":  # Its task, which an agent wrote.
            return Heard(prompted([]), query_of(prompt_words(call.get("prompt") or "")))
        # Claude Code's own background agents, such as the one that suggests prompts, have no type.
        case "SubagentStart" if call.get("agent_type"):
            return Heard([], starts_subagent=True)
        case "SubagentStop" if call.get("agent_type"):
            return Heard(subagents.stopped(call, transcript, _last_results))
    return Heard([])


def _last_results(transcript: Transcript) -> list[ToolResult]:
    tools, results = ClaudeTools(), []
    for entry in ClaudeLines().entries(subagents.in_time(transcript.new_lines([b'"message"', b'"queued_command"']))):
        results += tools.read(entry)
        if entry.kind == "prompt":
            results.clear()
    return results
