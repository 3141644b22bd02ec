"""The ways in which a later clause can conflict with an earlier one.

A rule that falls wrongly is lost quietly, so each asks for the same subject, and a narrower subject ends nothing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from recalld.language.announcements import Force, force_of
from recalld.language.stances import Mood, Stance, Terms
from recalld.language.topics import SUBJECT_NOUNS, Rivals, rivals_of, specific, weight

_HALF = 0.5
_MOST = 0.6
_AGAINST = (Mood.FORBIDS, Mood.ABANDONS, Mood.DENIES)


@dataclass(frozen=True)
class Later:
    """A later clause, with what the rest of its sentence adds."""

    stance: Stance
    force: Force
    """That of its sentence."""
    lasts: bool
    """Whether that force reaches it. The "now" of "it passes now, so skip the tests" does not."""
    context: Terms
    """The terms of the whole sentence."""
    upheld: Terms
    """What the sentence's other clauses choose."""
    referred: Terms
    """What its "it" may stand for: the terms of the clause before."""


def later_clauses(stances: Sequence[Stance], force: Force) -> Iterator[Later]:
    for at, stance in enumerate(stances):
        lasts = force is Force.ORDER or len(stances) == 1 or bool(force_of(stance.text))
        others = (one for one in stances if one is not stance and one.mood is Mood.AFFIRMS)
        upheld = frozenset(term for one in others for term in one.chosen)
        refers = at and stance.refers_back and stance.mood is not Mood.AFFIRMS
        yield Later(stance, force, lasts, _terms_of(stances), upheld, stances[at - 1].terms if refers else frozenset())


class Earlier:
    """The clauses of a rule or a note."""

    def __init__(self, stances: Sequence[Stance]) -> None:
        self.stances = stances
        self.binding = [stance for at, stance in enumerate(stances) if not at or stance.orders]
        """Those of a rule that order something. The others explain it."""
        self.terms = _terms_of(stances)
        self.affirmed = frozenset(term for one in stances if one.mood not in _AGAINST for term in one.terms)

    def is_ended_by(self, later: Later) -> bool:
        return later.force > Force.FACT and any(_Pair(self, old, later, False).conflicts() for old in self.binding)

    def outlasts(self, later: Sequence[Later]) -> bool:
        """Whether these end some of its clauses, and another orders something that has nothing to do with them."""
        ended = [old for old in self.binding if any(_Pair(self, old, one, False).conflicts() for one in later)]
        touched = _terms_of(ended).union(*(one.context for one in later))
        touched = touched.union(*(rivals.members for term in touched for rivals in rivals_of(term)))
        return bool(ended) and any(_is_a_rule_apart(old, touched) for old in self.binding if old not in ended)

    def is_contradicted_by(self, later: Later) -> bool:
        return any(_Pair(self, old, later, True).conflicts() for old in self.stances)


def _terms_of(stances: Sequence[Stance]) -> Terms:
    return frozenset(term for stance in stances for term in stance.terms | stance.rejected)


def _is_a_rule_apart(stance: Stance, touched: Terms) -> bool:
    """The "never Kubernetes" of "use Nomad, never Kubernetes" only names what was not chosen."""
    is_an_order = stance.mood is Mood.AFFIRMS or (stance.mood is Mood.FORBIDS and not stance.main <= stance.names)
    return is_an_order and stance.orders and _share(specific(stance.main), touched) <= _HALF


def _share(part: Terms, among: Terms) -> float:
    """How much of `part` is there. All of nothing is."""
    return weight(part & among) / weight(part) if part else 1


def _jobs(terms: Terms) -> Terms:
    return frozenset(word for term in terms for rivals in rivals_of(term) for word in rivals.job)


def _kind(choice: Terms, stance: Stance) -> Literal["flag", "path", "listed", "name", "word"]:
    """One choice takes the place of another of its kind."""
    if any(term.startswith("-") for term in choice):
        return "flag"
    if any("/" in term for term in choice):
        return "path"
    if any(map(rivals_of, choice)):
        return "listed"
    return "name" if choice & stance.names else "word"


