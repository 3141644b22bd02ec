"""How the names in a question meet those that a workspace's passages introduce."""

from collections.abc import Sequence
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from recalld.kb.cutting import Passage
from recalld.kb.question import AskedName
from recalld.language.identifiers import name_key
from recalld.ranking.workspace import NameRole
from recalld.search.keywords import Search

_OWNER_WEIGHT = 0.3
_STOP_WORD_RARITY = 0.5
_FEATURES = (
    *(f"{role}.{measure}" for role in get_args(NameRole) for measure in ("marked", "share")),
    *("name.spelling", "name.owner", "name.mentioned"),
)


class _Sought(NamedTuple):
    name: str
    owners: list[str]
    """The keys of what qualifies it in the question."""
    marked: float
    share: float


class NameMatch:
    """The names of a question that the workspace introduces somewhere."""

    def __init__(self, search: Search, asked: Sequence[AskedName], other_words: float) -> None:
        """`other_words` is the weight, by rarity, of what the question has in scripts that names are not in."""
        self._search = search
        weights = [one.weight * max(map(search.rarity, one.terms), default=_STOP_WORD_RARITY) for one in asked]
        shares = np.array(weights) / (sum(weights) + other_words or 1)
        self._written = [(one, float(share)) for one, share in zip(asked, shares, strict=True) if one.marked]
        self._sought: dict[str, _Sought] = {}
        for one, share in zip(asked, shares.tolist(), strict=True):
            if one.to_define:
                self._seek(_Sought(one.word, [], 1, 1), "definition", "value")
            *owners, last = one.parts
            keys = [name_key(owner).lstrip("_") for owner in owners]
            file = _Sought(".".join(one.parts[-2:]), keys[:-1], one.marked, share)
            as_file = self._seek(file, "file")
            as_whole = self._seek(_Sought(one.word, [], one.marked, share))
            if not (as_file or as_whole):
                for owner in owners[-1:]:
                    self._seek(_Sought(owner, [], one.marked * _OWNER_WEIGHT, share * _OWNER_WEIGHT))
            if owners and f"file={name_key(file.name)}" not in self._sought:
                self._seek(_Sought(last, keys, one.marked, share))

        search.prepare(list(self._sought))

    def weights(self) -> dict[str, float]:
        """For a search of the index."""
        return {term: (one.marked + one.share) / (1 + term.startswith("quoted")) for term, one in self._sought.items()}

    def missing(self) -> float:
        """The share of the question that is in marked names which no file holds."""
        return sum(share for one, share in self._written if not all(map(self._search.frequency, one.terms)))

    def features(self, passages: Sequence[Passage], ids: NDArray[np.int64]) -> dict[str, NDArray[np.float64]]:
        found = {feature: np.zeros(len(ids)) for feature in _FEATURES}
        terms = list(self._sought)
        for row, column in np.argwhere(self._search.presence(terms, ids)).tolist():
            passage, one, role = passages[row], self._sought[terms[column]], terms[column].partition("=")[0]
            heading, path = name_key(passage.heading), name_key(passage.path)
            owned = sum(max(owner in heading, (owner in path) / 2) for owner in one.owners)
            asked = max(one.marked, one.share)
            values = {
                f"{role}.marked": one.marked,
                f"{role}.share": one.share,
                "name.spelling": asked * (f"{role}={one.name} " in f"{passage.names} "),
                "name.owner": asked * owned / max(len(one.owners), 1),
            }
            for feature, value in values.items():
                found[feature][row] = max(found[feature][row], value)
        for written, share in self._written:
            found["name.mentioned"] += [share * (written.word in passage.text) for passage in passages]
        return found

    def _seek(self, sought: _Sought, *roles: NameRole) -> bool:
        terms = [f"{role}={name_key(sought.name)}" for role in roles or get_args(NameRole)]
        terms = list(filter(self._search.frequency, terms))
        for term in terms:
            self._sought.setdefault(term, sought)
        return bool(terms)
