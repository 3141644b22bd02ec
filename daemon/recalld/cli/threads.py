"""Print a session's threads. Labels have a column of their own, in which no line of stored text starts."""

from collections.abc import Sequence
from datetime import datetime

from recalld.cli import output
from recalld.cli.options import JsonReply
from recalld.client.limits import shorten

_PROMPT_CHARS = 600
_OUTCOMES = {"completed": "", None: "under way", "unended": "never ended"}


def show_threads(threads: Sequence[JsonReply], branch: str | None, *, full: bool) -> None:
    """A turn's branch is named where it is not `branch`."""
    for number, thread in enumerate(threads, 1):
        output.say(f"\nThread {number} of {len(threads)}", "bold")
        for place, turn in enumerate(thread["turns"]):
            if place:
                output.say("")
            output.say(_about(turn, branch), "dim")
            (_show_messages if full else _show_gist)(turn)
            _show_work(turn)


def _about(turn: JsonReply, usual_branch: str | None) -> str:
    parts = (
        f"{datetime.fromisoformat(turn['time']):%Y-%m-%d %H:%M}",
        None if turn["branch"] in (None, usual_branch) else f"branch {turn['branch']}",
        _OUTCOMES.get(turn["outcome"], turn["outcome"]),
    )
    return output.one_line(", ".join(filter(None, parts)))


def _show_gist(turn: JsonReply) -> None:
    if turn["prompt"]:
        output.labelled("user", turn["prompt"], "cyan")
    elif asked := next((message for message in turn["messages"] if message["role"] == "user"), None):
        output.labelled(_label(asked), shorten(asked["text"], _PROMPT_CHARS), "cyan")  # Pasted, or a subagent's task.
    if turn["answer"]:
        output.labelled("agent", turn["answer"])


def _show_messages(turn: JsonReply) -> None:
    for message in turn["messages"]:
        output.labelled(_label(message), message["text"], "cyan" if message["role"] == "user" else "")
        if message["id"]:
            output.labelled("id", message["id"], "dim", wrap=False)


def _label(message: JsonReply) -> str:
    return output.author_of(message).removesuffix(" author")


def _show_work(turn: JsonReply) -> None:
    for path in turn["files"]:
        output.labelled("edited", path, "yellow", wrap=False)
    for run in turn["commands"]:
        label, style = ("worked", "green") if run["ok"] else ("failed", "red")
        output.labelled(label, run["command"], style, wrap=False)
