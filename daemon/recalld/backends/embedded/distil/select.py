"""Choose among a tier's claims: the weightiest, once each, and none that a later one replaces."""

import math
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from recalld.language.change import HINTED, STATED
from recalld.language.rule_markers import RuleKind
from recalld.language.terms import index_terms
from recalld.language.wording import figures, negations
from recalld.ranking.lasting import LASTING

_SAME = 0.7
# The share of the shorter claim's terms, by rarity, that shows two claims to have one subject.
_SAME_SUBJECT = 0.5
_CHANGED_SUBJECT = (0.35, 0.25, 0.13, 0.1)  # Less will do for each sign of a change.
_CLOSE_TO_THE_BEST = 0.65
_LOOKED_AT_PER_PLACE = 10
_LATEST_PER_TERM = 200
_YEAR_SECONDS = 365 * 86400
_NAME = re.compile(r"\b[A-Z][a-z]\w+", re.ASCII)


@dataclass(eq=False)
class StoredClaim:
    fact: int
    message: tuple[str, str | None]
    """Tells the passages of one message from those of another."""
    epoch: float
    kind: RuleKind
    weight: float
    change: int
    quote: str
    terms: frozenset[str]
    echoes: list["StoredClaim"] = field(default_factory=list)
    """Others that say the same."""


def choose(candidates: Sequence[StoredClaim], cap: int, between: Callable[[], None]) -> list[StoredClaim]:
    """`candidates` are in the order in which they were said. The result has the most important first."""
    if not candidates:
        return []
    newest, index = candidates[-1].epoch, _Index(candidates)

    def importance(candidate: StoredClaim) -> tuple[float, float]:
        age = min((newest - candidate.epoch) / _YEAR_SECONDS, 1)
        return candidate.weight + min(len(candidate.echoes), 2) / 2 - 2 * age, candidate.epoch

    chosen: list[StoredClaim] = []
    lasting = sorted((c for c in candidates if c.weight >= LASTING), key=importance, reverse=True)
    for candidate in lasting[: cap * _LOOKED_AT_PER_PLACE]:
        between()
        current = index.current(candidate)
        if twin := next((c for c in chosen if c is current or c.message == current.message or _same(c, current)), None):
            if twin.message != current.message and current not in twin.echoes:
                twin.echoes.append(current)
        elif current.weight >= LASTING - 1:
            chosen.append(current)
    return sorted(chosen, key=importance, reverse=True)[:cap]


class _Index:
    def __init__(self, candidates: Sequence[StoredClaim]) -> None:
        self._candidates = candidates
        self._places = {candidate.fact: place for place, candidate in enumerate(candidates)}
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        for place, candidate in enumerate(candidates):
            for term in candidate.terms:
                self._holders[term].append(place)

    def current(self, candidate: StoredClaim) -> StoredClaim:
        """The last in the line of claims that replace this one, or else itself."""
        while later := max(
            self._replacements(candidate), key=lambda c: (c.weight >= LASTING - 1, c.epoch), default=None
        ):
            candidate = later
        return candidate

    def _replacements(self, old: StoredClaim) -> Iterator[StoredClaim]:
        place = self._places[old.fact]
        shared: Counter[int] = Counter()
        for term in old.terms:
            shared.update(later for later in self._holders[term][-_LATEST_PER_TERM:] if later > place)
        for later, _count in shared.most_common(20):
            new = self._candidates[later]
            if new.message[0] == old.message[0] or _same(old, new):
                continue
            if self._replaces(new, old) and self._is_about(new, old):
                yield new

    def _replaces(self, new: StoredClaim, old: StoredClaim) -> bool:
        common = _words(old.terms & new.terms)
        shorter, longer = sorted((self._mass(old.terms), self._mass(new.terms)))
        overlap = self._mass(common) / (shorter if len(common) > 1 else longer)  # One word is easily chance.
        if not new.change:
            # "Staging is on 6432" and "production is on 6433" both hold.
            return overlap >= _SAME_SUBJECT and not _words(new.terms - old.terms) and _contradicts(old, new)
        old_figures, new_figures = set(figures(old.quote)), set(figures(new.quote))
        revalued = bool(old_figures and new_figures and old_figures != new_figures)
        if new.change == HINTED and not revalued and negations(old.quote) and negations(new.quote):
            return False  # One more ban.
        signs = (new.change == STATED) + revalued + bool(common & _names(old.quote) & _names(new.quote))
        return overlap >= _CHANGED_SUBJECT[signs if len(common) > 1 or signs > 1 else 0]

    def _is_about(self, new: StoredClaim, old: StoredClaim) -> bool:
        """False if another earlier claim is much closer to the new one."""
        place = self._places[new.fact]
        likeness: defaultdict[int, float] = defaultdict(float)
        for term in new.terms:
            holders = self._holders[term]
            stop = bisect_left(holders, place)
            for earlier in holders[max(stop - _LATEST_PER_TERM, 0) : stop]:
                likeness[earlier] += self._rarity(term)
        rivals = (mass for at, mass in likeness.items() if self._candidates[at].message[0] != new.message[0])
        return self._mass(old.terms & new.terms) >= _CLOSE_TO_THE_BEST * max(rivals, default=0)

    def _mass(self, terms: frozenset[str]) -> float:
        return sum(map(self._rarity, terms))

    def _rarity(self, term: str) -> float:
        return math.log((len(self._candidates) + 10) / len(self._holders[term]))


def _words(terms: frozenset[str]) -> frozenset[str]:
    return frozenset(term for term in terms if not term[0].isdigit())


def _names(text: str) -> set[str]:
    return set(index_terms(" ".join(_NAME.findall(text))))


def _same(one: StoredClaim, other: StoredClaim) -> bool:
    return len(one.terms & other.terms) >= _SAME * len(one.terms | other.terms) and not _contradicts(one, other)


def _contradicts(one: StoredClaim, other: StoredClaim) -> bool:
    return (figures(one.quote), negations(one.quote)) != (figures(other.quote), negations(other.quote))
