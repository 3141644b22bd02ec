"""The memory provider for Hermes Agent. It runs in Hermes's Python, so it uses the standard library alone."""

import contextlib
import json
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from recalld.client import Client, kept_out, tool_calls
from recalld.client.exclusions import Exclusions
from recalld.harnesses.adapters.hermes.state import HermesState
from recalld.harnesses.adapters.hermes.tools import FinishedCall, finished_calls, joined, tool_use_of
from recalld.harnesses.adapters.hermes.words import (
    SKILL,
    HermesTurn,
    beside_result,
    prompted,
    row_of,
    turns_in,
    without_failed_edits,
)
from recalld.harnesses.hook_session import Session, prompt_seconds
from recalld.harnesses.live import events
from recalld.harnesses.words.said import Said, query_of

_TOOLS_FILE = Path(__file__).parent / "dsh" / "tools.json"
_PREFETCH_SECONDS = 7.5  # Hermes gives up after 8.
_LISTING_SECONDS = 0.5
_MOST_BEGUN = 100


@dataclass(eq=False)
class _Begun:
    prompt: str
    """Empty if it has pictures."""
    session: str
    cwd: str | None
    ignored_folder: str | None
    after: int | None = None
    until: int | None = None
    """The turn's rows in Hermes's database are those after the one, up to the other."""
    time: float = field(default_factory=time.time)
    calls: list[FinishedCall] = field(default_factory=list)
    """Its edits and commands, as far as they have been read."""

    def add_calls(self, *forms: HermesTurn | None) -> None:
        """Each form of the turn can lack some: compaction prunes Hermes's messages and moves its rows."""
        for turn in filter(None, forms):
            self.calls = joined(self.calls, finished_calls(turn.rows))

    def may_be(self, handed_over: str) -> bool:
        """Of a skill's expansion, Hermes hands over the arguments alone."""
        return self.prompt == handed_over or (self.prompt.startswith(SKILL) and handed_over in self.prompt)


