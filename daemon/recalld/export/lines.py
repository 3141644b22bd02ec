"""The lines of an export. docs/moving.md is their reference."""

from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, FiniteFloat, StringConstraints, model_validator

from recalld.capture.payload import validated
from recalld.config.section import Label
from recalld.errors import Invalid
from recalld.memory.authors import unrecorded_author
from recalld.memory.facts import MemoryState
from recalld.memory.fields import Folder, LenientFlag, Name, OptionalLabel, Time
from recalld.memory.turn_work import Branch, Commands, Files
from recalld.memory.types import Author, Role
from recalld.notes.transfer import SavedNotes
from recalld.rules.rule import StoredState
from recalld.upkeep.history import Deed

VERSION = 2
FIRST_WITH_RULES = 2


def _sixteen_bytes(digest: str) -> str:
    if len(bytes.fromhex(digest)) != 16:
        raise ValueError("must be 32 hexadecimal digits")
    return digest


Digest = Annotated[str, AfterValidator(_sixteen_bytes)]
# As with a flag, another value counts as absent.
SavedAuthor = Annotated[Author | None, BeforeValidator(lambda value: value if value in get_args(Author) else None)]
SavedId = Annotated[str, StringConstraints(min_length=1, max_length=4096, pattern=r"^[^\x00]*[^\x00.][^\x00]*$")]


class Header(BaseModel):
    """An export's first line."""

    kind: Literal["recalld-export"] = "recalld-export"
    version: Annotated[int, Field(ge=1, strict=True)]
    recalld: Name | None = None
    time: Time | None = None
    store: Name | None = None
    backend: Name | None = None
    erasures: list[Name] = []


class End(BaseModel):
    """An export's last line."""

    kind: Literal["end"] = "end"


class OfTier(BaseModel):
    """A line that belongs to one tier."""

    kind: str
    project: OptionalLabel
    """None for the global tier. It has no default, so that a slip cannot show a project's text to all."""

    @model_validator(mode="before")
    @classmethod
    def _is_not_blank(cls, values: object) -> object:
        if isinstance(values, dict) and isinstance(label := values.get("project"), str) and not label.strip():
            raise ValueError("`project` must be a label, or null for the global tier")
        return values


class SavedCheckout(BaseModel):
    """A checkout of a project."""

    place: Folder
    origin: str | None = None
    root_commit: str | None = None
    verified: bool = False


class FormerCheckout(SavedCheckout):
    """A checkout that a project once had."""

    departed: bool = False


class SavedProject(OfTier):
    """A project, with all that it is known by."""

    kind: Literal["project"] = "project"
    claimed: bool = False
    wanted_label: OptionalLabel = None
    uids: list[Name] = []
    """Its own comes first."""
    former_labels: list[Label] = []
    checkouts: list[SavedCheckout] = []
    former_checkouts: list[FormerCheckout] = []
    folders: list[Folder] = []
    declined_models: list[Name] = []


class SavedSummary(OfTier):
    """A mental model or a page."""

    kind: Literal["model", "page"]
    id: SavedId
    name: Name
    source_query: Annotated[str, StringConstraints(min_length=1, max_length=100_000)]
    max_tokens: Annotated[int, Field(ge=1, le=1_000_000)]
    folder: Annotated[str, StringConstraints(max_length=4096)] = ""
    content: str = ""


class WaitingMessage(BaseModel):
    """A message that is journalled and not yet retained."""

    text: str
    time: Time
    role: Role
    speaker: Name | None = None
    event: Name | None = None
    author: SavedAuthor = None
    pasted: LenientFlag = False

    @model_validator(mode="after")
    def _has_an_author(self) -> Self:
        self.author = "unknown" if self.pasted else self.author or ("person" if self.role == "user" else "agent")
        return self


class SavedTurn(BaseModel):
    """A turn, with the digests of what was heard in it."""

    id: SavedId
    project: Label
    key: SavedId | None = None
    outcome: Name | None = None
    open: bool = False
    prompted: bool = False
    documents: list[SavedId] = []
    heard: list[Digest] = []
    backfilled: list[tuple[Digest, Digest]] = []
    waiting: list[WaitingMessage] = []
    began: Time | None = None
    said: Time | None = None
    branch: Branch = None
    files: Files = ()
    commands: Commands = ()


