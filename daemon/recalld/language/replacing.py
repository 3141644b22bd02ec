"""Judge from their wording whether a later turn leaves a fact as it was, or plainly replaces it."""

import re
from collections.abc import Iterable, Mapping, Set

from recalld.language import word_lists
from recalld.language.change import STATED, Wording
from recalld.language.exchanges import Exchange, Statement
from recalld.language.subjects import lacking, named_in, names_a_counterpart, swaps_a_qualifier, words_in
from recalld.language.topics import rivals_of

_LEFT_BEHIND = re.compile(word_lists.pattern("value_left_behind"), re.ASCII)
_CORRECTS = re.compile(word_lists.pattern("corrects"))
_WORDS_OF_A_VALUE = 3


def changes_nothing(old: Exchange, new: Exchange, asked: Set[str]) -> bool:
    """True of a question, a proposal, a denial, a repetition and a change to something other than what is asked."""
    return (
        _holds_the_change_back(old, new, asked & old.whole.terms)
        or _repeats(old, new)
        or _is_about_another_kind(old, new, asked)
        or _leaves_the_fact(old, new, asked)
    )


def plainly_replaces(old: Exchange, new: Exchange, asked: Mapping[str, float], least_share: float) -> bool:
    """Whether one brief message gives another value to a clause of another, which holds so much of the query."""
    if _share(old.whole, asked) < least_share:
        return False
    brief = (one for one in old.statements if one.is_brief)
    facts = [one for one in brief if _share(one.wording, asked) >= least_share]
    changes = [one for one in new.statements if one.is_brief] if facts else []
    return any(_replaces(fact, change, asked.keys()) for fact in facts for change in changes)


def sets_anew(old: Exchange, new: Exchange, asked: Set[str]) -> bool:
    """Whether the person briefly gives a figure, and later another of its kind, for something that the query names."""
    was = old.typed_claim
    if not (old.is_briefly_typed and new.is_briefly_typed and _names(new.typed_claim, asked & was.terms)):
        return False
    typed = (one.wording for one in new.statements if one.is_typed)
    return any(now.measures_anew(was) and (now.says_changed or now.sets_a_figure) for now in typed)


def puts_right(reply: str, said: str) -> bool:
    """Whether a correction gives the right value, as "I meant 6543" does and "that is wrong" does not."""
    rest = named_in(_CORRECTS.sub(" ", reply.lower(), count=1))
    return 1 <= words_in(rest) <= _WORDS_OF_A_VALUE or Wording(reply).gives_other_values(Wording(said))


def brings_back(old: Exchange, new: Exchange, earlier: Iterable[Exchange]) -> bool:
    """Whether the agent only repeats a figure from before the change that `old` made."""
    figures = new.claim.figures - old.whole.figures
    if not (figures and old.claim.says_changed) or new.typed_claim.figures or new.claim.goes_back:
        return False
    return any(figures <= one.whole.figures for one in earlier)


def _holds_the_change_back(old: Exchange, new: Exchange, subject: Set[str]) -> bool:
    claim, held_back, doubted = new.claim, new.held_back, new.typed_held_back
    if not held_back.text:
        return False
    if _changes(held_back, old) and held_back.terms & subject and not claim.terms & subject:
        return True
    # An answer that weighs a proposal has the proposal's words of change.
    if _changes(doubted, old) and doubted.terms & subject and not _changes(new.typed_claim, old):
        return not new.is_carried_out
    has_news = claim.says_changed or claim.values - old.whole.values - held_back.values
    return not (has_news or new.typed_claim.terms & subject)


def _changes(wording: Wording, old: Exchange) -> bool:
    return wording.says_changed or wording.measures_anew(old.whole)


def _repeats(old: Exchange, new: Exchange) -> bool:
    claim = new.claim
    if new.objects or claim.ends_a_value or claim.goes_back or new.typed_claim.says_changed:
        return False
    if claim.figures and claim.figures <= old.whole.figures:
        return True
    # What the agent says after the person's change may be the old value again.
    return old.typed_claim.change == STATED and claim.change != STATED and not _changes(new.typed_claim, old)


def _is_about_another_kind(old: Exchange, new: Exchange, asked: Set[str]) -> bool:
    change = new.typed_claim if new.typed_claim.says_changed else new.claim
    if names_a_counterpart(old.whole.terms, change.terms, asked):
        return True
    was, now = old.typed_claim, new.typed_claim
    return 2 * len(was.terms & now.terms) >= len(was.terms) and swaps_a_qualifier(was, now, asked)


