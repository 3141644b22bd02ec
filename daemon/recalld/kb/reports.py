"""What a search, an indexing run and a look at the index report."""

from collections.abc import Collection
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from recalld.kb.skipping import SkipReason

_LISTED = 50

VectorState = Literal["ready", "filling", "loading", "off", "failed"]


class _Report(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Files(_Report):
    """A count of files, with some of their paths."""

    count: int = 0
    paths: list[str] = Field(default_factory=list)
    """The first 50."""

    @classmethod
    def of(cls, paths: Collection[str]) -> "Files":
        return cls(count=len(paths), paths=sorted(paths)[:_LISTED])


class Extent(_Report):
    """The size of a workspace's index, and the state of its vectors."""

    workspace: str
    files: int
    passages: int
    embedded: int
    """Passages that have their vector."""
    vectors: VectorState


class CitedPassage(_Report):
    """A passage that a search found, with its file and lines."""

    path: str
    start_line: int
    end_line: int
    heading: str
    """The headings, or in source the definitions, that it stands under, joined by ` > `."""
    text: str
    score: float
    stale: bool = False
    """The file has changed since this was read from it."""
    via_synonyms: list[str] = Field(default_factory=list)
    """The synonyms that it rests on, where the query's own words would not have found it."""


class Searched(Extent):
    """The query and the index of a search."""

    query: str
    synonyms: list[str]


class SearchAnswer(_Report):
    """The answer to a search of a workspace."""

    found: bool
    weak: bool
    """There are passages, but they may be on another subject."""
    passages: list[CitedPassage]
    instruction: str
    notices: list[str]
    searched: Searched
    reindexed: Files
    removed: Files
    stale: Files
    """New, changed or removed files that the index does not reflect yet."""
    skipped: Files
    """Files that were not searched, and may hold the answer."""


class Indexed(Extent):
    """The outcome of indexing a workspace."""

    reindexed: Files
    removed: Files
    newly_embedded: int
    notices: list[str]


class IndexedFile(_Report):
    """A file in the index."""

    path: str
    passages: int


class SkippedFile(_Report):
    """A file or folder that is left out of the index."""

    path: str
    """A folder ends in a slash."""
    reason: SkipReason


class Stats(Extent):
    """A comparison of a workspace with its index."""

    exists: bool
    """Whether the workspace has an index."""
    stale: Files
    """What the next search would reindex or remove."""
    indexed: list[IndexedFile]
    skipped: list[SkippedFile]
    skipped_by_reason: dict[SkipReason, int]
    truncated: bool
    """Whether `limit` has cut a list short."""
