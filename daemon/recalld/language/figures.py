"""Read the figures in a text: numbers in digits or in words, with what they measure, and weekdays."""

import re
from collections.abc import Iterator
from string import ascii_lowercase
from typing import Literal, NamedTuple

from recalld.language import word_lists
from recalld.language.terms import STOP_WORDS

WEEKDAYS = word_lists.table("weekdays")
"""By each of its names, a day's name in English."""
NUMBERS = {word: int(value) for word, value in word_lists.table("numbers").items()}

_POWERS = {character: int(value) for character, value in word_lists.table("powers").items()}
_MEASURES = word_lists.table("measures")
_IN_WORDS = (
    rf"(?<!\w(?=\w))(?:(?P<weekday>{word_lists.any_of(WEEKDAYS)})"
    rf"|(?P<numeral>{word_lists.any_of(filter(str.isascii, NUMBERS))}|{word_lists.pattern('numeral')}))"
)
_FIGURE = re.compile(
    rf"{word_lists.WORD_START}(?:(?P<digits>(?:(?<![\w)])-)?\d++(?:[.,:]\d++)*+)|{_IN_WORDS}"
    rf"|(?P<rough>{word_lists.pattern('rough_number')})|{word_lists.pattern('like_a_figure')})",
    re.ASCII,
)
_SPELLED_OUT = re.compile(word_lists.WORD_START + _IN_WORDS, re.ASCII | re.IGNORECASE)
_UNIT = re.compile(rf" ?(%|{word_lists.pattern('unit')}|)")
_TIME_UNIT = re.compile(word_lists.pattern("time_unit"), re.ASCII)
_IN_A_NAME = frozenset(ascii_lowercase + "_.")


class Figure(NamedTuple):
    """A number in a text, or a word such as a weekday that tells like texts apart as a number does."""

    spelled: str
    kind: Literal["quantity", "label", "other"]
    """A label is a weekday or the 256 of "sha256". A ticket's number, a flag and a bare "one" are neither."""
    measure: str = ""
    """What a quantity measures, so that "48 hours" is seen to go with "3 days" and not with "3 MB"."""

    @property
    def value(self) -> str:
        """In digits, if it is a number."""
        return self.spelled if self.spelled[-1].isdigit() else str(number(self.spelled) or self.spelled)


def figures_in(lowered: str) -> Iterator[Figure]:
    for found in _FIGURE.finditer(lowered):
        spelled, group, before = found[0], found.lastgroup, lowered[found.start() - 1 : found.start()]
        if group == "weekday" or (group == "digits" and before in _IN_A_NAME):
            yield Figure(spelled, "label")
        elif group == "digits" and before not in ("-", "#") and spelled[0] != "-":
            yield Figure(spelled, "quantity", _measure(before, spelled, _UNIT.match(lowered, found.end())))
        elif group in ("numeral", "rough") and (unit := _TIME_UNIT.match(lowered, found.end())):
            yield Figure(spelled, "quantity", _MEASURES[unit[0].strip()])
        else:
            yield Figure(spelled, "other")


def number(word: str) -> int | None:
    """The value of "twelve" or "一百零五". None for anything else, such as "两三", which is "two or three"."""
    if word in NUMBERS:
        return NUMBERS[word]
    total = digit = 0
    for character in word:
        if character in NUMBERS and not digit:
            digit = NUMBERS[character]
        elif power := _POWERS.get(character):
            total, digit = (total + digit) * power if power > total > 0 else total + (digit or 1) * power, 0
        else:
            return None
    return total + digit


def in_digits(text: str) -> str:
    """With its numbers in digits and its weekdays in English."""
    return _SPELLED_OUT.sub(_in_digits, text)


def _in_digits(found: re.Match[str]) -> str:
    word = found[0]
    value = WEEKDAYS[word.lower()] if found["weekday"] else number(word.lower())
    if not word.isascii():
        return word if value is None else f" {value} "
    in_a_compound = "-" in found.string[max(found.start() - 1, 0) : found.end() + 1]
    return word if found["weekday"] or in_a_compound else str(value)


def _measure(before: str, digits: str, after: re.Match[str] | None) -> str:
    unit = after[1] if after else ""
    if before in ("$", "€", "£", "¥"):
        return "money"
    if ":" in digits:
        return "clock"
    if unit in _MEASURES:
        return _MEASURES[unit]
    if unit != "%" and ("." in digits or len(digits) > 3):
        return "version" if "." in digits else "number"
    return "" if unit.isascii() and unit in STOP_WORDS else unit
