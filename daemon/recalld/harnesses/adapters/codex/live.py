"""What a hook call of Codex amounts to."""

from __future__ import annotations

import contextlib

from recalld.client import layout
from recalld.harnesses.adapters.codex import HARNESS, rollout, words
from recalld.harnesses.adapters.codex.follower import Follower, header_of
from recalld.harnesses.adapters.codex.prompts import CustomPrompts
from recalld.harnesses.adapters.codex.tools import CodexTools, has_items
from recalld.harnesses.live import subagents
from recalld.harnesses.live.events import Heard, completed, end, prompted_in_parts
from recalld.harnesses.words.said import query_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from recalld.harnesses.live.transcript import Transcript
    from recalld.harnesses.words.tool_results import ToolResult


def heard(call: dict[str, Any], transcript: Transcript) -> Heard:
    follower = Follower(call, transcript)
    if follower.is_internal:
        return Heard([])
    earlier = follower.catch_up()
    own = _own(call, follower, transcript)
    return Heard(earlier + own.events, own.prompt, own.starts_subagent)


def _own(call: dict[str, Any], follower: Follower, transcript: Transcript) -> Heard:
    match call["hook_event_name"]:
        case "UserPromptSubmit":
            return _prompt(call.get("prompt") or "", follower)
        case "Stop":
            return Heard(completed(follower.plan or call.get("last_assistant_message")))
        case "SubagentStart" if call.get("agent_id"):  # A fork has what its parent was given.
            return Heard([], starts_subagent=not follower.is_fork)
        case "SubagentStop" if call.get("agent_id"):
            return Heard(subagents.stopped(call, transcript, _last_results))
        case "Interrupt":
            return Heard([end(follower.stop_reason)])
        case "SessionEnd":
            return Heard([{"type": "session/end"}])
    return Heard([])


def _last_results(transcript: Transcript) -> list[ToolResult]:
    """A fork's rollout starts with its parent's turns."""
    is_itemised = has_items(header_of(transcript.path or ""))
    tools, turn, results = CodexTools(is_itemised), None, list["ToolResult"]()
    for line in subagents.in_time(transcript.new_lines((*tools.marks, *rollout.MEANINGFUL))):
        with contextlib.suppress(ValueError):  # A backfill reports a damaged line.
            step = rollout.step_of(line)
            if step and step.kind == "start":
                tools, turn, results = CodexTools(is_itemised), step.key, []
            elif step and step.tool_line:
                results += tools.read(line, turn)
    return results


def _prompt(text: str, follower: Follower) -> Heard:
    if follower.is_review:
        said = words.review(text)
    elif follower.is_subagent or follower.is_scheduled:
        said = []
    else:
        home = layout.named_by(HARNESS.folder_variable, HARNESS.usual_folder)
        said = words.prompt(text, CustomPrompts(home))
    # A task or a plan is not the person's, but the agent that works on it still needs memory.
    query = query_of(said) or words.without_envelopes(text)
    return Heard(prompted_in_parts(said), query)
