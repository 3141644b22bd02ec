"""Options that many commands share, and the call that most of them make."""

import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from recalld.client import Client
from recalld.errors import Invalid, Unreadable
from recalld.paths import expanded

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ProjectLabel = Annotated[str | None, typer.Option("--project", help="A project's label, instead of this folder's.")]
Cwd = Annotated[Path | None, typer.Option("--cwd", help="A folder in the project, instead of this one.")]


class TierChoice(StrEnum):
    PROJECT = "project"
    GLOBAL = "global"


class ScopeChoice(StrEnum):
    PROJECT = "project"
    PROJECT_ONLY = "project_only"
    GLOBAL = "global"


def where(project: str | None, cwd: Path | None) -> dict[str, Any]:
    if project:
        return {"project": project}
    try:
        return {"cwd": os.path.realpath(expanded(cwd or Path()))}
    except FileNotFoundError:
        raise Invalid("This folder has been removed. Name the project with --project or --cwd.") from None


def standard_input() -> str:
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Unreadable("Standard input is not UTF-8 text.") from None


def call(action: str, body: object = None, timeout: float = 60) -> dict[str, Any]:
    return Client(timeout=timeout).call(action, body)
