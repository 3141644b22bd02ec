"""Read each clause of a sentence as a stance: what it asks for, bans, allows or gives up, and where."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise

import regex

from recalld.language.announcements import RETRACTS, punctuated, wording_pattern
from recalld.language.change import Wording
from recalld.language.statements import normalised
from recalld.language.topics import Topic, topics_in

Terms = frozenset[str]


class Mood(Enum):
    """What a clause does with its subject."""

    AFFIRMS = auto()
    DENIES = auto()
    """It describes a lack, as a bug report does, and orders nothing."""
    FORBIDS = auto()
    ABANDONS = auto()
    PERMITS = auto()
    RELEASES = auto()
    """It says that something need not be done."""
    RETRACTS = auto()


_MOODS = (
    (Mood.RETRACTS, RETRACTS),
    (Mood.ABANDONS, wording_pattern("stops_using", "abandoned")),
    (Mood.RELEASES, wording_pattern("releases")),
    (Mood.PERMITS, wording_pattern("permits")),
    (Mood.FORBIDS, wording_pattern("forbids")),
    (Mood.DENIES, wording_pattern("describes_a_lack")),
)
_TOWARDS_THE_OMITTED = {Mood.FORBIDS: Mood.AFFIRMS, Mood.PERMITS: Mood.RELEASES, Mood.AFFIRMS: Mood.RELEASES}
_BREAK = wording_pattern("clause_break")
_REASON = wording_pattern("gives_a_reason")
_ONLY_A_SCOPE = wording_pattern("only_a_scope")
_MARKERS = wording_pattern("lasting_order", "name_of_a_rule")
_ORDERS = wording_pattern("gives_an_order")
_CONTRASTS = wording_pattern("contrasts")
_REVERSES = wording_pattern("reverses")
_COUNTS_ONE = wording_pattern("counts_one")
_REFERS = wording_pattern("refers_to_the_last")
_GO_AHEAD = wording_pattern("gives_a_go_ahead")
_STATUS = wording_pattern("states_a_status")
_VERBS = {name: wording_pattern(name) for name in ("makes", "runs")}
_LITERAL = regex.compile(r"`([^`\n]++)`")
_ADDS = wording_pattern("adds_to")
_INSTEAD = wording_pattern("says_instead")
_BOUNDS = {name: wording_pattern(f"{name}_bound") for name in ("lower", "upper", "any")}
_PARTS = {
    name: wording_pattern(f"part_{name}")
    for name in ("rejected", "chosen", "placed", "equated", "condition", "scope", "omitted", "thing")
}
_LONGEST_CLAUSE = 300
_MEASURES = {"moment": "time", "span": "time", "size": "size", "money": "money", "clock": "clock", "%": "%"}


@dataclass(frozen=True)
class Stance:
    """One clause. Each set holds terms from `topics_in`."""

    text: str
    mood: Mood
    terms: Terms
    """All but the rejected ones."""
    rejected: Terms
    """What it names as left behind: the npm of "pnpm instead of npm" and of "moved from npm"."""
    chosen: Terms
    """The means or the place that it picks: "use pnpm", "store them in Redis"."""
    means: Terms
    place: Terms
    """A clause may give both: "use JWTs stored in cookies"."""
    condition: Terms
    """When it applies: "before committing"."""
    scope: Terms
    """Where it applies: "for the docs site"."""
    thing: Terms
    """What is to be there or not, apart from where: the emoji of "no emoji in commits"."""
    opening: str
    """Its first term, which is most often its verb or what sets its subject apart."""
    names: Terms
    neighbours: tuple[tuple[str, str], ...]
    """Pairs of terms with no word between them, of which the first may qualify the second."""

    @cached_property
    def main(self) -> Terms:
        return self.terms - self.condition

    @cached_property
    def numbers(self) -> Terms:
        return frozenset(term for term in self.terms if term[0].isdigit())

    @cached_property
    def units(self) -> Terms:
        """What its numbers count: the lines of "40 lines"."""
        return frozenset(second for first, second in self.neighbours if first in self.numbers) - self.numbers

    @cached_property
    def wording(self) -> Wording:
        return Wording(self.text)

    @cached_property
    def measures(self) -> Terms:
        return frozenset(_MEASURES[measure] for measure in self.wording.measures if measure in _MEASURES)

    @cached_property
    def bound(self) -> str:
        """Which kind of limit its figure is, if any: "lower", "upper" or "any"."""
        return next((name for name, pattern in _BOUNDS.items() if pattern.search(self.text)), "")

    @cached_property
    def orders(self) -> bool:
        return self.mood not in (Mood.AFFIRMS, Mood.DENIES) or bool(_ORDERS.search(self.text))

    @cached_property
    def verbs(self) -> Terms:
        """The kinds of its verbs that are too common to be terms."""
        return frozenset(name for name, pattern in _VERBS.items() if pattern.search(self.text))

    @cached_property
    def is_a_go_ahead(self) -> bool:
        return bool(_GO_AHEAD.search(self.text))

    @cached_property
    def states_a_status(self) -> bool:
        return bool(_STATUS.search(self.text))

    @cached_property
    def refers_back(self) -> bool:
        return not self.main or bool(_REFERS.search(self.text))

    @cached_property
    def adds(self) -> bool:
        """It says "also", so what was there stays."""
        return bool(_ADDS.search(self.text))

    @cached_property
    def says_instead(self) -> bool:
        return bool(_INSTEAD.search(self.text))


def stances_in(sentence: str) -> list[Stance]:
    """Without the clauses that give a reason. One that names nothing, as "that rule is gone", is about the last."""
    found: list[Stance] = []
    literals = _literals(sentence)
    for clause in _clauses(_tidied(sentence)):
        stance = _stance(clause[:_LONGEST_CLAUSE], literals)
        if stance.terms or stance.rejected:
            found.append(stance)
        elif found and stance.mood in (Mood.RETRACTS, Mood.ABANDONS, Mood.PERMITS, Mood.RELEASES):
            found[-1] = replace(found[-1], mood=stance.mood)
    return found


def terms_in(text: str) -> Iterator[str]:
    return (topic.term for topic in topics_in(_tidied(text), _literals(text)))


def _tidied(text: str) -> str:
    return _COUNTS_ONE.sub(" 1 ", normalised(punctuated(text)))


def _literals(text: str) -> Terms:
    return frozenset(" ".join(_LITERAL.findall(text)).split())


def _clauses(sentence: str) -> Iterator[str]:
    """A scope that is set off by a comma goes with the clause that it limits."""
    clauses: list[str] = []
    scope = ""
    for clause in filter(None, map(str.strip, _BREAK.split(sentence))):
        if _REASON.match(clause):
            continue
        if _ONLY_A_SCOPE.match(clause) and not any(pattern.search(clause) for _, pattern in _MOODS):
            scope += f"{clause}, "
        else:
            clauses.append(scope + clause)
            scope = ""
    yield from clauses[:-1]
    yield ", ".join(filter(None, [*clauses[-1:], scope[:-2]]))


def _stance(clause: str, literals: Terms) -> Stance:
    mood, bare = _mood(clause)
    topics = list(topics_in(_blanked(_MARKERS, bare, clause), literals))
    part = {name: _within(pattern, clause, topics) for name, pattern in _PARTS.items()}
    rejected = _terms(part["rejected"])
    terms = _terms([topic for topic in topics if topic not in part["rejected"]])
    condition = _terms(part["condition"]) - _terms([topic for topic in topics if topic not in part["condition"]])
    if (omitted := _terms(part["omitted"])) and mood in _TOWARDS_THE_OMITTED:
        mood, condition = _TOWARDS_THE_OMITTED[mood], terms - omitted
    means, place, equated = ((_terms(part[name]) & terms) - condition for name in ("chosen", "placed", "equated"))
    chosen = means or place or equated
    return Stance(
        text=clause,
        mood=mood,
        terms=terms,
        rejected=rejected - terms,
        chosen=chosen,
        means=means,
        place=place,
        condition=condition,
        scope=(_terms(part["scope"]) & terms) - chosen,
        thing=_terms(part["thing"]) & terms - condition,
        opening=topics[0].term if topics else "",
        names=_terms([topic for topic in topics if topic.is_name]),
        neighbours=tuple(
            (one.term, other.term)
            for one, other in pairwise(topics)
            if clause[one.stop : other.start].strip() in "-的个"
        ),
    )


def _mood(clause: str) -> tuple[Mood, str]:
    """With the clause less the words that show it."""
    own = _blanked(_CONTRASTS, clause, clause)
    for mood, pattern in _MOODS:
        if found := pattern.search(own):
            reversal = Mood.FORBIDS if mood is Mood.PERMITS else Mood.AFFIRMS
            return reversal if _REVERSES.search(own[: found.start()]) else mood, _blanked(pattern, own, own)
    return Mood.AFFIRMS, own


def _blanked(pattern: regex.Pattern[str], text: str, source: str) -> str:
    """With spaces wherever the pattern matches `source`, which is as long."""
    for found in pattern.finditer(source):
        text = text[: found.start()] + " " * len(found[0]) + text[found.end() :]
    return text


def _within(pattern: regex.Pattern[str], clause: str, topics: Sequence[Topic]) -> list[Topic]:
    spans = [found.span() for found in pattern.finditer(clause)]
    return [topic for topic in topics if any(start <= topic.start < stop for start, stop in spans)]


def _terms(topics: Sequence[Topic]) -> Terms:
    return frozenset(topic.term for topic in topics)
