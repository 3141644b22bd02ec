"""`recalld-hook HARNESS [--home FOLDER]`: one hook call of Claude Code or Codex.

It runs before every prompt, so it imports little. Whatever happens it exits with 0 by its deadline: another
status could block the prompt.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import time

from recalld.client import Client
from recalld.client.exclusions import Exclusions
from recalld.client.visits import Visits, folders_in
from recalld.harnesses.hook_session import Session, prompt_seconds
from recalld.harnesses.live.transcript import Transcript

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from recalld.harnesses.live.events import Heard

HARNESSES = ("claude-code", "codex")
_USAGE = f"Usage: recalld-hook {{{','.join(HARNESSES)}}} [--home FOLDER], with a hook's JSON on standard input."
_SECONDS = 2.0
# What is kept back from a deadline: for Python's own start, and before that for printing what is ready.
_START_SECONDS = 0.25
_FINISH_SECONDS = 0.1
# Claude Code takes 10,000 characters whole, and Codex 2,500 tokens of four bytes.
_BLOCK_BYTES = 9_800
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
    match arguments:
        case [harness] if harness in HARNESSES:
            client = Client()
        case [harness, "--home", home] if harness in HARNESSES:
            client = Client(home)
        case _:
            raise ValueError(_USAGE)
    call = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace"))
    if not (isinstance(call, dict) and call.get("session_id") and call.get("hook_event_name")):
        raise ValueError("The input is not a hook's JSON: it needs `session_id` and `hook_event_name`.")
    session = _session_of(client, harness, call)
    transcript = Transcript(client.home, harness, session.name)
    heard = _heard(harness, call | {"cwd": session.cwd}, transcript)
    deadline = started + (prompt_seconds(client.home) if heard.prompt else _SECONDS)
    _exit_by(deadline)
    try:
        session.ignored_folder = _ignored_folder(client.home, harness, call)
        session.publish(heard.events, turn=_turn_of(call))
        transcript.save()
        if any(event.get("undone") for event in heard.events):
            session.compacted()  # What those turns were given went with them.
    except Exception as error:  # The prompt can still have its context.
        _complain(error)
    return _output(session, call, heard, deadline)


def _heard(harness: str, call: dict[str, Any], transcript: Transcript) -> Heard:
    if harness == "codex":
        from recalld.harnesses.live import codex

        return codex.heard(call, transcript)
    from recalld.harnesses.live import claude_code

    return claude_code.heard(call, transcript)


def _session_of(client: Client, harness: str, call: dict[str, Any]) -> Session:
    cwd = call.get("cwd")
    # Claude Code's `cwd` follows the agent's `cd`, which should not move a conversation to another project.
    launched_in = _launched_in(harness)
    if cwd and launched_in and cwd.startswith(os.path.join(launched_in, "")):
        cwd = launched_in
    if subagent := call.get("agent_id"):
        return Session(client, harness, subagent, cwd, parent=call["session_id"])
    return Session(client, harness, call["session_id"], cwd)


def _launched_in(harness: str) -> str | None:
    return os.environ.get("CLAUDE_PROJECT_DIR") if harness == "claude-code" else None


def _turn_of(call: dict[str, Any]) -> str | None:
    return call.get("turn_id") or call.get("prompt_id")


def _ignored_folder(home: str, harness: str, call: dict[str, Any]) -> str | None:
    """One that the session was launched in, or that this turn has been in. A subagent shares its parent's turn."""
    if not (exclusions := Exclusions(home)).lines:
        return None
    event, is_subagent = call["hook_event_name"], bool(call.get("agent_id"))
    folders = [folder for folder in (_launched_in(harness), call.get("cwd")) if folder]
    visits = Visits.of_session(home, harness, call["session_id"])
    if is_subagent:
        visits.folders += folders_in(call.get("agent_transcript_path"))[0]
    elif event == "UserPromptSubmit":
        visits.begin(_turn_of(call), call.get("transcript_path"))
    elif event in _ENDS:
        visits.is_open = False
    visits.launched_in = _launched_in(harness) or visits.launched_in or call.get("cwd")
    visits.folders += folders
    ignored = visits.ignored(exclusions)
    try:
        visits.save()
    except OSError as error:  # This call's own verdict still holds.
        _complain(error)
    return ignored


def _output(session: Session, call: dict[str, Any], heard: Heard, deadline: float) -> dict[str, Any]:
    event = call["hook_event_name"]
    if event == "SessionStart" and call.get("source") == "compact":
        session.compacted()  # The turn may go on for long, and should have its notes and its thread back now.
    elif not (heard.prompt or heard.starts_subagent):
        return {}
    seconds = deadline - _START_SECONDS - _FINISH_SECONDS - time.monotonic()
    block, notice = session.context(heard.prompt, seconds, _BLOCK_BYTES)
    output = {"hookSpecificOutput": {"hookEventName": event, "additionalContext": block}} if block else {}
    return output | {"systemMessage": notice} if notice else output
