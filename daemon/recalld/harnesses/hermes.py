"""The memory provider for Hermes Agent. It runs in Hermes's Python, so it uses the standard library alone."""

import contextlib
import json
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from recalld.client import Client, tool_calls
from recalld.client.exclusions import Exclusions
from recalld.harnesses.history.earlier_reading import earlier_text
from recalld.harnesses.hook_session import Session, prompt_seconds

_TOOLS_FILE = Path(__file__).parent / "dsh" / "tools.json"
_PREFETCH_SECONDS = 7.5  # Hermes gives up after 8.
_LISTING_SECONDS = 0.5
_MOST_BEGUN = 20  # An interrupted turn is never handed over.


@dataclass
class _Begun:
    prompt: str
    ignored_folder: str | None


class Provider:
    """recalld as a MemoryProvider of Hermes. Hermes logs an exception in a method, and carries on."""

    name = "recalld"

    def __init__(self, home: str, working_folder: Callable[[], Path]) -> None:
        self._client = Client(home)
        self._working_folder = working_folder
        self._shipped = json.loads(_TOOLS_FILE.read_bytes())
        self._session = ""
        self._cwd: str | None = None
        self._begun: list[_Begun] = []
        """The turns that are still to be handed over, which can happen after the next has begun."""
        self._speaker: str | None = None
        self._warn: Callable[[str], None] | None = None
        self._has_person = True
        self._has_turns = False

    def is_available(self) -> bool:
        """Even while the daemon is down, since turns are then spooled."""
        return True

    def initialize(self, session_id: str, **about: Any) -> None:
        self._session = session_id
        self._cwd = str(self._working_folder().absolute())
        self._speaker = about.get("user_name")
        self._warn = about.get("warning_callback")
        self._has_person = about.get("agent_context", "primary") == "primary" and about.get("platform") != "cron"

    def system_prompt_block(self) -> str:
        return str(self._shipped["instructions"])

    def on_turn_start(self, turn_number: int, message: str, **_about: Any) -> None:
        """The folder is read here, since later calls come on threads that may not see the session's own."""
        self._cwd = str(self._working_folder().absolute())
        self._begun = [*self._begun[-_MOST_BEGUN:], _Begun(message, self._ignored_folder())]

    def prefetch(self, query: str, *, session_id: str = "") -> str:
        seconds = min(prompt_seconds(self._client.home), _PREFETCH_SECONDS)
        block, notice = self._named(session_id).context(earlier_text(query), seconds)
        if notice and self._warn:
            self._warn(notice)
        return block

    def sync_turn(self, user_content: str, assistant_content: str, *, session_id: str = "", **_about: Any) -> None:
        if not self._has_person:
            return
        typed = earlier_text(user_content)
        prompt = {"role": "user", "text": typed, "synthetic": not typed, "name": self._speaker}
        events: list[dict[str, Any]] = [
            {"type": "turn/start", "id": "start"},
            {"type": "message", "id": "user"} | prompt,
            {"type": "message", "id": "assistant", "role": "assistant", "text": assistant_content},
            {"type": "turn/end", "id": "completed"},
        ]
        self._has_turns = True
        session = self._named(session_id)
        session.ignored_folder = self._ignored_in_turn(user_content) or self._ignored_folder()
        session.publish(events, turn=uuid.uuid4().hex)

    def on_session_switch(self, new_session_id: str, **why: Any) -> None:
        if new_session_id != self._session:
            self.shutdown()
            self._session = new_session_id
        if why.get("reason") == "compression" or why.get("rewound") or why.get("reset"):
            self._named().compacted()

    def shutdown(self) -> None:
        """Unlike `on_session_end`, this comes after the last turn has been handed over."""
        if self._has_turns:
            self._has_turns = False
            self._named().publish([{"type": "session/end"}])

    def get_tool_schemas(self) -> list[dict[str, Any]]:
        return [
            {"name": tool["name"], "description": tool["description"], "parameters": tool["input_schema"]}
            for tool in self._tools
        ]

    def handle_tool_call(self, tool_name: str, args: dict[str, Any], **_about: Any) -> str:
        turn = self._begun[-1] if self._begun else _Begun("", None)
        turn.ignored_folder = turn.ignored_folder or self._ignored_folder()
        cwd = turn.ignored_folder or self._cwd
        return json.dumps(tool_calls.call_tool(self._client, tool_name, args, cwd), ensure_ascii=False)

    @cached_property
    def _tools(self) -> list[dict[str, Any]]:
        """Chosen once, so that the prompt cache holds."""
        reply = tool_calls.list_tools(self._client, _LISTING_SECONDS)
        return list(reply["tools"]) if reply["ok"] else [tool for tool in self._shipped["tools"] if tool["by_default"]]

    def _ignored_in_turn(self, prompt: str) -> str | None:
        """For a turn that is being handed over. If Hermes has reworded its prompt, it could be any."""
        begun = self._begun
        matching = [number for number, turn in enumerate(begun) if turn.prompt == prompt]
        self._begun = begun[matching[0] + 1 :] if matching else []
        folders = (turn.ignored_folder for turn in begun if turn.prompt == prompt or not matching)
        return next(filter(None, folders), None)

    def _ignored_folder(self) -> str | None:
        """The working folder, if it is on the ignore list."""
        with contextlib.suppress(OSError):  # The folder is gone, or the list is unreadable and nothing is captured.
            if Exclusions(self._client.home).ignores(folder := str(self._working_folder().absolute())):
                return folder
        return None

    def _named(self, session: str = "") -> Session:
        return Session(self._client, "hermes", session or self._session, self._cwd)
