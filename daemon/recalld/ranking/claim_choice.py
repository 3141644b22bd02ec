"""Choose among a tier's claims: the weightiest, once each, and none that a later one replaces."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from recalld.language.change import HINTED, Wording
from recalld.language.rarity import rarity
from recalld.language.rule_markers import RuleKind
from recalld.language.statements import statements
from recalld.language.terms import names
from recalld.language.wording import figures, negations
from recalld.memory.types import Author
from recalld.ranking.replacement import shared_terms, wording_features
from recalld.ranking.scorer import SCORER, Features, Head

_BARS = SCORER["lasting"].bars
_LOOKED_AT_PER_CHOICE = 10
_LATEST_PER_TERM = 200
_PAIRS_PER_CLAIM = 20
_YEAR_SECONDS = 365 * 86400


@dataclass(eq=False)
class StoredClaim:
    """A claim, with the fact that makes it."""

    fact: int
    message: tuple[str, str | None]
    """Its document and role, which tell the passages of one message from those of another."""
    epoch: float
    kind: RuleKind
    weight: float
    change: int
    quote: str
    terms: frozenset[str]
    author: Author = "unknown"
    echoes: list["StoredClaim"] = field(default_factory=list)
    """Others that say the same."""

    @cached_property
    def wording(self) -> Wording:
        wording = Wording(self.quote)
        wording.change = self.change  # The word of change may lie outside the quote.
        return wording

    @cached_property
    def stance(self) -> tuple[tuple[str, ...], int]:
        """Its figures and its count of negations. Claims that differ in these do not say the same."""
        return figures(self.quote), negations(self.quote)

    @cached_property
    def mentions(self) -> set[tuple[str, bool]]:
        """Each of its words, with whether it is denied or left behind, as jest is in "from jest to vitest"."""
        return {mention for statement in statements(self.quote) for mention in statement.stances}

    @property
    def is_saved_by_agent(self) -> bool:
        """It was kept on request, and so weighs more than the person's own words."""
        return self.author == "agent" and self.message[1] is None

    @property
    def is_indisputable(self) -> bool:
        """It stays even where an LLM passes over it."""
        return self.weight >= _BARS["indisputable"]


def choose(claims: Sequence[StoredClaim], cap: int, between: Callable[[], None]) -> list[StoredClaim]:
    """`claims` are in the order in which they were said. The result has the most important first."""

    def importance(claim: StoredClaim) -> tuple[float, float]:
        age = min((claims[-1].epoch - claim.epoch) / _YEAR_SECONDS, 1)
        return claim.weight + min(len(claim.echoes), 2) * _BARS["for_an_echo"] - age * _BARS["for_a_year"], claim.epoch

    chosen: list[StoredClaim] = []
    index = ClaimIndex(claims)
    lasting = sorted((claim for claim in claims if claim.weight >= _BARS["lasting"]), key=importance, reverse=True)
    for claim in lasting[: cap * _LOOKED_AT_PER_CHOICE]:
        between()
        current = index.current(claim, SCORER["replaces"])
        if twin := next((c for c in chosen if c is current or c.message == current.message or _same(c, current)), None):
            if twin.is_saved_by_agent and current.author == "person":
                current.weight, current.echoes = max(current.weight, twin.weight), [twin, *twin.echoes]
                chosen[chosen.index(twin)] = current
            elif twin.message != current.message and current not in twin.echoes:
                twin.echoes.append(current)
        elif current.weight >= _BARS["lasting_as_an_heir"]:
            chosen.append(current)
    return sorted(chosen, key=importance, reverse=True)[:cap]


class ClaimIndex:
    """A tier's claims by their terms, to find those that replace one."""

    def __init__(self, claims: Sequence[StoredClaim]) -> None:
        self.size = len(claims)
        self._claims = claims
        self._positions = {claim.fact: at for at, claim in enumerate(claims)}
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        for at, claim in enumerate(claims):
            for term in claim.terms:
                self._holders[term].append(at)

    def frequency(self, term: str) -> int:
        return len(self._holders[term])

    def current(self, claim: StoredClaim, head: Head) -> StoredClaim:
        """The last in the line of claims that replace this one, or else itself."""
        while later := [new for new, features in self.pairs(claim) if head.score(features) > head.bars["ends_a_claim"]]:
            claim = max(later, key=lambda new: (new.weight >= _BARS["lasting_as_an_heir"], new.epoch))
        return claim

    def pairs(self, old: StoredClaim) -> Iterator[tuple[StoredClaim, Features]]:
        """The later claims that may replace this one, each with the pair's features for the `replaces` head."""
        at, shared = self._positions[old.fact], Counter[int]()
        for term in sorted(old.terms):
            shared.update(later for later in self._holders[term][-_LATEST_PER_TERM:] if later > at)
        for new in (self._claims[later] for later, _count in shared.most_common(_PAIRS_PER_CLAIM)):
            if _may_replace(new, old):
                yield new, self._features(old, new)

    def _features(self, old: StoredClaim, new: StoredClaim) -> Features:
        shared = sum(rarity(self.frequency(term), self.size) for term in old.terms & new.terms)
        return wording_features(old.wording, new.wording, shared_terms(old.terms, new.terms, self), False) | {
            "claims.prior": 1,
            "claims.closest": shared / self._closest_earlier(new),
            "claims.other_figures": _has_other_figures(new, old),
            "claims.denies_it": _denies(new, old),
            "claims.by_agent": new.message[1] == "assistant" != old.message[1],
        }

    def _closest_earlier(self, new: StoredClaim) -> float:
        """The most that it has in common with any earlier claim, by rarity."""
        shared: defaultdict[int, float] = defaultdict(float)
        for term in new.terms:
            holders = self._holders[term]
            stop, worth = bisect_left(holders, self._positions[new.fact]), rarity(len(holders), self.size)
            for earlier in holders[max(stop - _LATEST_PER_TERM, 0) : stop]:
                shared[earlier] += worth
        return max((mass for at, mass in shared.items() if self._claims[at].message[0] != new.message[0]), default=1)


def _may_replace(new: StoredClaim, old: StoredClaim) -> bool:
    """False where both are kept whatever the head would say, since dropping a rule that holds costs the most."""
    if new.message[0] == old.message[0] or _same(old, new):
        return False
    if new.is_saved_by_agent and old.author != "agent":
        return False
    if not new.change:  # "Staging is on 6432" and "production is on 6433" both hold.
        return not _words(new.terms - old.terms) and new.stance != old.stance
    if _has_other_figures(new, old) or _denies(new, old):
        return True
    if new.change == HINTED and old.stance[1] and new.stance[1]:  # One more ban.
        return False
    common = _words(old.terms & new.terms)  # One word is easily chance, unless it is a name or all that there is.
    return len(common) > 1 or common == _words(old.terms) or bool(common & names(old.quote) & names(new.quote))


def _denies(new: StoredClaim, old: StoredClaim) -> bool:
    return any(denied and (term, False) in old.mentions for term, denied in new.mentions)


def _has_other_figures(new: StoredClaim, old: StoredClaim) -> bool:
    return bool(old.stance[0] and new.stance[0]) and set(old.stance[0]) != set(new.stance[0])


def _words(terms: frozenset[str]) -> frozenset[str]:
    return frozenset(term for term in terms if not term[0].isdigit())


def _same(one: StoredClaim, other: StoredClaim) -> bool:
    alike = len(one.terms & other.terms) >= _BARS["same_claim"] * len(one.terms | other.terms)
    return alike and one.stance == other.stance
