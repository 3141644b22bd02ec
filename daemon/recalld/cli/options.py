"""Options that many commands share, and the call that most of them make."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from recalld.cli import output
from recalld.client import Client
from recalld.errors import Invalid, RecalldError, Unreadable
from recalld.paths import expanded

# For work on a whole store, or by a server's LLM.
LONG_SECONDS = 6 * 3600

JsonReply = dict[str, Any]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ProjectLabel = Annotated[str | None, typer.Option("--project", help="A project's label, instead of this folder's.")]
Cwd = Annotated[Path | None, typer.Option("--cwd", help="A folder in the project, instead of this one.")]
Confirm = Annotated[bool, typer.Option("--confirm", "--yes", "-y", help="Go ahead with a change or a removal.")]
DoNotAsk = Annotated[bool, typer.Option("--yes", help="Do not ask first.")]
LimitOption = Annotated[int, typer.Option(help="The most items to show.")]
TierChoice = Literal["project", "global"]
ScopeChoice = Literal["project", "project_only", "global"]


@dataclass(frozen=True, kw_only=True)
class InProject:
    """The options of a command that works in one project."""

    context: typer.Context
    project: ProjectLabel = None
    cwd: Cwd = None
    as_json: JsonFlag = False

    @property
    def where(self) -> dict[str, Any]:
        return where(self.project, self.cwd)

    def ask(self, route: str, timeout: float = 60, **fields: object) -> JsonReply:
        return ask(route, self.where | fields, self.as_json, timeout)

    def perform(self, route: str | None = None, **fields: object) -> JsonReply:
        """Ask for the `action` that the command is named after. The route is by default its group's name."""
        assert self.context.parent and self.context.parent.info_name
        return self.ask(route or self.context.parent.info_name, LONG_SECONDS, action=self.context.info_name, **fields)


@dataclass(frozen=True)
class InTier(InProject):
    """The options of a command that works in a project's tier or the global one."""

    tier: TierChoice = "project"

    @property
    def where(self) -> dict[str, Any]:
        return super().where | {"tier": self.tier}


def where(project: str | None, cwd: Path | None) -> dict[str, Any]:
    if project:
        return {"project": project}
    try:
        return {"cwd": os.path.realpath(expanded(cwd or Path()))}
    except FileNotFoundError:
        raise Invalid("This folder has been removed. Name the project with --project or --cwd.") from None


def standard_input(refusal: type[RecalldError] = Unreadable) -> str:
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise refusal("Standard input is not UTF-8 text.") from None


def call(action: str, body: object = None, timeout: float = 60) -> JsonReply:
    return Client(timeout=timeout).call(action, body)


def ask(action: str, body: object, as_json: bool, timeout: float = 60) -> JsonReply:
    """Gives the reply, to be shown to a person. With --json it is printed, and the command ends here."""
    output.exit_if_json(as_json, reply := call(action, body, timeout))
    return reply
