"""What kind of utterance a passage is, whatever its subject."""

import re
from collections.abc import Container
from typing import Literal

from recalld.language import word_lists
from recalld.language.acknowledgements import is_acknowledgement
from recalld.language.rule_markers import markers_in

Form = Literal["statement", "rule", "question", "reply", "filler", "bulk"]

REPLY_BYTES = 64
_BULK_LINES = 4
_ASKS = re.compile(rf"(?:[?？]|{word_lists.pattern('question_particle')})[\s\"'”’)）*]*$")
_QUESTION_MARK = re.compile(r"\?(?![\w.?=])|？")
_ANSWERS_NOTHING = re.compile(rf"(?:\W|{word_lists.pattern('courtesy')})*", re.IGNORECASE)
_CORRECTS = re.compile(word_lists.pattern("corrects"), re.IGNORECASE)
_MACHINE_LINE = re.compile(
    r"""^(?:\s{2,}(?![-*•]\ |\d+\.\ )\S | \t | \W{0,3}\d{2,4}[-/:]\d\d
        | \W{0,2}(?:INFO|WARN|WARNING|DEBUG|ERROR|TRACE|npm)\b
        | Traceback | at\ \S+\ ?\( | [$>+]\ | ``` | (?:import|from|def|class|const|let|func|return)\ )
        | [{}\[\];(]\s*$ | \ =\ | \w=\S | :\d+:""",
    re.VERBOSE,
)
_SYNTAX = re.compile(r"""[{}\[\]<>"=;:|\\]""")
_RULES = ("for_the_future", "absolute", "obligation", "choice")


def form_of(text: str, asked: bool, rules: Container[str]) -> Form:
    """`asked` says that the other side has just put a question. `rules` comes from `rules_among`."""
    if is_acknowledgement(text):
        return "reply" if asked and not _ANSWERS_NOTHING.fullmatch(text[:REPLY_BYTES]) else "filler"
    if is_bulk(text):
        return "bulk"
    if asks(text):
        return "question"
    if asked and is_short(text):
        return "reply"
    return "rule" if text in rules else "statement"


def asks(text: str) -> bool:
    """Whether it ends as a question."""
    return bool(_ASKS.search(text[-20:]))


def awaits_answer(text: str) -> bool:
    """A question is often followed by its options, or by the reason for it."""
    return asks(text) or bool(_QUESTION_MARK.search(text))


def corrects(text: str) -> bool:
    """True of "sorry, I meant 6543", which means nothing without what it puts right."""
    return is_short(text) and bool(_CORRECTS.match(text))


def is_short(text: str) -> bool:
    return len(text.encode()) <= REPLY_BYTES


def is_bulk(text: str) -> bool:
    """True of a pasted log, a stack trace, data or code, unless a rule or a decision goes with it."""
    lines = [line for line in text.splitlines() if line.strip()]
    if len(lines) >= _BULK_LINES:
        prose = [line for line in lines if not _MACHINE_LINE.search(line) and not _is_data(line)]
    else:
        prose = [line for line in lines if not _is_data(line)]
    if sum(map(len, prose)) >= 0.4 * sum(map(len, lines)):
        return False
    return not (prose and prose[0] is lines[0] and markers_in(prose[0].lower(), _RULES))


def _is_data(line: str) -> bool:
    return not is_short(line) and len(_SYNTAX.findall(line)) > len(line) / 10
