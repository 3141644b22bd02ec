"""Judge whether a person's later words end a standing rule, or contradict a note."""

from functools import cached_property, lru_cache

from recalld.language import terms, word_lists
from recalld.language.announcements import Force, announcements, meant_part
from recalld.language.conflicts import Earlier, Later, later_clauses
from recalld.language.stances import stances_in, terms_in
from recalld.language.topics import rivals_of

VERSION = word_lists.version_of(3, terms.VERSION, word_lists.VERSION)
"""Changes when `changes_in` or a verdict may."""

_READ_CHARS = 1500
_CACHED_TEXTS = 4096
_LONGEST_CACHED = 6000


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
    return any(map(old.earlier.is_ended_by, new.as_a_rule if later_is_a_rule else new.announced))


def ends_only_a_part(rule: str, later: str, *, later_is_a_rule: bool = False) -> bool:
    """As "forget the pnpm rule" does with "never commit secrets, and always use pnpm"."""
    new = _read(later)
    return _read(rule).earlier.outlasts(new.as_a_rule if later_is_a_rule else new.announced)


def contradicts(note: str, later: str) -> bool:
    """Whether `later` says that something in the note does not hold, or no longer does."""
    old, new = _read(note), _read(later)
    if old.subject_terms.isdisjoint(new.subject_terms):
        return False
    return any(map(old.earlier.is_contradicted_by, new.announced))


def clear_cache() -> None:
    """Forget every text that has been read."""
    _cached.cache_clear()


class _Text:
    """A text, read as an earlier one or as a later one when that is first asked for."""

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def earlier(self) -> Earlier:
        return Earlier([stance for line in self._text[:_READ_CHARS].splitlines() for stance in stances_in(line)])

    @cached_property
    def announced(self) -> list[Later]:
        found = announcements(self._text)
        return [one for sentence, force in found for one in later_clauses(stances_in(meant_part(sentence)), force)]

    @cached_property
    def as_a_rule(self) -> list[Later]:
        return [*self.announced, *later_clauses(self.earlier.binding, Force.ORDER)]

    @cached_property
    def subject_terms(self) -> frozenset[str]:
        """With one term for each kind of tool that it names, which a text about a rival tool shares."""
        own = frozenset(terms_in(self._text[:_READ_CHARS]))  # Far cheaper than reading its clauses.
        return own.union(f"~{min(rivals.members)}" for term in own for rivals in rivals_of(term) if rivals.are_tools)


_cached = lru_cache(maxsize=_CACHED_TEXTS)(_Text)


def _read(text: str) -> _Text:
    """A paste is not kept."""
    return _cached(text) if len(text) <= _LONGEST_CACHED else _Text(text)