class _KeptOutSession(Session):
    """A session that is given nothing, and of which nothing is kept."""

    def publish(self, events: list[dict[str, Any]], turn: str | None = None) -> None:
        pass

    def compacted(self) -> None:
        pass

    def context(self, *_question: Any, **_options: Any) -> tuple[str, str | None]:
        return "", None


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
        self._lock = threading.Lock()
        self._state = HermesState(None)
        self._last_turns: list[HermesTurn] = []
        self._last_answered: tuple[list[str], str] = [], ""
        """The conversation's prompts when a turn was last handed over, and that turn's key."""
        self._withdrawn: set[int] = set()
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
        self._state = HermesState(about.get("hermes_home"))
        self._speaker = about.get("user_name")
        self._warn = about.get("warning_callback")
        self._has_person = about.get("agent_context", "primary") == "primary" and about.get("platform") != "cron"
        if not self._is_kept_out(session_id):
            self._client.wake()

    def system_prompt_block(self) -> str:
        return "" if self._is_kept_out(self._session) else str(self._shipped["instructions"])

    def on_turn_start(self, turn_number: int, message: str, **_about: Any) -> None:
        """The folder is read here, since later calls come on threads that may not see the session's own."""
        self._cwd = str(self._working_folder().absolute())
        begun = _Begun(message, self._session, self._cwd, self._ignored_folder(), self._state.last_row())
        with self._lock:
            for previous in self._begun[-1:]:
                previous.until = begun.after
                previous.ignored_folder = previous.ignored_folder or begun.ignored_folder
            self._begun = [*self._begun[-_MOST_BEGUN:], begun]

    def prefetch(self, query: str, *, session_id: str = "") -> str:
        """The model is never asked to save a rule.

        Hermes does not tell a provider whether its tools are on. And a prompt is published only when its turn has
        ended, so a save in mid-turn could not be found to quote it.
        """
        seconds = min(prompt_seconds(self._client.home), _PREFETCH_SECONDS)
        block, notice = self._named(session_id).context(query_of(prompted(query)), seconds, tools=False)
        if notice and self._warn:
            self._warn(notice)
        return block

    def sync_turn(
        self, user_content: str, assistant_content: str, *, session_id: str = "", messages: Any = None, **_about: Any
    ) -> None:
        """Hermes hands over no turn that lacks an answer or is a bare skill, so those before this one go with it."""
        if not self._has_person:
            return
        turns, answer = _turns_of(messages), without_failed_edits(assistant_content)
        *passed_over, begun = self._begun_up_to(user_content, answer)
        for earlier in passed_over:
            self._publish_stored(earlier, turns[:-1])
        stored = self._stored(begun)
        key = str(stored.prompt.number) if stored else uuid.uuid4().hex
        begun.session = session_id or self._session
        prompts = [*(turn.prompt.text for turn in turns), user_content]
        if turns and prompts == self._last_answered[0]:  # Only /retry puts a turn in the place of the last one.
            self._named(begun.session).publish([events.undone(self._last_answered[1])])
        self._last_answered = prompts, key
        later = _beside_results(turns[-1] if turns else stored, stored)
        later.append((Said("assistant", answer), time.time()))
        begun.add_calls(stored, *turns[-1:])
        self._publish(begun, key, prompted(begun.prompt or user_content), later, "completed")
        self._withdraw_undone()  # A gateway's /undo tells no provider.

    def on_pre_compress(self, messages: list[dict[str, Any]]) -> str:
        """Hermes would add the reply to its summary."""
        for begun, turn in zip(self._begun[-1:], _turns_of(messages)[-1:], strict=False):
            if turn.prompt.text.strip() == begun.prompt.strip():
                begun.add_calls(turn)
        return ""

    def on_session_switch(self, new_session_id: str, **why: Any) -> None:
        is_new = new_session_id != self._session
        if is_new:
            self._end_session()
            previous, self._session, self._last_answered = self._session, new_session_id, ([], "")
            # This records it at once, since Hermes may store a conversation under the new id and then leave.
            self._is_kept_out(new_session_id, previous if why.get("reason") in ("compression", "branch") else None)
        if why.get("rewound"):
            self._last_answered = [], ""
            self._withdraw_undone()
        if why.get("reason") == "compression" or why.get("rewound") or (why.get("reset") and not is_new):
            self._named().compacted()

    def on_session_end(self, messages: list[dict[str, Any]]) -> None:
        """The last call that Hermes's TUI makes. Compaction makes it too, in mid-turn, so the turns stay begun."""
        self._last_turns = _turns_of(messages)
        for begun in self._begun if self._has_person else ():
            stored = self._stored(begun)
            if stored and stored.is_closed and (not stored.answer() or begun.prompt.startswith(SKILL)):
                begun.ignored_folder = begun.ignored_folder or self._ignored_folder()
                self._publish_stored(begun, self._last_turns)

    def shutdown(self) -> None:
        """Unlike `on_session_end`, this comes after the last turn has been handed over."""
        with self._lock:
            passed_over, self._begun = self._begun, []
        for begun in passed_over if self._has_person else ():
            begun.ignored_folder = begun.ignored_folder or self._ignored_folder()
            self._publish_stored(begun, self._last_turns)
        self._withdraw_undone()
        self._end_session()

    def get_tool_schemas(self) -> list[dict[str, Any]]:
        """Hermes asks once before `initialize`, to route calls, and again afterwards for the model."""
        if self._is_kept_out(self._session):
            return []
        return [
            {"name": tool["name"], "description": tool["description"], "parameters": tool["input_schema"]}
            for tool in self._tools
        ]

    def handle_tool_call(self, tool_name: str, args: dict[str, Any], **_about: Any) -> str:
        if self._is_kept_out(self._session):  # It was resumed by an agent that already had the tools.
            return json.dumps(tool_calls.KEPT_OUT)
        turn = self._begun[-1] if self._begun else _Begun("", self._session, self._cwd, None)
        turn.ignored_folder = turn.ignored_folder or self._ignored_folder()
        cwd = turn.ignored_folder or self._cwd
        return json.dumps(tool_calls.call_tool(self._client, tool_name, args, cwd), ensure_ascii=False)

    @cached_property
    def _tools(self) -> list[dict[str, Any]]:
        """Chosen once, so that the prompt cache holds."""
        reply = tool_calls.list_tools(self._client, _LISTING_SECONDS)
        return list(reply["tools"]) if reply["ok"] else [tool for tool in self._shipped["tools"] if tool["by_default"]]

    def _begun_up_to(self, prompt: str, answer: str) -> list[_Begun]:
        """Take off the turn that is being handed over, and those before it."""

        def likeness(begun: _Begun) -> int:
            stored = self._stored(begun)
            return 1 if not stored else 2 if stored.last_text == answer.strip() else 0

        waiting = self._begun
        matching = [one for one in waiting if one.may_be(prompt)] or [one for one in waiting if not one.prompt]
        # If Hermes has reworded the prompt, the turn could be any.
        folder = next((one.ignored_folder for one in matching or waiting if one.ignored_folder), None)
        found = max(matching, key=likeness, default=None)
        with self._lock:
            count = self._begun.index(found) + 1 if found in self._begun else len(waiting)
            taken, self._begun = self._begun[:count], self._begun[count:]
        begun = found or _Begun(prompt, self._session, self._cwd, None)
        begun.ignored_folder = folder or self._ignored_folder()
        return [*(taken[:-1] if found else []), begun]

    def _stored(self, begun: _Begun) -> HermesTurn | None:
        turn = self._state.first_turn(begun.session, begun.after, begun.until)
        return turn if turn and begun.prompt.strip() in ("", turn.prompt.text.strip()) else None

    def _publish_stored(self, begun: _Begun, turns: Sequence[HermesTurn]) -> None:
        """Hermes stores a tool's result before it adds what was sent with /steer, so `turns` may have more."""
        if (stored := self._stored(begun)) and not stored.prompt.undone:
            twins = (one for one in turns if one.calls == stored.calls and stored.prompt.text in one.prompt.text)
            later = _beside_results(next(twins, stored), stored)
            if answer := stored.answer():
                later.append((Said("assistant", answer.text), answer.time or begun.time))
            copies = [one for one in turns if stored.prompt.compacted and one.prompt.text == stored.prompt.text]
            begun.add_calls(stored, *copies[-1:])
            self._publish(begun, str(stored.prompt.number), prompted(stored.prompt.text), later, stored.outcome())

    def _publish(
        self, begun: _Begun, key: str, prompt: Sequence[Said], later: Sequence[tuple[Said, float]], outcome: str
    ) -> None:
        timed = [(event, begun.time) for event in events.prompted(prompt)]
        timed += [(events.message(said), when) for said, when in later]
        if work := self._work_of(begun):
            if outcome != "completed":  # There is no answer to carry it.
                timed.append((events.message(Said("assistant", "")), timed[-1][1]))
            timed[-1][0].update(work)
        occurrences: Counter[str] = Counter()  # One turn can hold the same answer twice.
        for event, when in timed:
            occurrences[name := event["id"]] += 1
            event["id"] = f"{name}.{occurrences[name]}"
            event["time"] = datetime.fromtimestamp(when).astimezone().isoformat()
            if event.get("role") == "user":
                event["name"] = self._speaker
        self._has_turns = True
        session = self._session_in(begun.session, begun.cwd)
        session.ignored_folder = begun.ignored_folder
        session.publish([*(event for event, _ in timed), events.end(outcome)], turn=key)

    def _work_of(self, begun: _Begun) -> dict[str, Any]:
        with contextlib.suppress(OSError):  # The ignore list is unreadable.
            return tool_use_of(begun.calls, begun.cwd, Exclusions(self._client.home)).fields()
        return {}

    def _withdraw_undone(self) -> None:
        if self._has_person and (undone := self._state.undone_prompts(self._session) - self._withdrawn):
            self._withdrawn |= undone
            self._named().publish([events.undone(str(number)) for number in sorted(undone)])

    def _end_session(self) -> None:
        if self._has_turns:
            self._has_turns = False
            self._named().publish([{"type": "session/end"}])

    def _ignored_folder(self) -> str | None:
        """The working folder, if it is on the ignore list."""
        with contextlib.suppress(OSError):  # The folder is gone, or the list is unreadable and nothing is captured.
            if Exclusions(self._client.home).ignores(folder := str(self._working_folder().absolute())):
                return folder
        return None

    def _named(self, session: str = "") -> Session:
        return self._session_in(session or self._session, self._cwd)

    def _session_in(self, session: str, cwd: str | None) -> Session:
        kind = _KeptOutSession if self._is_kept_out(session) else Session
        return kind(self._client, "hermes", session, cwd)

    def _is_kept_out(self, session: str, parent: str | None = None) -> bool:
        """One that carries on a kept-out conversation is recorded too, since backfill knows it by its own id alone."""
        home = self._client.home
        earlier = filter(None, (parent, *self._state.ancestors(session)))
        held = next((one for one in earlier if kept_out.holds(home, "hermes", one)), None)
        return kept_out.applies(home, "hermes", session, held)


def _turns_of(messages: Any) -> list[HermesTurn]:
    rows = []
    for message in list(messages or ()):
        with contextlib.suppress(ValueError, AttributeError, RecursionError):  # An odd message must not cost the turn.
            rows.append(row_of(message))
    return turns_in(rows)


def _beside_results(turn: HermesTurn | None, stored: HermesTurn | None) -> list[tuple[Said, float]]:
    """Each with the time at which its result was stored. Compaction can have taken results out of `turn`."""
    results = {row.call: row for row in stored.rows if row.call} if stored else {}
    times = {call: row.time for call, row in results.items()}
    calls = set(turn.calls if turn else ())
    rows = [*(row for call, row in results.items() if call not in calls), *(turn.rows if turn else ())]
    return [(said, times.get(row.call or "") or time.time()) for row in rows for said in beside_result(row)]
