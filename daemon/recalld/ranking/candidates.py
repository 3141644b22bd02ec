"""What ranking is given: the few hundred memories that are worth scoring for a query, as arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import NDArray

from recalld.language.message_kinds import Form
from recalld.memory.types import MemoryType, Query
from recalld.ranking.query import ParsedQuery, TermCounts
from recalld.ranking.scorer import SCORER
from recalld.search.encoder import DIMENSIONS, Floats, unit
from recalld.search.lookup import positions_of
from recalld.search.vectors import Quantised

Flags = NDArray[np.bool_]
Positions = NDArray[np.intp]
Rows = NDArray[np.void]
Scores = NDArray[Any]

NOWHERE = -1
QUERY_TOKENS = 64  # More of a long prompt ranks no better, and the encoder is most of its wait.
TYPES = {name: code for code, name in enumerate(get_args(MemoryType))}
FORMS = {name: code for code, name in enumerate(get_args(Form))}
COLUMNS = np.dtype(
    [
        ("id", np.int64),
        ("active", np.bool_),
        ("epoch", np.float64),
        ("day", np.int32),  # The date where it was said, as an ordinal.
        ("previous", np.int64),
        ("bytes", np.int32),
        ("asks", np.bool_),  # It holds a question somewhere.
        ("is_cjk", np.bool_),
        ("by_agent", np.bool_),
        ("pasted", np.bool_),
        ("type", np.int8),
        ("form", np.int8),
        ("session", np.int64),  # This and the next two are codes of names.
        ("speaker", np.int64),
        ("turn", np.int64),
        ("message", np.int64),  # The id of its message's first passage.
        ("is_prompt", np.bool_),
        ("following", np.int64),
        ("has_vector", np.bool_),
    ],
    align=True,
)


def code_of(name: str | None) -> int:
    return hash(name) if name else 0


@dataclass(frozen=True)
class Meanings:
    """The vectors of a query and of its candidates."""

    direction: Floats
    """The query's, as a unit vector from the centre."""
    centre: Floats
    affinity: float
    """How much nearer the query is to the middle of this store than to that of everyday sentences."""
    stored: Quantised

    def of(self, stored: Quantised) -> Self:
        return replace(self, stored=stored)


def meanings_of(query: Floats, vector_sum: Floats, count: int, background: Floats) -> Meanings:
    """With no candidates yet. Cosines are measured from a centre, since an encoder puts all texts in a narrow cone.

    It is near the mean of a store's vectors. That of everyday sentences stands in while a store is small.
    """
    bars = SCORER["rank"].bars
    total = vector_sum + background * bars["background_texts"]
    centre = (total * (bars["centring"] / (count + bars["background_texts"]))).astype(np.float32)
    affinity = np.linalg.norm(query - background) - np.linalg.norm(query - centre)
    return Meanings(unit(query - centre), centre, float(affinity), np.zeros((0, DIMENSIONS), np.int8))


@dataclass
class Candidates:
    """The memories that are scored for one query, in ascending order of id, with their neighbours in conversation."""

    query: Query
    parsed: ParsedQuery
    rows: Rows
    eligible: Flags
    """The rest are here only to inform their neighbours."""
    held: Flags
    """Which of the query's terms each one holds."""
    counts: TermCounts
    texts: Callable[[Sequence[int]], list[str]]
    """By id, since few are ever read. An id that is gone has an empty text."""
    copies: Callable[[Sequence[int]], list[int]]
    """By id, how many times each was said. Only the newest of exact repeats is a candidate."""
    meanings: Meanings | None = None
    from_a_server: bool = False

    def __post_init__(self) -> None:
        ids, turns = np.ascontiguousarray(self.rows["id"]), self.rows["turn"]
        self.has_vector: Flags = self.rows["has_vector"] & (self.meanings is not None)
        self.by_the_agent: Flags = self.rows["type"] == TYPES["experience"]
        self.previous, self.following = sides = [_positions(ids, self.rows[side]) for side in ("previous", "following")]
        same_turn = [(side != NOWHERE) & (turns[side] == turns) for side in sides]
        self.partner = np.where(same_turn[0], self.previous, np.where(same_turn[1], self.following, NOWHERE))
        """The neighbour in the same turn."""
        edited = self.query.file_turns
        self.edits_a_named_file: Flags = np.isin(turns, [*map(code_of, edited)]) if edited else np.zeros(len(ids), bool)

    def __len__(self) -> int:
        return len(self.rows)

    def is_form(self, form: Form) -> Flags:
        flags: Flags = self.rows["form"] == FORMS[form]
        return flags

    def texts_at(self, positions: Sequence[int]) -> list[str]:
        return self.texts([0 if at == NOWHERE else int(self.rows["id"][at]) for at in positions])


def beside(values: NDArray[Any], neighbours: Positions) -> NDArray[Any]:
    """Each one's neighbour's value, and zero where it has none."""
    taken = values[neighbours]
    taken[neighbours == NOWHERE] = 0
    return taken


def _positions(ids: NDArray[np.int64], wanted: NDArray[np.int64]) -> Positions:
    found = np.full(len(wanted), NOWHERE)
    at, present = positions_of(ids, wanted)
    found[present] = at
    return found