class _Pair:
    """An earlier clause and a later one, with a test for each way in which they can conflict."""

    def __init__(self, earlier: Earlier, old: Stance, later: Later, is_note: bool) -> None:
        self.earlier, self.old, self.later, self.new, self.is_note = earlier, old, later, later.stance, is_note
        if meant := later.referred & earlier.terms:
            self.new = replace(self.new, terms=self.new.terms | meant)
        self.ordered = later.force is Force.ORDER

    def conflicts(self) -> bool:
        if self.new.mood is Mood.RETRACTS:
            return self._retracts()
        if self._gives_another_figure():
            return True
        if self.later.force is Force.IMPLIED and not (self.is_note or self.new.mood in (Mood.PERMITS, Mood.RELEASES)):
            return False
        if self.old.mood in _AGAINST:
            return self._lifts_the_ban(self.old.thing or self.old.terms)
        if self.old.mood is Mood.RELEASES:
            return self.new.mood is Mood.AFFIRMS and self._lifts_the_ban(self.old.terms)
        if self.new.mood is Mood.PERMITS:
            return bool(self.old.rejected) and self._lifts_the_ban(self.old.rejected)
        return self._gives_it_up() or self._calls_it_off() or self._picks_a_rival() or self._picks_another()

    def _same_subject(self, value: Terms = frozenset(), implied: Terms = frozenset()) -> bool:
        """Whether the later clause, apart from its value, is about nothing else and nothing narrower."""
        subject = self.new.terms - value
        foreign = subject - self.earlier.terms - implied
        # ".env files" are no more than ".env".
        if foreign & SUBJECT_NOUNS - {second for first, second in self.new.neighbours if not first.isalnum()}:
            return False
        if not (own := specific(foreign)):
            return True
        unnamed = (self.old.names & self.old.main) - self.old.chosen - self.later.context
        if unnamed or self.new.opening in own or own & (self.new.scope | self.new.condition | self.new.names):
            return False
        shared = subject - own
        qualifies = any(first in own and second in shared for first, second in self.new.neighbours)
        return not qualifies and weight(shared) > weight(own)

    def _names(self, subject: Terms) -> bool:
        """Whether the later sentence names this subject. A note's opening sets it apart, and the rest is detail."""
        context = self.later.context
        by_its_opening = self.is_note and self.old.opening in subject & context and self.old.opening.isascii()
        return weight(subject & context) >= 1 and (by_its_opening or _share(subject, context) >= _HALF)

    def _same_action(self) -> bool:
        """As running the tests and writing them are not."""
        return not (self.old.verbs and self.new.verbs and self.old.verbs.isdisjoint(self.new.verbs))

    def _adds_nothing(self) -> bool:
        return not specific(self.new.terms - self.earlier.terms)

    def _retracts(self) -> bool:
        """As "forget what I said about semicolons" does."""
        named = self.new.terms | self.new.rejected
        meant = named & (self.old.main | self.old.rejected)
        return weight(meant) >= 1 and self._same_subject() and _share(named, self.earlier.terms) > _MOST

    def _gives_another_figure(self) -> bool:
        old, new = self.old, self.new
        if not (old.numbers - new.numbers and new.numbers - self.earlier.terms and self._figures_compete()):
            return False
        subject = old.terms - old.numbers - old.units or old.units
        own = new.terms - new.numbers - new.units
        named = new.terms if own else self.later.context
        enough = weight(subject & named) >= 1 and self._names(subject)
        # "One approval is enough" names its subject by what it counts.
        counts_the_same = (
            bool(old.units & new.units) and not old.measures and self.later.context <= new.numbers | old.terms
        )
        return (enough or (counts_the_same and not own)) and self._same_subject(new.numbers | new.units)

    def _figures_compete(self) -> bool:
        old, new = self.old, self.new
        if new.adds or new.mood is Mood.RELEASES or any(one.mood in _AGAINST and not one.bound for one in (old, new)):
            return False
        if new.measures and new.measures.isdisjoint(old.measures):
            return False
        if old.units and new.units and old.units.isdisjoint(new.terms) and not new.measures:
            return False
        labels = new.wording.numbers_changed & new.numbers
        if {old.bound, new.bound} == {"lower", "upper"} or (new.numbers - labels and labels - self.earlier.terms):
            return False
        # "Coverage is 72% now" measures, and sets no limit.
        return bool(not old.bound or new.bound or new.orders or self.ordered or self.later.force is Force.IMPLIED)

    def _lifts_the_ban(self, banned: Terms) -> bool:
        """As "it's fine to deploy on Fridays now" does, and an order to do what was banned."""
        old, new = self.old, self.new
        if not (self.later.lasts and self._same_subject() and self._same_action()):
            return False
        if new.main.isdisjoint(old.main | old.rejected) or _share(banned, new.terms) <= _MOST:
            return False
        if (old.names | old.numbers) & banned - new.terms:
            return False
        whole = specific(banned) <= new.terms
        if new.mood is Mood.PERMITS:
            # "You can commit now" lets one commit through.
            return self.ordered or not new.is_a_go_ahead
        meant = bool(new.chosen & banned) or (
            not new.rejected and (self.is_note or self.ordered or new.states_a_status)
        )
        return new.mood is Mood.AFFIRMS and meant and whole and self._adds_nothing()

    def _gives_it_up(self) -> bool:
        """As "we moved from jest to vitest" does, if jest is what was prescribed."""
        old, new = self.old, self.new
        if new.mood is Mood.ABANDONS:
            dropped = new.main - new.scope
            value = dropped.union(*(rivals.members for term in dropped for rivals in rivals_of(term)))
        else:
            dropped, value = (
                new.rejected,
                new.numbers | (new.chosen or new.main if self._replaces_in_kind() else new.chosen),
            )
        if not (dropped and specific(dropped) | dropped & SUBJECT_NOUNS <= old.terms and self.later.lasts):
            return False
        if new.mood in (Mood.FORBIDS, Mood.DENIES) or (dropped <= old.numbers and old.terms.isdisjoint(new.terms)):
            return False
        return weight(specific(dropped) & self._prescribed()) >= 1 and self._same_subject(value, _jobs(dropped))

    def _replaces_in_kind(self) -> bool:
        """Whether what it gives up was a way of doing the same thing, and not just a thing that both name."""
        return self.ordered or not self.old.main.isdisjoint(self.new.main)

    def _prescribed(self) -> Terms:
        """What the earlier clause asks for, as against what it only mentions."""
        old = self.old
        if self.is_note:
            return old.main
        unscoped = old.main - old.scope
        return old.chosen | (unscoped & old.names) or (unscoped if self._replaces_in_kind() else frozenset())

    def _calls_it_off(self) -> bool:
        """As "no need to run the linter any more" does."""
        old, new = self.old, self.new
        if new.mood not in (Mood.FORBIDS, Mood.RELEASES) and not (self.is_note and new.mood is Mood.DENIES):
            return False
        # "No need to run the tests now" is about the moment.
        general = self.ordered or self.is_note or new.states_a_status or bool(old.condition & new.condition)
        if not (general and self.later.lasts and self._same_subject() and self._same_action()):
            return False
        if new.terms & old.rejected or (new.mood is not Mood.RELEASES and not self._adds_nothing()):
            return False
        asked = old.chosen | old.place or old.thing or old.main - old.scope
        shared = asked & new.main
        most = _share(asked, shared) >= _HALF if old.condition & new.condition else _share(asked, shared) > _HALF
        return weight(shared) >= 1 and (most or bool(shared & old.names))

    def _picks_a_rival(self) -> bool:
        """As "from now on use pnpm" does after "always use npm"."""
        picks = self.new.main - self.earlier.affirmed
        return any(self._displaces(one, rivals) for one in picks for rivals in rivals_of(one)) and self._chooses()

    def _displaces(self, picked: str, rivals: Rivals) -> bool:
        old, new, context = self.old, self.new, self.later.context
        held = rivals.members & old.main
        if not held or held & (new.terms | self.later.upheld):
            return False
        subject = specific(old.main - held - rivals.job - old.numbers)
        if rivals.are_tools:
            covered = _share(subject & old.scope, context) >= _HALF
        else:
            is_the_value = picked in new.chosen or not (new.chosen or new.numbers)
            covered = is_the_value and bool((old.terms - held) & context) and _share(subject, context) >= _HALF
        # A tool with two jobs may be given both, but not only the other one.
        jobs = _jobs(frozenset([picked])) if rivals.job & new.terms else rivals.job
        return covered and self._same_subject(new.numbers | {picked}, jobs)

    def _picks_another(self) -> bool:
        """The same subject with another means or place, where no list says that the two are rivals."""
        old, new = self.old, self.new
        if not (self._chooses() and self._same_action()) or new.rejected - self.earlier.terms:
            return False
        # With "now", a like phrase replaces. With "from now on", it as often adds a second demand.
        now = self.later.force is Force.NOW
        # Tests that were moved to the top are still written with fixtures.
        moved = new.says_instead and bool(self.is_note or old.place or old.chosen & old.names)
        return (
            self._replaces(old.chosen, new.chosen, moved)
            or self._replaces(old.means, new.means, now)
            or self._replaces(old.place, new.place, now)
        )

    def _replaces(self, held: Terms, picked: Terms, plainly: bool) -> bool:
        old, new = self.old, self.new
        was, now = specific(held - new.terms - self.later.upheld), specific(picked - self.earlier.affirmed)
        if not (was and now):
            return False
        if now <= old.rejected:
            return self._same_subject(picked)
        kinds = {_kind(was, old), _kind(now, new)}
        if kinds == {"listed"} or (len(kinds) > 1 and not (self.is_note and plainly)):
            return False
        if kinds == {"word"} and not plainly:
            return False
        subject = old.main - held
        closely = self.is_note or kinds != {"word"} or _share(subject, self.later.context) > _MOST
        return closely and self._names(subject) and self._same_subject(picked)

    def _chooses(self) -> bool:
        new = self.new
        meant = self.is_note or self.ordered or bool(new.chosen)
        return new.mood is Mood.AFFIRMS and meant and not new.adds
