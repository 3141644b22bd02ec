"""What a hook call amounts to."""

from __future__ import annotations

from recalld.harnesses.history.earlier_reading import earlier_text
from recalld.harnesses.live.events import Heard, completed, end, prompted
from recalld.harnesses.words.said import query_of, typed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from recalld.harnesses.live.transcript import Transcript

_HUMAN_SOURCES = (None, "user", "sdk")


def heard(call: dict[str, Any], transcript: Transcript) -> Heard:
    match call["hook_event_name"]:
        case "UserPromptSubmit":
            said = typed(earlier_text(call.get("prompt") or "")) if call.get("source") in _HUMAN_SOURCES else []
            return Heard(prompted(said), query_of(said))
        case "Stop":
            return Heard(completed(call.get("last_assistant_message")))
        # Claude Code's own background agents, such as the one that suggests prompts, have no type.
        case "SubagentStop" if call.get("agent_id") and call.get("agent_type"):
            return Heard([*completed(call.get("last_assistant_message")), {"type": "session/end"}])
        case "StopFailure":
            return Heard([end("error")])
        case "Interrupt":
            return Heard([end("aborted")])
        case "SessionEnd":
            return Heard([{"type": "session/end"}])
    return Heard([])
