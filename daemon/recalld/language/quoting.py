"""Choose the part of a message to quote, so that a rule in it keeps its scope, its exceptions and its commands."""

from collections.abc import Sequence
from dataclasses import dataclass

from recalld.language.code import Code
from recalld.language.remarks import Remark, only_announces_rules
from recalld.language.rule_subjects import subject_of

LONGEST_QUOTE_BYTES = 400
_CODE_CHARS = 2000
_ENDS = ".!?。！？"
_FEW_TERMS = 4
_NO_STATEMENT = frozenset({"gives_an_order", "asks_for_a_task", "asks", "reports_a_fault", "tells_what_happened"})
_LIMITS = frozenset({"sets_a_scope", "makes_an_exception"})
_OWN_RULE = frozenset({"always_order", "from_now_on", "we_always", "must_always"})


@dataclass(frozen=True)
class Quote:
    """A range of a message, and the remarks in it."""

    start: int
    stop: int
    remarks: range
    is_complete: bool
    """False if something that the rule needs is too far away, or is not in the message."""

    def overlaps(self, other: "Quote") -> bool:
        return self.start < other.stop and other.start < self.stop


def quote_around(
    text: str, remarks: Sequence[Remark], first: int, last: int, limit: int = LONGEST_QUOTE_BYTES
) -> Quote:
    """These remarks with all that they need. If that is longer than `limit` bytes, they alone."""
    opening, closing = _first_needed(remarks, first), _last_needed(remarks, first, last)
    start, stop = _with_code(text, remarks[opening].sentence.start, remarks[closing].sentence.stop)
    if (lead_in := remarks[first].lead_in) is not None and opening <= lead_in:
        start = min(start, remarks[lead_in].sentence.line) if remarks[lead_in].sentence.is_heading else start
    if stop - start > limit or len(text[start:stop].encode(errors="replace")) > limit:
        return Quote(remarks[first].sentence.start, remarks[last].sentence.stop, range(first, last + 1), False)
    dangles = remarks[closing].sentence.announces and stop == remarks[closing].sentence.stop
    lacks_its_object = "lacks_an_object" in remarks[opening].cues and len(subject_of(text[start:stop])) < _FEW_TERMS
    return Quote(start, stop, range(opening, closing + 1), not (dangles or lacks_its_object))


def _first_needed(remarks: Sequence[Remark], at: int) -> int:
    first = at
    if at and remarks[at - 1].sentence.paragraph == remarks[at].sentence.paragraph and not _opens_an_item(remarks, at):
        before = remarks[at - 1].cues
        runs_on = remarks[at - 1].sentence.plain[-1] not in _ENDS
        is_a_scope = "opens_with_a_scope" in before and (
            runs_on or not before & (_OWN_RULE | {"gives_an_order", "asks"})
        )
        leans = remarks[at].cues & {"leans_back", "lacks_an_object"} or not subject_of(remarks[at].sentence.plain)
        if is_a_scope or leans or _explains(remarks[at - 1], remarks[at]):
            first = at - 1
    while (lead_in := remarks[first].lead_in) is not None and not only_announces_rules(remarks[lead_in]):
        first = lead_in
    return next((before for before in range(first) if _limits_others(remarks[before])), first)


def _last_needed(remarks: Sequence[Remark], first: int, last: int) -> int:
    lead_in = remarks[first].lead_in
    lists = set(range(first, last + 1)) if remarks[last].sentence.announces else set()
    if lead_in is not None and not only_announces_rules(remarks[lead_in]):
        lists.add(lead_in)
    for at in range(last + 1, len(remarks)):
        remark = remarks[at]
        goes_on = at == last + 1 and not _opens_an_item(remarks, at) and _goes_on(remarks[last], remark)
        if goes_on or remark.lead_in in lists or _limits_others(remark):
            last = at
            lists.add(at if remark.sentence.announces else -1)
    return last


def _goes_on(rule: Remark, following: Remark) -> bool:
    if following.sentence.paragraph != rule.sentence.paragraph or following.cues & (_OWN_RULE | {"asks"}):
        return False
    is_wrapped = following.sentence.line != rule.sentence.line and rule.sentence.plain[-1] not in _ENDS
    is_wrapped &= not following.sentence.is_item and not rule.sentence.is_item
    is_an_afterthought = "for_this_task" in following.cues and len(subject_of(following.sentence.plain)) < _FEW_TERMS
    return (
        is_wrapped
        or is_an_afterthought
        or _explains(following, rule)
        or _may_be_an_exception(following, rule)
        or bool(following.cues & {"qualifies", "opens_with_a_scope", "stop_doing"})
    )


def _explains(neighbour: Remark, rule: Remark) -> bool:
    """A statement on the same subject may narrow the rule in words that no cue knows."""
    is_a_statement = not neighbour.cues & (_OWN_RULE | _NO_STATEMENT) and not neighbour.is_borrowed
    return is_a_statement and bool(subject_of(neighbour.sentence.plain) & subject_of(rule.sentence.plain))


def _may_be_an_exception(following: Remark, rule: Remark) -> bool:
    """An exception need share no word with its rule, so the statement right after one is kept with it."""
    is_a_statement = (
        not following.cues & (_NO_STATEMENT | {"plans", "points_at_something"}) and not following.is_borrowed
    )
    return is_a_statement and bool(rule.cues & _OWN_RULE) and len(subject_of(following.sentence.plain)) > 1


def _limits_others(remark: Remark) -> bool:
    """A scope or an exception that is no rule by itself."""
    return bool(remark.cues & _LIMITS) and not remark.cues & _OWN_RULE and not remark.is_borrowed


def _opens_an_item(remarks: Sequence[Remark], at: int) -> bool:
    return remarks[at].sentence.is_item and remarks[at - 1].sentence.line != remarks[at].sentence.line


def _with_code(text: str, start: int, stop: int) -> tuple[int, int]:
    """Widened to the rest of a command that it holds, and to the code that it announces."""
    if text.find("\n", max(start - _CODE_CHARS, 0), stop + _CODE_CHARS) < 0 or stop - start > _CODE_CHARS:
        return start, stop
    offset = max(start - _CODE_CHARS, 0)
    near = text[offset : stop + _CODE_CHARS]
    code, start, stop = Code(near), start - offset, stop - offset
    start, stop = (code.commands.around(start) or (start,))[0], (code.commands.around(stop) or (stop,))[-1]
    below = len(near) - len(near[stop:].lstrip())
    if near[:stop].endswith((":", "：")) and below < len(near):
        line_end = len(near) if (end := near.find("\n", below)) < 0 else end
        stop = (code.blocks.around(below + 1) or (line_end,))[-1]
    elif near.startswith(("```", "~~~"), below) and near[stop - 1] not in _ENDS:
        stop = (code.blocks.around(below + 1) or (stop,))[-1]
    return offset + start, offset + stop
