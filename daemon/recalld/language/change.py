"""What in a turn's wording shows that it changes a fact. No pattern names a subject."""

import re
from functools import cached_property
from itertools import filterfalse

from recalld.language.terms import STOP_WORDS, index_terms

CHANGE = re.compile(
    r"""\b(?:now|no\ longer|any\ ?more|instead|actually|correction|from\ here\ on|going\ forward|as\ of|these\ days
        |switch\w*|swap\w*|moved?|changed?|replac\w+|bump\w*|raised?|lower(?:ed)?|reduced?|increased?|extend(?:ed)?
        |shorten(?:ed)?|renamed?|migrated?|ported|converted|(?:up|down)graded?|updated?|corrected|revert(?:ed)?
        |drop(?:ped)?|retired|deprecated|archived|back\ to)\b
    |[改换迁]|切到|调[到成整高低]|[升降提给加减][到级]|以后|今后|现在|不再|别再|不用了|放宽|收紧|延长|缩短|更新|更正|废弃|下线""",
    re.VERBOSE | re.ASCII,
)
_VALUE = re.compile(r"\d+|\b[A-Za-z][A-Za-z0-9]*+[_./#-]\w[\w./-]*", re.ASCII)
_FIGURE = re.compile(r"([$€£¥]?)(?<![\w.#-])(\d++(?:[.,:]\d++)*+) ?(%|[a-z]++|个?[\u4e00-\u9fff]|)", re.ASCII)
_TIME_IN_WORDS = re.compile(
    r"(\b(?:an?|one|two|three|four|five|six|ten) |[一两二三四五六七八九十半]个?)"
    r"((?:minute|hour|day|week|month|year)s?\b|分(?=钟)|小(?=时)|[秒天周]|(?<=个)月)",
    re.ASCII,
)
_SETS_A_FIGURE = re.compile(r"(?:\b(?:to|at|after|every|it|them|that|for) |[到成为至] ?)[$€£¥]?\d", re.ASCII)
_PATTERN_SHARE = 0.6
_MEASURES = {
    unit: measure
    for measure, units in {
        "moment": "ms s sec secs second seconds m min mins minute minutes 毫 秒 分",
        "span": "h hr hrs hour hours d day days week weeks month months year years 小 个小 天 周 月 个月",
        "size": "k kb kib mb mib g gb gib tb byte bytes 兆",
        "clock": "am pm 点",
        "money": "元 块",
    }.items()
    for unit in units.split()
}


class Wording:
    def __init__(self, text: str) -> None:
        self.text = text
        self.lowered = text.lower()

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(index_terms(self.text))

    @cached_property
    def values(self) -> frozenset[str]:
        return frozenset(_VALUE.findall(" ".join(filterfalse(str.isalpha, self.text.split()))))

    @cached_property
    def says_changed(self) -> bool:
        return bool(CHANGE.search(self.lowered))

    @property
    def numbers_changed(self) -> frozenset[str]:
        """Those that name what changed, and are no value: the 137 of "tenant 137 moved to cluster 2"."""
        change = CHANGE.search(self.lowered)
        return frozenset(filter(str.isdigit, index_terms(self.lowered[: change.start()] if change else "")))

    @cached_property
    def sets_a_figure(self) -> bool:
        """As "make it 20" and "放到 50" do."""
        return bool(_SETS_A_FIGURE.search(self.lowered))

    @cached_property
    def figures(self) -> frozenset[tuple[str, str]]:
        """Each with what it measures, so that "48 hours" is seen to go with "3 days" and not with "3 MB"."""
        in_words = [("", figure, unit) for figure, unit in _TIME_IN_WORDS.findall(self.lowered)]
        return frozenset((_measure(*found), found[1]) for found in [*_FIGURE.findall(self.lowered), *in_words])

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


def _measure(currency: str, figure: str, unit: str) -> str:
    if currency:
        return "money"
    if ":" in figure:
        return "clock"
    if unit in _MEASURES:
        return _MEASURES[unit]
    if unit != "%" and ("." in figure or len(figure) > 3):
        return "version" if "." in figure else "number"
    return "" if unit.isascii() and unit in STOP_WORDS else unit
