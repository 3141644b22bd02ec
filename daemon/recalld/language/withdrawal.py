"""Judge whether a person's later words end a standing rule, or contradict a note.

A rule that falls wrongly is lost quietly, so each test asks for the same subject, and a narrower one ends nothing.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from recalld.language import terms, word_lists
from recalld.language.announcements import Force, announcements, without_quotations
from recalld.language.stances import Mood, Stance, Terms, stances_in
from recalld.language.topics import rivals_of, specific, weight

VERSION = word_lists.version_of(1, terms.VERSION, word_lists.VERSION)
"""Changes when `changes_in` or a verdict may."""

_READ_CHARS = 1500
_CACHED_TEXTS = 4096
_MOST = 0.6
_NEARLY_ALL = 0.75
_AGAINST = (Mood.FORBIDS, Mood.ABANDONS, Mood.DENIES)


def changes_in(text: str) -> tuple[str, ...]:
    """The few sentences of a person's message that could end a rule or contradict a note, verbatim."""
    return tuple(sentence for sentence, _ in announcements(text))


def subject_terms(text: str) -> frozenset[str]:
    """`ends` and `contradicts` are false for two texts that share none of these."""
    return _read(text).subject_terms


def ends(rule: str, later: str, *, later_is_a_rule: bool = False) -> bool:
    """Whether `later` replaces or withdraws the rule. If it is known to be a rule, it need not say that it lasts."""
    old, new = _read(rule), _read(later)
    if old.subject_terms.isdisjoint(new.subject_terms):
        return False
    said = new.as_a_rule if later_is_a_rule else new.announced
    return any(_Pair(old, one, other).conflicts() for other in said if other.force > Force.FACT for one in old.binding)


def contradicts(note: str, later: str) -> bool:
    """Whether `later` says that something in the note does not hold, or no longer does."""
    old, new = _read(note), _read(later)
    if old.subject_terms.isdisjoint(new.subject_terms):
        return False
    return any(_Pair(old, one, other, is_note=True).conflicts() for other in new.announced for one in old.stances)


def clear_cache() -> None:
    """Forget every text that has been read."""
    _cached.cache_clear()


@dataclass(frozen=True)
class _Said:
    """A later clause, with what the rest of its sentence adds."""

    stance: Stance
    force: Force
    context: Terms
    """The terms of the whole sentence."""
    upheld: Terms
    """What the sentence's other clauses affirm as a choice."""


class _Text:
    """A text, read as an earlier one or as a later one when that is first asked for."""

    def __init__(self, text: str) -> None:
        self._text = text[:_READ_CHARS]
        self._announcements = announcements(text) if len(text) > _READ_CHARS else None

    @cached_property
    def stances(self) -> list[Stance]:
        return [stance for line in self._text.splitlines() for stance in stances_in(line)]

    @cached_property
    def binding(self) -> list[Stance]:
        """The clauses of a rule that order something. The others explain it."""
        return [stance for at, stance in enumerate(self.stances) if not at or stance.orders]

    @cached_property
    def terms(self) -> Terms:
        return _terms_of(self.stances)

    @cached_property
    def affirmed(self) -> Terms:
        return frozenset(term for one in self.stances if one.mood not in _AGAINST for term in one.terms)

    @cached_property
    def announced(self) -> list[_Said]:
        found = announcements(self._text) if self._announcements is None else self._announcements
        return [said for sentence, force in found for said in _said(stances_in(without_quotations(sentence)), force)]

    @cached_property
    def as_a_rule(self) -> list[_Said]:
        return [*self.announced, *_said(self.binding, Force.ORDER)]

    @cached_property
    def subject_terms(self) -> Terms:
        own = self.terms.union(*(said.context for said in self.announced))
        return own.union(f"~{min(rivals.members)}" for term in own for rivals in rivals_of(term) if rivals.are_tools)


_cached = lru_cache(maxsize=_CACHED_TEXTS)(_Text)


def _read(text: str) -> _Text:
    """A paste is not kept."""
    return _cached(text) if len(text) <= 4 * _READ_CHARS else _Text(text)


def _terms_of(stances: list[Stance]) -> Terms:
    return frozenset(term for stance in stances for term in stance.terms | stance.rejected)


def _said(stances: list[Stance], force: Force) -> Iterator[_Said]:
    for stance in stances:
        others = (one for one in stances if one is not stance and one.mood is Mood.AFFIRMS)
        yield _Said(stance, force, _terms_of(stances), frozenset(term for one in others for term in one.chosen))


def _share(part: Terms, among: Terms) -> float:
    """How much of `part` is there. All of nothing is."""
    return weight(part & among) / weight(part) if part else 1


