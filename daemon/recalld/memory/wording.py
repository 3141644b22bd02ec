"""The small differences that change what a text says, however alike the rest of it is."""

import re
import unicodedata

import regex

from recalld.search import stopwords

_NUMBER_WORDS = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|fifteen|twenty|thirty|forty|fifty|sixty"
    "|hundred|thousand|million|once|twice|half|first|second|third|true|false"
    "|(?:mon|tues|wednes|thurs|fri|satur|sun)days?"
)
_FIGURE = re.compile(
    rf"(?<![\w)])-\d+(?:\.\d+)*|\d+(?:\.\d+)*|\b(?:{_NUMBER_WORDS})\b"
    r"|一(?![下些起定律直样般致切])"
    r"|[零二两三四五六七八九十百千万亿半]",
    re.ASCII,
)
_NEGATION = re.compile(
    r"\b(?:no|not|never|none|nor|neither|nothing|nobody|without|cannot|avoid|stop|disabled?|off"
    r"|(?:do|does|did|is|are|was|ca|wo|should|must)nt)\b|n't\b|!=|[不没别无非未勿禁莫]",
    re.ASCII,
)
_TOKEN = regex.compile(r"[-./@#$~]*+[[\w]--\p{Han}]++(?:[-./:@]++[[\w]--\p{Han}]++)*+[+#]*+|\p{Han}", regex.V1)
_CODE = re.compile(r"`([^`]+)`")
_MARKED = re.compile(r"[\d_\-./:@#$~+]|.[A-Z]")
# What follows one of these has a role: "tabs over spaces" is not "spaces over tabs".
_PIVOTS = frozenset(
    "over than to from before after into instead not never no with without above below".split()
) | frozenset("成比到从前后不先再")


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower().replace("’", "'")


def figures(text: str) -> tuple[str, ...]:
    """Its numbers, in digits or in words, and its weekdays, in order."""
    return tuple(_FIGURE.findall(_folded(text)))


def negations(text: str) -> int:
    return len(_NEGATION.findall(_folded(text)))


def differ_in_detail(one: str, other: str) -> bool:
    """True if they differ in a number, a negation, an identifier or a name, or if two words have swapped roles."""
    if figures(one) != figures(other) or negations(one) != negations(other):
        return True
    words, other_words = _TOKEN.findall(_folded(one)), _TOKEN.findall(_folded(other))
    if (_names(one) | _names(other)) & (set(words) ^ set(other_words)):
        return True
    roles, other_roles = _roles(words), _roles(other_words)
    return any(roles[pivot] != other_roles[pivot] for pivot in roles.keys() & other_roles.keys())


def _names(text: str) -> set[str]:
    text = unicodedata.normalize("NFKC", text)
    names = {word for code in _CODE.findall(text) for word in _TOKEN.findall(code)}
    for found in _TOKEN.finditer(text):
        before = text[max(found.start() - 2, 0) : found.start()].strip()
        opens_sentence = not before or before[-1] in ".!?。:"
        among_chinese = found[0].isascii() and not before.isascii()
        if _MARKED.search(found[0]) or among_chinese or (found[0][0].isupper() and not opens_sentence):
            names.add(found[0])
    return {name.lower() for name in names} - stopwords.WORDS


def _roles(words: list[str]) -> dict[str, set[str]]:
    """The first word of substance after each pivot."""
    roles: dict[str, set[str]] = {}
    waiting: set[str] = set()
    for word in words:
        if word in _PIVOTS:
            waiting.add(word)
        elif word not in stopwords.WORDS and word not in stopwords.CHINESE_CHARACTERS:
            while waiting:
                roles.setdefault(waiting.pop(), set()).add(word)
    return roles
