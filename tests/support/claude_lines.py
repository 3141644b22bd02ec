"""Lines of a Claude Code transcript, in the shapes that its versions write."""

import itertools
from datetime import timedelta

from tests.support.history import LONG_AGO, blocks

DECLINED = "The user doesn't want to proceed with this tool use. "
REFUSED = f"{DECLINED}The tool use was rejected. To tell you how to proceed, the user said:\n"
STOPPED = {"type": "user", "message": {"content": blocks("[Request interrupted by user]")}}
REWIND_MARK = {"type": "last-prompt", "leafUuid": "00000000-0000-0000-0000-000000000000", "explicit": True}
_UNCHAINED = ("queue-operation", "last-prompt")
_numbers = itertools.count()


def user(content, **marks):
    return {"type": "user", "message": {"content": content}} | marks


def agent(text, **marks):
    message = {"id": f"m{next(_numbers)}", "content": blocks(text), "stop_reason": "end_turn"}
    return {"type": "assistant", "message": message} | marks


def tool(name="Bash", arguments=None, call="call", **marks):
    content = [{"type": "tool_use", "id": call, "name": name, "input": arguments or {}}]
    return {"type": "assistant", "message": {"id": f"m{next(_numbers)}", "content": content}} | marks


def result(output="ok", *beside, is_error=False, call="call", **marks):
    block = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": is_error}
    return user([block, *(block for text in beside for block in blocks(text))], **marks)


def bash(command, output="ok", **marks):
    """`marks` are those of the result."""
    return [tool("Bash", {"command": command}), result(output, **marks)]


def notification(call, status):
    lines = ["<task-id>b1</task-id>", f"<tool-use-id>{call}</tool-use-id>", f"<status>{status}</status>"]
    return "\n".join(["<task-notification>", *lines, "</task-notification>"])


def answers(chosen, **more):
    questions = [{"question": question} for question in chosen or ["Which store?"]]
    return result(toolUseResult={"questions": questions, "answers": chosen} | more)


def queue(operation, content=None, **marks):
    return {"type": "queue-operation", "operation": operation} | ({"content": content} if content else {}) | marks


def attached(prompt, **marks):
    attachment = {"type": "queued_command", "commandMode": "prompt", "prompt": prompt}
    return {"type": "attachment", "attachment": attachment | marks}


def reminder(prompt):
    text = f"The user sent the following message:\n{prompt}\n\nPlease address this message."
    return f"<system-reminder>\n{text}\n</system-reminder>"


def chained(lines, session="s", cwd="/shop", start=LONG_AGO):
    """Line N gets the id `lN`, and follows the line before it unless it has a `parentUuid`."""
    parent = None
    for number, line in enumerate(lines):
        common = {"sessionId": session, "timestamp": (start + timedelta(seconds=number)).isoformat()}
        if line["type"] not in _UNCHAINED:
            common |= {"uuid": f"l{number}", "parentUuid": parent, "cwd": cwd}
            parent = line.get("uuid", common["uuid"])
        yield common | line
