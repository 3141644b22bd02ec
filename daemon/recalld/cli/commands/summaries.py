"""Mental models, pages, initiatives and reflection."""

from typing import Annotated

import typer

from recalld.cli import output
from recalld.cli.groups import app
from recalld.cli.options import LONG_SECONDS, Confirm, InProject, InTier, JsonReply, ScopeChoice

models = app.group("mental-models", "Summaries of memory. Every session is given those that you add.")
pages = app.group("pages", "Pages that are generated from memory.")
initiative = app.group("initiative", "Work that spans sessions.")

SummaryId = Annotated[str, typer.Argument(metavar="ID")]
SourceQuery = Annotated[str | None, typer.Option(help="The question that the content answers.")]
MaxTokens = Annotated[int | None, typer.Option(help="The size of the content.")]


@app.command()
def reflect(options: InProject, query: list[str], scope: ScopeChoice = "project") -> None:
    """Answer a question from memory, with sources."""
    reply = options.ask("reflect", LONG_SECONDS, query=" ".join(query), scope=scope)
    output.say(reply["answer"])
    if reply["sources"]:
        output.say(f"Sources: {' '.join(source['id'] for source in reply['sources'])}", "dim")


@models.command("list", help="List the models. The built-in ones only list rules, which are given directly.")
@pages.command("list", help="Show the tree of pages.")
@initiative.command("list", help="List the initiatives.")
def list_all(options: InTier) -> None:
    _show(options.perform())


@models.command("content", help="Show a model's content.")
@models.command("refresh", help="Generate a model's content anew.")
@models.command("dry-run", help="Show a refresh without saving it.")
@models.command("clear", help="Empty a model until its next refresh.")
@models.command("delete", help="Delete a model for good.")
@pages.command("read", help="Show a page.")
@pages.command("delete", help="Delete a page for good.")
def act_on_one(options: InTier, summary: SummaryId, confirm: Confirm = False) -> None:
    _show(options.perform(id=summary, confirm=confirm))


@models.command("ensure", help="Add a model unless it exists, or without an id the built-in ones.")
@models.command("patch", help="Change a model's recipe.")
@pages.command("update", help="Change a page's recipe.")
def set_recipe(
    options: InTier,
    summary: Annotated[str | None, typer.Argument(metavar="ID")] = None,
    name: str | None = None,
    source_query: SourceQuery = None,
    max_tokens: MaxTokens = None,
) -> None:
    _show(options.perform(id=summary, name=name, source_query=source_query, max_tokens=max_tokens))


@pages.command()
def create(
    options: InTier,
    name: str,
    source_query: SourceQuery = None,
    folder: Annotated[str, typer.Option(help="Such as Guides/Deploys.")] = "",
    max_tokens: MaxTokens = None,
) -> None:
    """Create a page."""
    _show(options.perform(folder=folder, name=name, source_query=source_query, max_tokens=max_tokens))


@pages.command()
def search(options: InTier, query: list[str]) -> None:
    """Search the pages."""
    _show(options.perform(query=" ".join(query)))


@initiative.command()
def capture(
    options: InTier, name: str, content: Annotated[str | None, typer.Argument(help="What the work is for.")] = None
) -> None:
    """Make a page for a piece of work, and a fact that links to it."""
    _show(options.perform(name=name, content=content, author="person"))


def _show(reply: JsonReply) -> None:
    if "folders" in reply:
        _folder(reply, "")
        if not (reply["folders"] or reply["pages"]):
            output.say("There are no pages.")
    elif "content" in reply:
        output.say(f"{reply['name']}  {reply['id']}  {_freshness(reply)}", "bold")
        output.say(reply["content"] or "(empty)")
    elif listed := [name for name in ("models", "pages", "initiatives") if name in reply]:
        rows = [(s["id"], s["tier"], s["name"], _freshness(s), s["source_query"]) for s in reply[listed[0]]]
        output.table(("Id", "Tier", "Name", "Refreshed", "Source query"), rows)
    else:
        output.say("Done.")


def _folder(folder: JsonReply, indent: str) -> None:
    for inner in folder["folders"]:
        output.say(f"{indent}{inner['name']}/", "bold")
        _folder(inner, f"{indent}  ")
    output.lines(f"{indent}{page['name']}  {page['id']}  {_freshness(page)}" for page in folder["pages"])


def _freshness(summary: JsonReply) -> str:
    return f"{(summary['last_refreshed_at'] or 'never')[:16]}{' (stale)' if summary['is_stale'] else ''}"