def _leaves_the_fact(old: Exchange, new: Exchange, asked: Set[str]) -> bool:
    """Compare the clause whose subject the query names with the clauses that change something."""
    facts = [one for one in old.statements if 2 * words_in(one.subject & asked) >= max(words_in(one.subject), 2)]
    if not facts or not (changes := [one for one in new.statements if _changes(one.wording, old)]):
        return False
    fact = max(facts, key=lambda one: len(one.subject & asked))
    if all(_says_it_again(fact.wording, one.wording) for one in changes):
        return True
    if not changes[0].subject:
        return False
    if all(words_in(lacking(one.subject, old.whole.terms | asked)) >= 1 for one in changes if one.subject):
        return _is_alike_but_for_its_subject(fact, changes[0], new, asked)
    return all(_changes_another_property(fact, one, asked) for one in changes)


def _says_it_again(old: Wording, new: Wording) -> bool:
    return new.change != STATED and new.figures == old.figures and named_in(old.text) <= new.terms


def _is_alike_but_for_its_subject(fact: Statement, change: Statement, new: Exchange, asked: Set[str]) -> bool:
    """Another word for the subject proves nothing alone, as people paraphrase."""
    if _left_behind(change.wording) & fact.wording.terms or (new.typed_claim.figures and not change.is_typed):
        return False
    if fact.subject < change.subject:
        return True
    said = new.claim if change.is_typed else new.whole  # An answer takes its subject from the question.
    return words_in(lacking(fact.subject & asked, said.terms)) >= 1 and _names(change.wording, fact.wording.terms)


def _changes_another_property(fact: Statement, change: Statement, asked: Set[str]) -> bool:
    """As "the database moved to a bigger machine" does, when its port is asked for."""
    old, new = fact.wording, change.wording
    wanted = named_in(old.text) & asked - fact.subject
    if change.subject != fact.subject or words_in(wanted) < 1 or _names(new, wanted) or new.ends_a_value:
        return False
    return not new.figures if old.measures else new.change != STATED and not _picks_a_rival(old, new)


def _replaces(fact: Statement, change: Statement, asked: Set[str]) -> bool:
    old, new = fact.wording, change.wording
    if change.is_typed and _CORRECTS.match(new.text) and new.measures_anew(old):
        return _names(new, asked & old.terms)
    if not change.subject or lacking(change.subject, old.terms | asked) or not _names(new, asked & old.terms):
        return False
    if not new.says_changed:
        is_restated = change.is_typed and change.subject == fact.subject and new.follows_pattern(old)
        return is_restated and new.measures_anew(old)
    if _leaves_behind(old, new):
        return True
    if old.measures:
        return new.measures_anew(old) or (new.ends_a_value and named_in(old.text) <= new.terms)
    return change.subject == fact.subject and (_picks_a_rival(old, new) or _keeps_the_predicate(fact, change))


def _share(wording: Wording, asked: Mapping[str, float]) -> float:
    return sum(share for term, share in asked.items() if term in wording.terms)


def _names(wording: Wording, terms: Set[str]) -> bool:
    return words_in(named_in(wording.text) & terms) >= 1


def _leaves_behind(old: Wording, new: Wording) -> bool:
    """As "from npm to pnpm" does what says npm and not pnpm."""
    return bool(left := _left_behind(new)) and left <= old.terms and bool(_news(old, new))


def _left_behind(wording: Wording) -> frozenset[str]:
    return named_in(" ".join(found[0] for found in _LEFT_BEHIND.finditer(wording.lowered)))


def _picks_a_rival(old: Wording, new: Wording) -> bool:
    return any(rivals.members & old.terms for term in _news(old, new) for rivals in rivals_of(term))


def _keeps_the_predicate(fact: Statement, change: Statement) -> bool:
    """As "the branch is called trunk now" does that of "the branch is called stable"."""
    old, new = fact.wording, change.wording
    was, now = named_in(old.text) - fact.subject, named_in(new.without_change_words) - change.subject
    return bool(was & now and was - now and now - was)


def _news(old: Wording, new: Wording) -> frozenset[str]:
    return named_in(new.without_change_words) - old.terms
