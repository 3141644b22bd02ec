"""Find the dates that a query names, in English or Chinese, absolute or relative."""

import calendar
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

from recalld.language import word_lists
from recalld.language.figures import NUMBERS, WEEKDAYS, number


@dataclass(frozen=True)
class Period:
    """A range of days, with both ends."""

    first: date
    last: date


_MONTHS = word_lists.table("months")
_ROUGH_COUNTS = word_lists.table("rough_counts")
_UNITS = word_lists.table("calendar_units")
_NAMED = {word: (unit, int(n)) for unit in ("day", "year") for word, n in word_lists.table(f"{unit}s_back").items()}
_WEEK = list(dict.fromkeys(WEEKDAYS.values()))

_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})\b\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)(?!\d)"
_HAN_NUMBER = r"(?:\d{1,2}|[一二两三四五六七八九十]{1,3})"
_HAN_YEAR = rf"(?:{_YEAR} ?年 ?|(?P<named_year>[今去前]年))"
_HAN_WEEK = "周|星期|礼拜"
_Parts = dict[str, str | None]


def periods_in(text: str, today: date) -> tuple[list[Period], str]:
    """The periods that the text names, and the text without them."""
    periods = []
    text = unicodedata.normalize("NFKC", text)
    for pattern, read in _PATTERNS:
        for found in pattern.finditer(text):
            parts = {name: part and part.lower() for name, part in found.groupdict().items()}
            try:
                periods.append(read(parts, today))
            except (ValueError, OverflowError):  # February 30th
                continue
            text = text[: found.start()] + " " * len(found[0]) + text[found.end() :]
    return periods, text


def _absolute(parts: _Parts, today: date) -> Period:
    year = _number(parts.get("year"))
    if named := parts.get("named_year"):
        year = today.year - _NAMED[named][1]
    month, day = _number(parts.get("month")), _number(parts.get("day"))
    if not month:
        return Period(date(year, 1, 1), date(year, 12, 31))
    year = year or today.year - ((month, day) > (today.month, today.day))  # Memories lie in the past.
    if day:
        return Period(date(year, month, day), date(year, month, day))
    return Period(date(year, month, 1), date(year, month, calendar.monthrange(year, month)[1]))


def _back(unit: str, count: int, today: date) -> Period:
    """The calendar day, week, month or year that lies so many before the present one."""
    match _UNITS[unit]:
        case "day":
            return Period(today - timedelta(count), today - timedelta(count))
        case "week":
            monday = today - timedelta(today.weekday() + 7 * count)
            return Period(monday, monday + timedelta(6))
        case "month":
            year, month = divmod(today.year * 12 + today.month - 1 - count, 12)
            return _absolute({"year": str(year), "month": str(month + 1)}, today)
    return _absolute({"year": str(today.year - count)}, today)


def _named(parts: _Parts, today: date) -> Period:
    return _back(*_NAMED[parts["named"] or ""], today)


def _ago(parts: _Parts, today: date) -> Period:
    return _back(parts["unit"] or "", _number(parts["count"]), today)


def _recent(parts: _Parts, today: date) -> Period:
    days = {"day": 1, "week": 7, "month": 30, "year": 365}[_UNITS[parts["unit"] or ""]]
    return Period(today - timedelta(days * (_number(parts["count"]) or 1)), today)


def _last_or_this(parts: _Parts, today: date) -> Period:
    which = parts["which"] or ""
    period = _back(parts["unit"] or "", which.count("上") + (which == "last"), today)
    if weekday := parts.get("weekday"):
        day = period.first + timedelta(_WEEK.index(WEEKDAYS[f"{parts['unit']}{weekday}"]))
        return Period(day, day)
    return period


def _weekday(parts: _Parts, today: date) -> Period:
    day = today - timedelta((today.weekday() - _WEEK.index(WEEKDAYS[parts["weekday"] or ""])) % 7 or 7)
    return Period(day, day)


def _number(word: str | None) -> int:
    if not word or word.isdecimal():
        return int(word or 0)
    if (value := _MONTHS.get(word) or _ROUGH_COUNTS.get(word) or number(word)) is None:
        raise ValueError("not a numeral")
    return int(value)


_COUNT = rf"(?P<count>\d{{1,3}}|{word_lists.any_of([*NUMBERS, *_ROUGH_COUNTS])})"
_UNIT = r"(?P<unit>day|week|month|year)s?"
_HAN_SPAN = rf"(?P<count>{_HAN_NUMBER}|几) ?个?(?P<unit>天|{_HAN_WEEK}|月|年)"
# The more specific come first, since what one has matched is hidden from the rest.
_RULES: list[tuple[str, Callable[[_Parts, date], Period]]] = [
    (rf"(?<![\d.-]){_YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d)", _absolute),
    (rf"\b{_DAY}(?: of)? {_MONTH}(?:,? ?{_YEAR})?", _absolute),
    (rf"\b{_MONTH} (?:the )?{_DAY}(?:,? ?{_YEAR})?", _absolute),
    (rf"\b{_MONTH},? (?:of )?{_YEAR}", _absolute),
    (rf"\b(?:in|during|since|from|of|last|early|late|mid)[ -]{_MONTH}", _absolute),
    (rf"\b(?:in|during|since|of) {_YEAR}(?![-/.]?\w)", _absolute),
    (rf"{_HAN_YEAR}?(?<!\d)(?P<month>{_HAN_NUMBER}) ?月(?: ?(?P<day>{_HAN_NUMBER}) ?[日号]|份)?", _absolute),
    (rf"(?<!\d){_YEAR} ?年", _absolute),
    (rf"(?<![a-z目之以提当])(?P<named>{'|'.join(_NAMED)})(?![a-z])", _named),
    (rf"\b{_COUNT} {_UNIT} ago\b", _ago),
    (rf"(?<!\d){_HAN_SPAN}[之以]?前", _ago),
    (rf"\b(?:the|these) (?:last|past) (?:{_COUNT} )?{_UNIT}\b(?! of)", _recent),
    (rf"(?:最近|过去|这|前){_HAN_SPAN}", _recent),
    (r"\b(?<!the )(?P<which>last|this) (?P<unit>week|month|year)\b", _last_or_this),
    (rf"(?P<which>上{{1,2}}|这|本)个?(?P<unit>{_HAN_WEEK})(?!期)(?P<weekday>[一二三四五六日天])?", _last_or_this),
    (r"(?P<which>上{1,2}|这|本)个?(?P<unit>月)", _last_or_this),
    (rf"\b(?:last|on) (?P<weekday>{'|'.join(_WEEK)})\b", _weekday),
]
_PATTERNS = [(re.compile(pattern, re.IGNORECASE | re.ASCII), read) for pattern, read in _RULES]
