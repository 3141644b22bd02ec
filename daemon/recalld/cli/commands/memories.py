"""Search memory, and add to it."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Annotated, Any

import typer

from recalld.cli import output
from recalld.cli.options import Cwd, JsonFlag, ProjectLabel, ScopeChoice, TierChoice, call, standard_input, where

app = typer.Typer()
_RERANKER_DOWNLOAD_SECONDS = 1800
_OUTCOMES = {
    "injected": "As a new session's prompt, this would be given:",
    "nothing_relevant": "As a prompt, this would be given no match: none reaches a relevance of 0.5.",
    "nothing_found": "As a prompt, this would be given no match: nothing was found in time.",
    "trivial_prompt": "As a prompt, this would be given no match: it is an acknowledgement or a command.",
    "auto_recall_off": "As a prompt, this would be given nothing: `auto_recall` is off here.",
}


class BudgetChoice(StrEnum):
    LOW = "low"
    MID = "mid"
    HIGH = "high"


@app.command()
def recall(
    query: list[str],
    scope: ScopeChoice = ScopeChoice.PROJECT,
    budget: BudgetChoice = BudgetChoice.MID,
    limit: int = 10,
    types: Annotated[list[str] | None, typer.Option("--type", help="world, experience or observation.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show the scores' parts, and the block.")] = False,
    project: ProjectLabel = None,
    cwd: Cwd = None,
    as_json: JsonFlag = False,
) -> None:
    """Search memory, best first."""
    text, place = " ".join(query), where(project, cwd)
    request = {"query": text, "scope": scope, "budget": budget, "limit": limit, "types": types, "explain": explain}
    reply = call("recall", request | place, _RERANKER_DOWNLOAD_SECONDS if budget == BudgetChoice.HIGH else 60)
    if explain:
        reply["block"] = call("explain", {"prompt": text} | place)
    if as_json:
        output.as_json(reply)
    elif explain:
        _show_explained(reply["explained"], reply["block"])
    else:
        for memory in reply["memories"]:
            _show(memory)
            output.say("")
    if not (as_json or reply["memories"]):
        output.say("Nothing found.")


def _show(memory: Mapping[str, Any]) -> None:
    earlier = "  earlier" if memory.get("earlier") else ""
    output.say(f"{memory['time'][:10]}  {memory['type']}  {memory['tier']}  {memory['id']}{earlier}", "dim")
    output.say(memory["text"])


def _show_explained(found: Sequence[Mapping[str, Any]], block: Mapping[str, Any]) -> None:
    candidates = {candidate["memory"]["id"]: candidate for candidate in block["candidates"]}
    for item in found:
        _show(item["memory"])
        parts = ", ".join(f"{name} {part:+.2f}" for name, part in item["signals"].items() if abs(part) >= 0.005)
        output.say(f"  score {item['memory']['score']:.2f}: {parts}", "cyan")
        judged = candidates.get(item["memory"]["id"], item)
        verdict = (judged["verdict"] or "not considered for the block").replace("_", " ")
        earlier = "; a later memory appears to replace it" if item["earlier"] else ""
        output.say(f"  relevance {judged['relevance']:.2f}: {verdict}{earlier}\n", "cyan")
    output.say(_OUTCOMES[block["outcome"]], "bold")
    if block["text"]:
        output.say(block["text"])


@app.command()
def retain(
    content: Annotated[list[str], typer.Argument(help="The fact, or - to read it from standard input.")],
    tier: TierChoice = TierChoice.PROJECT,
    project: ProjectLabel = None,
    cwd: Cwd = None,
    as_json: JsonFlag = False,
) -> None:
    """Keep a fact."""
    text = standard_input() if content == ["-"] else " ".join(content)
    reply = call("retain", {"content": text, "tier": tier} | where(project, cwd))
    if as_json:
        output.as_json(reply)
    else:
        output.say(" ".join(["Kept.", *(memory["id"] for memory in reply["memories"])]))
