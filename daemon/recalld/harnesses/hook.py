"""`recalld-hook HARNESS [--home FOLDER] [--event NAME]`: one hook call of a harness.

It runs before every prompt, so it imports little. Whatever happens it exits with 0 by its deadline: another
status could block the prompt.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import time

from recalld.client import Client, kept_out
from recalld.client.exclusions import Exclusions
from recalld.client.visits import Visits, folders_in
from recalld.harnesses import adapters
from recalld.harnesses.harness import HookedHarness
from recalld.harnesses.hook_session import Session, prompt_seconds
from recalld.harnesses.live.transcript import Transcript

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from recalld.harnesses.live.events import Heard

_OPTIONS = {"--home", "--event"}
_SECONDS = 2.0
# What is kept back from a deadline: for Python's own start, and before that for printing what is ready.
_START_SECONDS = 0.25
_FINISH_SECONDS = 0.1
_ENDS = ("Stop", "StopFailure", "Interrupt", "SessionEnd")


def main() -> NoReturn:
    started = time.monotonic()
    signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
    _exit_by(started + _SECONDS)
    try:
        if output := _run(sys.argv[1:], started):
            print(json.dumps(output), flush=True)
    except Exception as error:
        _complain(error)
    finally:
        os._exit(0)


def _exit_by(deadline: float) -> None:
    signal.setitimer(signal.ITIMER_REAL, max(deadline - _START_SECONDS - time.monotonic(), 0.001))


def _complain(error: Exception) -> None:
    print(f"recalld-hook: {error}", file=sys.stderr, flush=True)


def _run(arguments: list[str], started: float) -> dict[str, Any]:
    harness, options = _parsed(arguments)
    client = Client(options.get("--home"))
    payload = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace"))
    call = harness.call(payload, options.get("--event")) if isinstance(payload, dict) else {}
    if not (call.get("session_id") and call.get("hook_event_name")):
        raise ValueError("The input is not a hook's JSON: it needs `session_id` and `hook_event_name`.")
    session = _session_of(client, harness, call)
    if kept_out.applies(client.home, harness.name, session.name, session.parent):
        return {}
    transcript = Transcript(client.home, harness.name, session.name)
    heard = harness.heard(call | {"cwd": session.cwd}, transcript)
    deadline = started + (prompt_seconds(client.home) if heard.prompt else _SECONDS)
    _exit_by(deadline)
    try:
        session.ignored_folder = _ignored_folder(client.home, harness, call)
        session.publish(heard.events, turn=_turn_of(call))
        transcript.save()
        if heard.has_lost_context or any(event.get("undone") for event in heard.events):
            session.compacted()  # What undone turns were given went with them.
    except Exception as error:  # The prompt can still have its context.
        _complain(error)
    return _output(harness, session, call, heard, deadline)


def _parsed(arguments: list[str]) -> tuple[HookedHarness, dict[str, str]]:
    options = dict(zip(arguments[1::2], arguments[2::2], strict=False))
    if len(arguments) % 2 and options.keys() <= _OPTIONS and arguments[0].replace("-", "").isalnum():
        try:
            if isinstance(harness := adapters.named(arguments[0]), HookedHarness):
                return harness, options
        except ModuleNotFoundError:
            pass
    names = ",".join(one.name for one in adapters.all_harnesses() if isinstance(one, HookedHarness))
    raise ValueError(f"Usage: recalld-hook {{{names}}} [--home FOLDER] [--event NAME], with JSON on standard input.")


def _session_of(client: Client, harness: HookedHarness, call: dict[str, Any]) -> Session:
    cwd = call.get("cwd")
    # The agent's `cd` should not move a conversation to another project.
    launched_in = harness.launched_in()
    if cwd and launched_in and cwd.startswith(os.path.join(launched_in, "")):
        cwd = launched_in
    if subagent := call.get("agent_id"):
        return Session(client, harness.name, subagent, cwd, parent=call["session_id"])
    return Session(client, harness.name, call["session_id"], cwd)


def _turn_of(call: dict[str, Any]) -> str | None:
    return call.get("turn_id") or call.get("prompt_id")


def _ignored_folder(home: str, harness: HookedHarness, call: dict[str, Any]) -> str | None:
    """One that the session was launched in, or that this turn has been in. A subagent shares its parent's turn."""
    if not (exclusions := Exclusions(home)).lines:
        return None
    event, is_subagent = call["hook_event_name"], bool(call.get("agent_id"))
    folders = [folder for folder in (harness.launched_in(), call.get("cwd")) if folder]
    visits = Visits.of_session(home, harness.name, call["session_id"])
    if is_subagent:
        visits.folders += folders_in(call.get("agent_transcript_path"))[0]
    elif event == "UserPromptSubmit":
        visits.begin(_turn_of(call), call.get("transcript_path"))
    elif event in _ENDS:
        visits.is_open = False
    visits.launched_in = harness.launched_in() or visits.launched_in or call.get("cwd")
    visits.folders += folders
    ignored = visits.ignored(exclusions)
    try:
        visits.save()
    except OSError as error:  # This call's own verdict still holds.
        _complain(error)
    return ignored


def _output(
    harness: HookedHarness, session: Session, call: dict[str, Any], heard: Heard, deadline: float
) -> dict[str, Any]:
    if call["hook_event_name"] == "SessionStart" and call.get("source") == "compact":
        session.compacted()  # The turn may go on for long, and should have its notes and its thread back now.
    elif not (heard.prompt or heard.starts_subagent):
        return {}
    seconds = deadline - _START_SECONDS - _FINISH_SECONDS - time.monotonic()
    return harness.output(call, *session.context(heard.prompt, seconds, harness.block_bytes))
