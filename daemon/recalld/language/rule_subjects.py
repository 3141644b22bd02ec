"""Tell what a rule is about, and whether two wordings say the same."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import regex

from recalld.language import word_lists
from recalld.language.clauses import clauses_of
from recalld.language.terms import index_terms, query_terms

_LONGEST_CHARS = 1000
_SHARED = 0.6
_SAME_ACTS = word_lists.table("same_acts")
_ORDERING = word_lists.words("ordering")
_FRAMING = frozenset(index_terms(" ".join(word for word in word_lists.words("rule_framing") if word.isascii())))
_UNSPACED_FRAMING = regex.compile(word_lists.any_of(w for w in word_lists.words("rule_framing") if not w.isascii()))
_ACT = regex.compile(rf"(?<![a-z]){word_lists.any_of(_SAME_ACTS)}")
_ORDER = regex.compile(rf"(?<![a-z]){word_lists.any_of(_ORDERING)}")
_SENTENCE_END = regex.compile(r"[.!?]+(?:\s|$)|[。！？\n]")
_DENIES_THE_REST, _DENIES_THE_WHOLE, _NO_BAN, _ASIDE = (
    regex.compile(word_lists.pattern(name))
    for name in ("denies_the_rest", "denies_the_whole", "gives_no_ban", "opens_an_aside")
)
_EXCEPTION = regex.compile(word_lists.marker("makes_an_exception"))


@dataclass(frozen=True)
class _Content:
    terms: tuple[str, ...]
    """In their order."""
    subject: frozenset[str]
    wanted: frozenset[str]
    banned: frozenset[str]
    ordering: frozenset[str]
    has_exception: bool


def subject_of(quote: str) -> frozenset[str]:
    """Its terms, without its reason and the words that only make it a rule. Quotes that say the same share one."""
    return _content(quote[:_LONGEST_CHARS]).subject


def says_the_same(a: str, b: str) -> bool:
    """Whether two quotes want and ban the same things. Not if one has another word in a word's place."""
    one, other = _content(a[:_LONGEST_CHARS]), _content(b[:_LONGEST_CHARS])
    shared = one.subject & other.subject
    if not shared:
        return a == b
    if len(shared) < _SHARED * max(len(one.subject), len(other.subject)) or one.has_exception != other.has_exception:
        return False
    if one.ordering and other.ordering and one.ordering != other.ordering:
        return False
    if any(not (term in one.wanted & other.wanted or term in one.banned & other.banned) for term in shared):
        return False
    return not _slots(one.terms, shared) & _slots(other.terms, shared)


def bans_what_is_wanted(banning: str, wanting: str) -> bool:
    """As "never force-push" does with "force-push"."""
    one, other = _content(banning[:_LONGEST_CHARS]), _content(wanting[:_LONGEST_CHARS])
    return len(other.wanted & (one.banned - other.banned)) > _SHARED * len(other.wanted)


def clear_cache() -> None:
    _content.cache_clear()


@lru_cache(maxsize=2048)
def _content(quote: str) -> _Content:
    lowered = _NO_BAN.sub(" ", quote.lower().replace("’", "'"))
    clauses = [clause for sentence in _SENTENCE_END.split(lowered) for clause in clauses_of(sentence)]
    terms: list[str] = []
    wanted: set[str] = set()
    banned: set[str] = set()
    under_a_ban = False
    for clause in [kept for clause in clauses if (kept := _ASIDE.split(clause, 1)[0])] or clauses:
        denial = _DENIES_THE_REST.search(clause)
        at = 0 if under_a_ban or _DENIES_THE_WHOLE.search(clause) else denial.start() if denial else len(clause)
        before, after = _terms(clause[:at]), _terms(_DENIES_THE_REST.sub(" ", _DENIES_THE_WHOLE.sub(" ", clause[at:])))
        under_a_ban |= bool(denial) and not after and clause.rstrip().endswith((":", "："))
        terms += before + after
        wanted.update(before)
        banned.update(after)
    ordering, has_exception = frozenset(_ORDER.findall(lowered)), bool(_EXCEPTION.search(lowered))
    return _Content(tuple(terms), frozenset(terms), frozenset(wanted), frozenset(banned), ordering, has_exception)


def _terms(text: str) -> list[str]:
    bare = _UNSPACED_FRAMING.sub(" ", _ACT.sub(lambda act: _SAME_ACTS[act[0]], text))
    return [term for term, weight in query_terms(bare).items() if weight == 1 and term not in _FRAMING]


def _slots(terms: Sequence[str], shared: frozenset[str]) -> set[tuple[str, str]]:
    """Where it has terms of its own: after which shared term, and before which."""
    slots = set()
    for side, ordered in (("after", terms), ("before", terms[::-1])):
        neighbour = ""
        for term in ordered:
            if term in shared:
                neighbour = term
            elif neighbour:
                slots.add((side, neighbour))
    return slots