class _Pair:
    """An earlier clause and a later one, with a test for each way in which they can conflict."""

    def __init__(self, text: _Text, old: Stance, said: _Said, *, is_note: bool = False) -> None:
        self.text, self.old, self.said, self.new, self.is_note = text, old, said, said.stance, is_note

    def conflicts(self) -> bool:
        if self.new.mood is Mood.RETRACTS:
            return self._retracts()
        if self._gives_another_figure():
            return True
        if self.said.force is Force.NEW_FIGURE and not self.is_note:
            return False
        if self.old.mood in _AGAINST:
            return self._lifts_the_ban()
        if self.old.mood is Mood.RELEASES:
            return self.new.mood is Mood.AFFIRMS and self._lifts_the_ban()
        return self._gives_it_up() or self._calls_it_off() or self._picks_a_rival() or self._picks_another()

    def _same_subject(self, value: Terms = frozenset(), implied: Terms = frozenset()) -> bool:
        """Whether the later clause, apart from its value, is about nothing else and nothing narrower."""
        subject = self.new.terms - value
        own = subject - self.text.terms - implied
        if not (own := specific(own)):
            return True
        if own & (self.new.scope | self.new.condition | self.new.names):
            return False
        shared = subject - own
        qualifies = any(first in own and second in shared for first, second in self.new.neighbours)
        return not qualifies and weight(shared) >= 2 * weight(own)

    def _retracts(self) -> bool:
        """As "forget what I said about semicolons" does."""
        named = self.new.terms | self.new.rejected
        meant = specific(named & (self.old.main | self.old.rejected))
        return weight(meant) >= 1 and self._same_subject() and _share(named, self.text.terms) > _MOST

    def _gives_another_figure(self) -> bool:
        old, new = self.old, self.new
        if not (old.numbers - new.numbers and new.numbers - self.text.terms) or new.adds:
            return False
        if any(one.mood in _AGAINST and not one.bound for one in (old, new)) or new.mood is Mood.RELEASES:
            return False
        if old.measures and new.measures and old.measures.isdisjoint(new.measures):
            return False
        if {old.bound, new.bound} == {"lower", "upper"} or not new.wording.numbers_changed <= self.text.terms:
            return False
        # "Coverage is 72% now" measures, and sets no limit.
        if old.bound and not (new.bound or self.said.force in (Force.ORDER, Force.NEW_FIGURE) or new.orders):
            return False
        subject = old.terms - old.numbers
        named = self.said.context if weight(new.terms - new.numbers) < 1 else new.terms
        enough = weight(subject & named) >= 1 and _share(subject, self.said.context) >= 0.5
        return enough and self._same_subject(new.numbers)

    def _lifts_the_ban(self) -> bool:
        """As "it's fine to deploy on Fridays now" does, and an order to do what was banned."""
        old, new = self.old, self.new
        if new.mood not in (Mood.PERMITS, Mood.AFFIRMS) or not self._same_subject() or old.main.isdisjoint(new.main):
            return False
        banned = old.banned or old.terms
        if (old.names | old.numbers) & banned - new.terms:
            return False
        if new.mood is Mood.PERMITS:
            return _share(banned, new.terms) > _MOST
        meant = self.is_note or self.said.force is Force.ORDER or new.orders or bool(new.chosen & banned)
        if new.rejected and not new.chosen & banned:
            return False
        return meant and specific(banned) <= new.terms and _share(banned, new.terms) > _MOST and self._adds_nothing()

    def _adds_nothing(self) -> bool:
        return not specific(self.new.terms - self.text.terms)

    def _gives_it_up(self) -> bool:
        """As "we moved from jest to vitest" does, if jest is what was prescribed."""
        old, new = self.old, self.new
        if new.mood is Mood.ABANDONS:
            dropped = value = (new.chosen or new.main - new.scope) - new.scope
        else:
            dropped, value = new.rejected, new.chosen | new.numbers
        if not dropped or not specific(dropped) <= old.terms or new.mood in (Mood.FORBIDS, Mood.DENIES):
            return False
        prescribed = (
            old.main if self.is_note else old.chosen | (old.main - old.scope) & old.names or old.main - old.scope
        )
        if all(term[0].isdigit() for term in dropped) and old.terms.isdisjoint(new.terms):
            return False
        job = frozenset(term for one in dropped for rivals in rivals_of(one) for term in rivals.job)
        return weight(specific(dropped) & prescribed) >= 1 and self._same_subject(value, job)

    def _calls_it_off(self) -> bool:
        """As "no need to run the linter any more" does."""
        old, new = self.old, self.new
        if new.mood not in (Mood.FORBIDS, Mood.RELEASES) and not (self.is_note and new.mood is Mood.DENIES):
            return False
        if not self._same_subject() or (new.mood is not Mood.RELEASES and not self._adds_nothing()):
            return False
        asked = old.chosen if old.chosen & new.main else old.main - old.scope
        return weight(asked & new.main) >= 1 and _share(asked, new.main) >= 0.5 and not new.terms & old.rejected

    def _picks_a_rival(self) -> bool:
        """As "from now on use pnpm" does after "always use npm"."""
        old, new = self.old, self.new
        if not self._makes_a_choice():
            return False
        for picked in new.main - self.text.affirmed:
            for rivals in rivals_of(picked):
                held = rivals.members & old.main
                if not held or held & (new.terms | self.said.upheld):
                    continue
                subject = specific(old.main - held - rivals.job - old.numbers)
                if rivals.are_tools:
                    covered = _share(subject & old.scope, self.said.context) >= 0.5
                else:
                    named = not (old.terms - held).isdisjoint(self.said.context)
                    covered = named and _share(subject, self.said.context) >= 0.5
                if covered and self._same_subject(new.numbers | {picked}, rivals.job):
                    return True
        return False

    def _picks_another(self) -> bool:
        """The same subject with another means or place, where no list says that the two are rivals."""
        old, new = self.old, self.new
        was, now = specific(old.chosen - new.terms - self.said.upheld), specific(new.chosen - self.text.affirmed)
        if not (was and now and self._makes_a_choice()) or new.rejected - self.text.terms:
            return False
        if now <= old.rejected:
            return self._same_subject(new.chosen)
        if any(map(rivals_of, was)) and (any(map(rivals_of, now)) or not new.says_instead):
            return False
        if not (new.says_instead or (was & old.names and now & new.names)):
            return False
        subject = old.main - old.chosen
        named = weight(subject & self.said.context) >= 1 and _share(subject, self.said.context) > _MOST
        return named and self._same_subject(new.chosen)

    def _makes_a_choice(self) -> bool:
        new = self.new
        meant = self.is_note or self.said.force is Force.ORDER or bool(new.chosen)
        return new.mood is Mood.AFFIRMS and meant and not new.adds
