"""A subagent's own transcript, which is read when the subagent stops."""

from __future__ import annotations

import sys
import time

from recalld.client.exclusions import Exclusions
from recalld.harnesses.live.events import completed, worked

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from recalld.harnesses.live.transcript import Transcript
    from recalld.harnesses.words.tool_results import ToolResult

# No later call can read the rest, so it is the start of a long transcript that is left to a backfill.
_UNREAD_BYTES = 32 << 20
_READ_SECONDS = 1.0


def stopped(
    call: dict[str, Any], transcript: Transcript, last_results: Callable[[Transcript], list[ToolResult]]
) -> list[dict[str, Any]]:
    """The events of a `SubagentStop`. `last_results` reads those of the last turn in the transcript's new lines."""
    work = []
    if isinstance(path := call.get("agent_transcript_path"), str):
        read_to = transcript.read_to if transcript.path == path else 0
        transcript.skip_to_end(path)
        transcript.read_to = max(read_to, transcript.read_to - _UNREAD_BYTES)
        try:
            work = worked(last_results(transcript), call.get("cwd"), Exclusions(transcript.home))
        except Exception as error:  # Its answer still counts.
            print(f"recalld-hook: the subagent's transcript could not be read: {error!r}", file=sys.stderr)
    return [*work, *completed(call.get("last_assistant_message")), {"type": "session/end"}]


def in_time(lines: Iterator[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """As many as leave the hook the time to publish the answer."""
    deadline = time.monotonic() + _READ_SECONDS
    for line in lines:
        yield line
        if time.monotonic() > deadline:
            return
