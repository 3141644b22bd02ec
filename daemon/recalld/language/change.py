"""Find what in a text's wording shows that it changes a fact."""

import re
from functools import cached_property
from itertools import filterfalse

from recalld.language import word_lists
from recalld.language.figures import figures_in
from recalld.language.terms import index_terms

HINTED, STATED = 1, 2

_STATED = re.compile(word_lists.pattern("stated_change"), re.ASCII)
_CHANGE = re.compile(f"{word_lists.WORD_START}(?:{_STATED.pattern}|{word_lists.pattern('hinted_change')})", re.ASCII)
_RULED = re.compile(word_lists.pattern("before_a_ruled_verb") + r"\Z", re.ASCII | re.IGNORECASE)
_RULED_CHARS = 16
_VALUE = re.compile(r"\d+|\b[a-z][a-z0-9]*+[_./#-]\w[\w./-]*", re.ASCII)
_SETS_A_FIGURE = re.compile(rf"{word_lists.pattern('before_a_new_figure')}[$€£¥]?\d", re.ASCII)
_ENDS_A_VALUE = re.compile(word_lists.pattern("ends_a_value"), re.ASCII)
_GOES_BACK = re.compile(word_lists.pattern("goes_back"), re.ASCII)
_PATTERN_SHARE = 0.6


def change_of(lowered: str) -> int:
    """How plainly it is worded as a change: 0, HINTED or STATED."""
    grade = 0
    for found in filter(_is_a_change, _CHANGE.finditer(lowered)):
        if _STATED.match(lowered, found.start()):
            return STATED
        grade = HINTED
    return grade


def first_change(lowered: str) -> re.Match[str] | None:
    return next(filter(_is_a_change, _CHANGE.finditer(lowered)), None)


def _is_a_change(found: re.Match[str]) -> bool:
    """The verb of "never drop a table" is the subject of a rule, and changes nothing."""
    return not _RULED.search(found.string, max(found.start() - _RULED_CHARS, 0), found.start())


class Wording:
    """The terms, figures and signs of a change in one text, each read when it is first asked for."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.lowered = text.lower()

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(index_terms(self.text))

    @cached_property
    def values(self) -> frozenset[str]:
        return frozenset(_VALUE.findall(" ".join(filterfalse(str.isalpha, self.lowered.split()))))

    @cached_property
    def change(self) -> int:
        return change_of(self.lowered)

    @property
    def says_changed(self) -> bool:
        return bool(self.change)

    @property
    def without_change_words(self) -> str:
        return _CHANGE.sub(" ", self.lowered)

    @property
    def ends_a_value(self) -> bool:
        """As "no longer on 5432" does, which names no other."""
        return bool(_ENDS_A_VALUE.search(self.lowered))

    @property
    def goes_back(self) -> bool:
        return bool(_GOES_BACK.search(self.lowered))

    @property
    def numbers_changed(self) -> frozenset[str]:
        """Those that name what changed, and are no value: the 137 of "tenant 137 moved to cluster 2"."""
        change = first_change(self.lowered)
        return frozenset(filter(str.isdigit, index_terms(self.lowered[: change.start()] if change else "")))

    @cached_property
    def sets_a_figure(self) -> bool:
        """As "make it 20" and "放到 50" do."""
        return bool(self.figures and _SETS_A_FIGURE.search(self.lowered))

    @cached_property
    def figures(self) -> frozenset[tuple[str, str]]:
        """The measure and the value of each quantity."""
        return frozenset((one.measure, one.value) for one in figures_in(self.lowered) if one.kind == "quantity")

    @cached_property
    def measures(self) -> frozenset[str]:
        return frozenset(measure for measure, _ in self.figures if measure)

    def follows_pattern(self, old: "Wording") -> bool:
        """As "Build 138 is green" does "Build 137 is green", however common those words are in the store."""
        ours, theirs = ({term for term in one.terms if term.isalpha()} for one in (self, old))
        return len(ours & theirs) > _PATTERN_SHARE * max(len(ours), len(theirs))

    def gives_other_values(self, old: "Wording") -> bool:
        return bool(old.values - self.values and self.values - old.values)

    def measures_anew(self, old: "Wording") -> bool:
        """Whether it gives another figure for a kind of quantity that the old one gave."""
        return any(measure in old.measures for measure, _ in self.figures - old.figures)
