"""Lines of a Codex rollout, each as its type and payload."""

import json
from datetime import timedelta

from tests.support.history import LONG_AGO, encoded, stable_uuid

SESSION = stable_uuid("session")
COMPLETE = ("event_msg", {"type": "task_complete"})
ABORT = ("event_msg", {"type": "turn_aborted", "reason": "interrupted"})
CALL = ("response_item", {"type": "function_call", "name": "exec_command"})


def header(session=SESSION, cwd="/atlas", **fields):
    return "session_meta", {"id": session, "cwd": cwd} | fields


def start(name, **fields):
    return "event_msg", {"type": "task_started", "turn_id": stable_uuid(name)} | fields


def message(role, *texts, origins=None):
    marks = {"internal_chat_message_metadata_passthrough": {"content_item_kinds": origins}}
    content = [{"type": "input_text", "text": text} for text in texts]
    return "response_item", {"type": "message", "role": role, "content": content} | marks


def turn(prompt, *middle):
    """Its id is made from its prompt."""
    return [start(prompt), message("user", prompt), *middle, message("assistant", f"Did {prompt}"), COMPLETE]


def rollback(count):
    return "event_msg", {"type": "thread_rolled_back", "num_turns": count}


def dialogue(question, *parts, **fields):
    arguments = json.dumps({"questions": [{"id": "q", "question": question} | fields]})
    output = json.dumps({"answers": {"q": {"answers": parts}}})
    return [
        (
            "response_item",
            {"type": "function_call", "name": "request_user_input", "call_id": "c", "arguments": arguments},
        ),
        ("response_item", {"type": "function_call_output", "call_id": "c", "output": output}),
    ]


def executed(command, code=0, cwd="/atlas", turn=None, **fields):
    """In a paginated rollout."""
    item = {"type": "CommandExecution", "command": ["/bin/bash", "-lc", command], "cwd": f"file://{cwd}"}
    item |= {"source": "unified_exec_startup", "status": "failed" if code else "completed", "exit_code": code}
    return "event_msg", {"type": "item_completed", "turn_id": turn and stable_uuid(turn), "item": item | fields}


def patched(changes, status="completed"):
    """In a paginated rollout."""
    item = {"type": "FileChange", "changes": changes, "status": status}
    return "event_msg", {"type": "item_completed", "item": item}


def called(name, arguments, output):
    """A call and its output. A text is the input of a tool that takes no JSON."""
    kind = "custom_tool_call" if isinstance(arguments, str) else "function_call"
    given = {"input": arguments} if isinstance(arguments, str) else {"arguments": json.dumps(arguments)}
    call = {"call_id": stable_uuid(name, arguments, output)}
    return [
        ("response_item", {"type": kind, "name": name} | call | given),
        ("response_item", {"type": f"{kind}_output", "output": output} | call),
    ]


def append(file, lines, ordinal=0, time=LONG_AGO):
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("ab") as stream:
        for number, (kind, payload) in enumerate(lines):
            place = {"timestamp": (time + timedelta(microseconds=number)).isoformat(), "ordinal": ordinal + number}
            stream.write(encoded(place | {"type": kind, "payload": payload}))
    return file
