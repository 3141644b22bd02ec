"""Mental models, pages, initiatives and reflection."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import typer

from recalld.cli import output
from recalld.cli.maintenance import LONG_SECONDS, Confirm, ask, done, show
from recalld.cli.options import Cwd, JsonFlag, ProjectLabel, ScopeChoice, TierChoice, call, where

app = typer.Typer()
models = typer.Typer(no_args_is_help=True, help="Standing summaries that every session is given.")
pages = typer.Typer(no_args_is_help=True, help="Pages that are generated from memory.")
initiative = typer.Typer(no_args_is_help=True, help="Work that spans sessions.")
app.add_typer(models, name="mental-models")
app.add_typer(pages, name="pages")
app.add_typer(initiative, name="initiative")

SummaryId = Annotated[str, typer.Argument(metavar="ID")]
SourceQuery = Annotated[str | None, typer.Option(help="The question that the content answers.")]
MaxTokens = Annotated[int | None, typer.Option(help="The size of the content.")]
Reply = Mapping[str, Any]


@app.command()
def reflect(
    query: list[str],
    scope: ScopeChoice = ScopeChoice.PROJECT,
    project: ProjectLabel = None,
    cwd: Cwd = None,
    as_json: JsonFlag = False,
) -> None:
    """Answer a question from memory, with sources."""
    show(
        call("reflect", {"query": " ".join(query), "scope": scope} | where(project, cwd), LONG_SECONDS),
        as_json,
        _answer,
    )


@models.command("list", help="List the models that a session gets.")
@pages.command("list", help="Show the tree of pages.")
@initiative.command("list", help="List the initiatives.")
def list_all(
    context: typer.Context,
    tier: TierChoice = TierChoice.PROJECT,
    project: ProjectLabel = None,
    cwd: Cwd = None,
    as_json: JsonFlag = False,
) -> None:
    _perform(context, where(project, cwd), as_json, tier=tier)


@models.command("content", help="Show a model's content.")
@models.command("refresh", help="Generate a model's content anew.")
@models.command("dry-run", help="Show a refresh without saving it.")
@models.command("clear", help="Empty a model until its next refresh.")
@models.command("delete", help="Delete a model for good.")
@pages.command("read", help="Show a page.")
@pages.command("delete", help="Delete a page for good.")
def act_on_one(
    context: typer.Context,
    summary: SummaryId,
    confirm: Confirm = False,
    tier: TierChoice = TierChoice.PROJECT,
    project: ProjectLabel = None,
    cwd: Cwd = None,
    as_json: JsonFlag = False,
) -> None:
    _perform(context, where(project, cwd), as_json, id=summary, confirm=confirm, tier=tier)


@models.command("ensure", help="Add a model unless it exists, or without an id the built-in ones.")
@models.command("patch", help="Change a model's recipe.")
@pages.command("update", help="Change a page's recipe.")
def set_recipe(
    context: typer.Context,
    summary: Annotated[str | None, typer.Argument(metavar="ID")] = None,
    name: str | None = None,
    source_query: SourceQuery = None,
    max_tokens: MaxTokens = None,
    tier: TierChoice = TierChoice.PROJECT,
    project: ProjectLabel = None,
    cwd: Cwd = None,
    as_json: JsonFlag = False,
) -> None:
    recipe = {"name": name, "source_query": source_query, "max_tokens": max_tokens}
    _perform(context, where(project, cwd), as_json, id=summary, tier=tier, **recipe)


@pages.command()
def create(
    context: typer.Context,
    name: str,
    source_query: SourceQuery = None,
    folder: Annotated[str, typer.Option(help="Such as Guides/Deploys.")] = "",
    max_tokens: MaxTokens = None,
    tier: TierChoice = TierChoice.PROJECT,
    project: ProjectLabel = None,
    cwd: Cwd = None,
    as_json: JsonFlag = False,
) -> None:
    """Create a page."""
    recipe = {"name": name, "source_query": source_query, "max_tokens": max_tokens}
    _perform(context, where(project, cwd), as_json, folder=folder, tier=tier, **recipe)


@pages.command()
def search(
    context: typer.Context,
    query: list[str],
    tier: TierChoice = TierChoice.PROJECT,
    project: ProjectLabel = None,
    cwd: Cwd = None,
    as_json: JsonFlag = False,
) -> None:
    """Search the pages."""
    _perform(context, where(project, cwd), as_json, query=" ".join(query), tier=tier)


@initiative.command()
def capture(
    context: typer.Context,
    name: str,
    content: Annotated[str | None, typer.Argument(help="What the work is for.")] = None,
    tier: TierChoice = TierChoice.PROJECT,
    project: ProjectLabel = None,
    cwd: Cwd = None,
    as_json: JsonFlag = False,
) -> None:
    """Make a page for a piece of work, and a fact that links to it."""
    _perform(context, where(project, cwd), as_json, name=name, content=content, tier=tier)


def _perform(context: typer.Context, place: Reply, as_json: bool, **fields: object) -> None:
    """A group is named after its route, and a command after its action."""
    assert context.parent and context.parent.info_name
    show(ask(context.parent.info_name, context.info_name, place, **fields), as_json, _summaries)


def _summaries(reply: Reply) -> None:
    if "folders" in reply:
        _folder(reply, "")
        if not (reply["folders"] or reply["pages"]):
            output.say("There are no pages.")
    elif "content" in reply:
        output.say(f"{reply['name']}  {reply['id']}  {_freshness(reply)}", "bold")
        output.say(reply["content"] or "(empty)")
    elif listed := [name for name in ("models", "pages", "initiatives") if name in reply]:
        _table(reply[listed[0]])
    else:
        done(reply)


def _table(summaries: Sequence[Reply]) -> None:
    rows = [(s["id"], s["tier"], s["name"], _freshness(s), s["source_query"]) for s in summaries]
    output.table(("Id", "Tier", "Name", "Refreshed", "Source query"), rows)


def _folder(folder: Reply, indent: str) -> None:
    for inner in folder["folders"]:
        output.say(f"{indent}{inner['name']}/", "bold")
        _folder(inner, f"{indent}  ")
    for page in folder["pages"]:
        output.say(f"{indent}{page['name']}  {page['id']}  {_freshness(page)}")


def _freshness(summary: Reply) -> str:
    return f"{(summary['last_refreshed_at'] or 'never')[:16]}{' (stale)' if summary['is_stale'] else ''}"


def _answer(reply: Reply) -> None:
    output.say(reply["answer"])
    if reply["sources"]:
        output.say(f"Sources: {' '.join(source['id'] for source in reply['sources'])}", "dim")
