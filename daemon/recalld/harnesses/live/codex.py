"""What a hook call of Codex amounts to."""

from __future__ import annotations

import os

from recalld.harnesses.live.codex_follower import Follower
from recalld.harnesses.live.events import Heard, completed, end, numbered, prompted
from recalld.harnesses.words import codex
from recalld.harnesses.words.codex_prompts import CustomPrompts
from recalld.harnesses.words.said import query_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from recalld.harnesses.live.transcript import Transcript


def heard(call: dict[str, Any], transcript: Transcript) -> Heard:
    follower = Follower(call, transcript)
    if follower.is_internal:
        return Heard([])
    earlier = follower.catch_up()
    own = _own(call, follower)
    return Heard(earlier + own.events, own.prompt)


def _own(call: dict[str, Any], follower: Follower) -> Heard:
    match call["hook_event_name"]:
        case "UserPromptSubmit":
            return _prompt(call.get("prompt") or "", follower)
        case "Stop":
            return Heard(completed(follower.plan or call.get("last_assistant_message")))
        case "SubagentStop" if call.get("agent_id"):
            return Heard([*completed(call.get("last_assistant_message")), {"type": "session/end"}])
        case "Interrupt":
            return Heard([end(follower.stop_reason)])
        case "SessionEnd":
            return Heard([{"type": "session/end"}])
    return Heard([])


def _prompt(text: str, follower: Follower) -> Heard:
    if follower.is_review:
        said = codex.review(text)
    elif follower.is_subagent or follower.is_scheduled:
        said = []
    else:
        home = os.environ.get("CODEX_HOME", "").strip() or "~/.codex"
        said = codex.prompt(text, CustomPrompts(os.path.expanduser(home)))
    start, *messages = prompted(said)
    # A task or a plan is not the person's, but the agent that works on it still needs memory.
    query = query_of(said) or codex.without_envelopes(text)
    return Heard([start, *(numbered(messages) if len(messages) > 1 else messages)], query)