class SavedSession(OfTier):
    """A session's turns and event ids. A long session takes several lines."""

    kind: Literal["session"] = "session"
    project: Label
    name: Name
    harness: Name | None = None
    parent: Name | None = None
    last_event: Time
    events: list[Name] = []
    turns: list[SavedTurn] = []


class SavedChange(BaseModel):
    """An entry in a fact's history."""

    action: Deed
    reason: str
    time: Time
    old_text: str | None = None
    replaced_by: SavedId | None = None
    author: SavedAuthor = None
    old_author: SavedAuthor = None
    old_pasted: LenientFlag = False


class SavedMemory(BaseModel):
    """A fact, with its history."""

    id: SavedId
    text: str
    type: Literal["world", "experience"]
    time: Time
    state: MemoryState = "active"
    role: Role | None = None
    speaker: Name | None = None
    event: Name | None = None
    passage: Annotated[int, Field(ge=0, le=1_000_000)] = 0
    repeats: SavedId | None = None
    history: list[SavedChange] = []
    author: SavedAuthor = None
    pasted: LenientFlag = False

    @model_validator(mode="after")
    def _has_an_author(self) -> Self:
        corrections = sum(change.action == "correct" for change in self.history)
        undone = sum(change.action == "restore" and change.old_text is not None for change in self.history)
        known = self.author or unrecorded_author(self.type, self.role, corrections > undone)
        self.author = "unknown" if self.pasted else known
        return self


class SavedDocument(OfTier):
    """A document, as the facts that it became."""

    kind: Literal["document"] = "document"
    id: SavedId
    harness: Name | None = None
    session: Name | None = None
    turn: SavedId | None = None
    memories: list[SavedMemory]

    @model_validator(mode="after")
    def _ids_differ(self) -> Self:
        if len({memory.id for memory in self.memories}) < len(self.memories):
            raise ValueError("two of its memories have the same id")
        return self


class SavedObservation(OfTier):
    """An observation, with the ids of its evidence."""

    kind: Literal["observation"] = "observation"
    text: str
    time: Time
    sources: list[SavedId]
    topic: Name | None = None
    author: SavedAuthor = None


class SavedRule(OfTier):
    """A rule, a suggestion or a change. `project` is where it was said."""

    kind: Literal["rule"] = "rule"
    id: SavedId
    state: StoredState
    quote: str
    time: Time
    everywhere: bool = False
    author: Author = "person"
    origin: Annotated[str, StringConstraints(max_length=4096)] = ""
    session: Name | None = None
    event: Name | None = None
    score: FiniteFloat | None = None
    decided: FiniteFloat | None = None
    edited: str | None = None
    verdict: bool | None = None


class SavedNotebook(SavedNotes, OfTier):
    """The notes of one tier."""

    kind: Literal["notes"] = "notes"


ContentLine = SavedProject | SavedSummary | SavedSession | SavedDocument | SavedObservation | SavedRule | SavedNotebook
ExportLine = Header | ContentLine | End

_TYPES: dict[str, type[ExportLine]] = {
    kind: line for line in get_args(ExportLine) for kind in get_args(line.model_fields["kind"].annotation)
}


def line_of(value: object) -> ExportLine:
    kind = value.get("kind") if isinstance(value, dict) else None
    if not (isinstance(kind, str) and kind in _TYPES):
        raise Invalid(f"It must be a JSON object whose `kind` is one of {', '.join(_TYPES)}.")
    return validated(_TYPES[kind], value, f"The `{kind}` line")


def written(line: ExportLine) -> str:
    """Defaults are left out, which about halves an export."""
    fields = line.model_dump_json(exclude_defaults=True, exclude={"kind"})
    return f'{{"kind":"{line.kind}"{"," if fields != "{}" else ""}{fields[1:]}'
