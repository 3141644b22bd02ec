"""GitHub Copilot CLI: hooks, the MCP server, and its logs of events."""

from __future__ import annotations

import json

from recalld.harnesses.harness import HookedHarness

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any

    from recalld.harnesses.history.records import Damage, SessionFile
    from recalld.harnesses.install.target import HarnessTarget
    from recalld.harnesses.live.events import Heard
    from recalld.harnesses.live.transcript import Transcript

# Of all hooks for `userPromptSubmitted`, only the first to add context is heard, so recalld leaves that to others.
PROMPT_EVENT = "userPromptTransformed"
EVENTS = {PROMPT_EVENT: "UserPromptSubmit", "preToolUse": "PreToolUse", "agentStop": "Stop", "sessionEnd": "SessionEnd"}
"""The hooks that recalld needs, each with the name that `recalld-hook` knows it by."""


class Copilot(HookedHarness):
    """The description of Copilot CLI."""

    name = program = "copilot"
    folder_variable, usual_folder = "COPILOT_HOME", "~/.copilot"

    def installer(self) -> HarnessTarget:
        from recalld.harnesses.adapters.copilot.install import CopilotInstaller

        return CopilotInstaller(self)

    def history(self, folder: Path, damage: Damage) -> list[SessionFile]:
        from recalld.harnesses.adapters.copilot.history import sources

        return sources(folder, damage)

    def call(self, payload: dict[str, Any], event: str | None) -> dict[str, Any]:
        from recalld.harnesses.adapters.copilot.live import log_of

        session = payload.get("parentAgentId") or payload.get("sessionId")
        return payload | {
            "hook_event_name": EVENTS.get(event or "", event),
            "session_id": session,
            "agent_id": payload.get("agentId"),
            "transcript_path": log_of(session),
        }

    def heard(self, call: dict[str, Any], transcript: Transcript) -> Heard:
        from recalld.harnesses.adapters.copilot.live import heard

        return heard(call, transcript)

    def output(self, call: dict[str, Any], block: str, notice: str | None) -> dict[str, Any]:
        if notice:  # The person is shown only lines of progress, which go before the output.
            print(json.dumps({"type": "progress", "message": notice}), flush=True)
        if not (block and isinstance(prompt := call.get("transformedPrompt"), str)):
            return {}
        return {"modifiedTransformedPrompt": f"{prompt}\n\n<system_reminder>\n{block}\n</system_reminder>"}


HARNESS = Copilot()
