"""Search memory, and add to it."""

from collections.abc import Sequence
from typing import Annotated, Literal

import typer

from recalld.cli import output
from recalld.cli.groups import app
from recalld.cli.options import InProject, InTier, JsonReply, LimitOption, ScopeChoice, call, standard_input
from recalld.cli.reasons import reasons_of, verdict_of

_SCOPE_HELP = "`project` reads this project and the global tier; `project_only` and `global` read one of them."
_BUDGET_HELP = "`low` searches by keywords, `mid` by meaning too, and `high` also reranks."
_RERANKER_DOWNLOAD_SECONDS = 1800
_OUTCOMES = {
    "injected": "As a new session's prompt, this would be given:",
    "nothing_relevant": "As a prompt, this would be given no match: each that was found is held back.",
    "nothing_found": "As a prompt, this would be given no match: nothing was found in time.",
    "trivial_prompt": "As a prompt, this would be given no match: it is an acknowledgement or a command.",
    "auto_recall_off": "As a prompt, this would be given nothing: `auto_recall` is off here.",
}


@app.command()
def recall(
    options: InProject,
    query: list[str],
    scope: Annotated[ScopeChoice, typer.Option(help=_SCOPE_HELP)] = "project",
    budget: Annotated[Literal["low", "mid", "high"], typer.Option(help=_BUDGET_HELP)] = "mid",
    limit: LimitOption = 10,
    types: Annotated[list[str] | None, typer.Option("--type", help="world, experience or observation.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show the reasons, and the block.")] = False,
) -> None:
    """Search memories and notes, best first."""
    text = " ".join(query)
    request = {"query": text, "scope": scope, "budget": budget, "limit": limit, "types": types, "explain": explain}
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


def _show(memory: JsonReply) -> None:
    earlier = "  earlier" if memory.get("earlier") else ""
    kind, whose = memory["type"], output.author_of(memory)
    if note := memory.get("note"):
        kind, whose = f"note `{note['key']}`", note["whose"]
    output.say(f"{memory['time'][:10]}  {kind}  {whose}  {memory['tier']}  {memory['id']}{earlier}", "dim")
    output.say(memory["text"])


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
