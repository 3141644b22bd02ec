"""Search memory, and add to it."""

from collections.abc import Sequence
from typing import Annotated, Literal

import typer

from recalld.cli import output
from recalld.cli.groups import app
from recalld.cli.options import InProject, InTier, JsonReply, ScopeChoice, call, standard_input
from recalld.cli.reasons import reasons_of, verdict_of
from recalld.errors import Invalid

_SCOPE_HELP = "`project` reads this project and the global tier; `project_only` and `global` read one of them."
_BUDGET_HELP = "`low` searches by keywords, `mid` by meaning too, and `high` also reranks."
_QUERY_HELP = "What to look for. Without it, --file, --since and --until list the latest turns."
_ID_HELP = "In place of a query: read the conversation around this memory, or this note."
_LIMIT_HELP = "The most items to show: by default 10, or with --id as many as fit."
_RERANKER_DOWNLOAD_SECONDS = 1800
_OUTCOMES = {
    "injected": "As a new session's prompt, this would be given:",
    "carried_on": "As a new session's prompt, this asks to carry on, and would be given the last threads:",
    "nothing_relevant": "As a prompt, this would be given no match: each that was found is held back.",
    "nothing_found": "As a prompt, this would be given no match: nothing was found in time.",
    "trivial_prompt": "As a prompt, this would be given no match: it is an acknowledgement or a command.",
    "auto_recall_off": "As a prompt, this would be given nothing: `auto_recall` is off here.",
}


@app.command()
def recall(
    options: InProject,
    query: Annotated[list[str] | None, typer.Argument(help=_QUERY_HELP, show_default=False)] = None,
    *,
    file: Annotated[str | None, typer.Option(help="Only turns that edited this file, or one in this folder.")] = None,
    since: Annotated[str | None, typer.Option(help="Only from this date or time on, such as 2026-03-01.")] = None,
    until: Annotated[str | None, typer.Option(help="Only up to this date or time, inclusive.")] = None,
    id_: Annotated[str | None, typer.Option("--id", help=_ID_HELP)] = None,
    scope: Annotated[ScopeChoice, typer.Option(help=_SCOPE_HELP)] = "project",
    budget: Annotated[Literal["low", "mid", "high"], typer.Option(help=_BUDGET_HELP)] = "mid",
    limit: Annotated[int | None, typer.Option(help=_LIMIT_HELP)] = None,
    types: Annotated[list[str] | None, typer.Option("--type", help="world, experience or observation.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show the reasons, and the block.")] = False,
) -> None:
    """Search memories and notes, best first, or read the conversation around one."""
    if not (query or id_ or file or since or until):
        raise Invalid("Say what to look for, or give --file, --since, --until or --id.")
    if explain and not query:
        raise Invalid("--explain needs a query, which it tries as a prompt.")
    text = " ".join(query or ())
    chosen = {"id": id_, "file": file, "since": since, "until": until, "limit": limit, "types": types}
    request = {"query": text, "scope": scope, "budget": budget, "explain": explain}
    request |= {name: value for name, value in chosen.items() if value is not None}
    reply = call("recall", request | options.where, _RERANKER_DOWNLOAD_SECONDS if budget == "high" else 60)
    if explain:
        reply["block"] = call("explain", {"prompt": text} | options.where)
    output.exit_if_json(options.as_json, reply)
    if explain:
        _show_explained(reply["memories"], reply["explained"], reply["block"])
    else:
        for memory in reply["memories"]:
            _show(memory)
            output.say("")
    if not reply["memories"]:
        output.say("Nothing found.")
        return
    if reply.get("more_before"):
        output.say(f"The conversation began earlier: --id {reply['memories'][0]['id']} reads further back.")
    if reply.get("more_after"):
        output.say(f"The conversation goes on: --id {reply['memories'][-1]['id']} reads on.")


def _show(memory: JsonReply) -> None:
    earlier = "  earlier" if memory.get("earlier") else ""
    kind, whose = memory["type"], output.author_of(memory)
    if note := memory.get("note"):
        kind, whose = f"note `{note['key']}`", note["whose"]
    output.say(f"{memory['time'][:10]}  {kind}  {whose}  {memory['tier']}  {memory['id']}{earlier}", "dim")
    output.say(memory["text"])
    for path in memory.get("files", ()):
        output.labelled("edited", path, "yellow", wrap=False)
    if memory.get("files_changed"):
        output.labelled("", "(changed since)" if len(memory["files"]) == 1 else "(at least one has changed since)")
    for command in memory.get("commands", ()):
        output.labelled("worked", command, "green", wrap=False)


def _show_explained(memories: Sequence[JsonReply], found: Sequence[JsonReply], block: JsonReply) -> None:
    candidates = {candidate["memory"]["id"]: candidate for candidate in block["candidates"]}
    for memory, item in zip(memories, found, strict=True):
        _show(memory)
        if "note" in memory:
            output.say(f"  relevance {item['relevance']:.2f}: a note, which a block gives among what stands\n", "cyan")
            continue
        parts = ", ".join(f"{name} {part:+.2f}" for name, part in item["signals"].items() if abs(part) >= 0.005)
        output.say(f"  score {item['memory']['score']:.2f}: {parts}", "cyan")
        _show_verdict(candidates.pop(memory["id"], item), earlier=item["earlier"])
    if given := [candidate for candidate in candidates.values() if candidate["verdict"] == "injected"]:
        output.say("Not among these results, but in the block:", "bold")
    for candidate in given:
        _show(candidate["memory"] | {"earlier": candidate["earlier"]})
        _show_verdict(candidate, earlier=candidate["earlier"])
    output.say(_OUTCOMES[block["outcome"]], "bold")
    if block["text"]:
        output.say(block["text"])


def _show_verdict(judged: JsonReply, *, earlier: bool) -> None:
    replaced = "; a later memory appears to replace it" if earlier else ""
    output.say(f"  relevance {judged['relevance']:.2f}: {verdict_of(judged)}{replaced}", "cyan")
    output.lines((f"  {line}" for line in reasons_of(judged)), "cyan")
    output.say("")


@app.command()
def retain(
    options: InTier,
    content: Annotated[list[str], typer.Argument(help="The fact, or - to read it from standard input.")],
) -> None:
    """Keep a fact."""
    text = standard_input() if content == ["-"] else " ".join(content)
    reply = options.ask("retain", content=text, author="person")
    output.say(" ".join(["Kept.", *(memory["id"] for memory in reply["memories"])]))
