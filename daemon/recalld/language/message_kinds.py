"""What kind of utterance a passage is, whatever its subject."""

import re
from collections.abc import Callable, Container, Iterable
from typing import Literal

from recalld.language import rule_markers
from recalld.language.acknowledgements import is_acknowledgement
from recalld.language.passages import sentences

Form = Literal["statement", "rule", "question", "reply", "filler", "bulk"]

REPLY_BYTES = 64
_BULK_LINES = 4
_RULE_WEIGHT = 2
_ASKS = re.compile(r"[?？吗呢][\s\"'”’)）*]*$")
_QUESTION_MARK = re.compile(r"\?(?![\w.?=])|？")
_SETTLES_NOTHING = re.compile(
    r"(?:\W|thanks?|you|thx|ty|cheers|h[ie]y?|hello|bye|understood|noted|got it|hmm|wait"
    r"|谢|多|感|你|收到|明白|知道|了)*",
    re.I,
)
_CORRECTS = re.compile(
    r"\W*(?:(?:sorry|oops|no|wait|actually)\W+)*(?:i meant?\b|correction\b|typo\b|make (?:that|it)\b|scratch that)"
    r"|\W*(?:(?:sorry|oops|no wait)\W+)+(?:it'?s|it is|should be)\b|.{0,4}(?:不对|[说写打记]错|更正)",
    re.IGNORECASE,
)
_MACHINE_LINE = re.compile(
    r"""^(?:\s{2,}(?![-*•]\ |\d+\.\ )\S | \t | \W{0,3}\d{2,4}[-/:]\d\d
        | \W{0,2}(?:INFO|WARN|WARNING|DEBUG|ERROR|TRACE|npm)\b
        | Traceback | at\ \S+\ ?\( | [$>+]\ | ``` | (?:import|from|def|class|const|let|func|return)\ )
        | [{}\[\];(]\s*$ | \ =\ | \w=\S | :\d+:""",
    re.VERBOSE,
)
_SYNTAX = re.compile(r"""[{}\[\]<>"=;:|\\]""")
_RULES = (rule_markers.FOR_THE_FUTURE, rule_markers.ABSOLUTE, rule_markers.OBLIGATION, rule_markers.CHOICE)


def form_of(text: str, asked: bool, rules: Container[str]) -> Form:
    """`asked` says that the other side has just put a question. `rules` comes from `rules_among`."""
    if is_acknowledgement(text):
        return "reply" if asked and not _SETTLES_NOTHING.fullmatch(text[:REPLY_BYTES]) else "filler"
    if _is_bulk(text):
        return "bulk"
    if asks(text):
        return "question"
    if asked and is_short(text):
        return "reply"
    return "rule" if text in rules else "statement"


def rules_among(texts: Iterable[str], between: Callable[[], None] = lambda: None) -> set[str]:
    """Apart from `form_of` since it is slow, and so can be done before a transaction."""
    rules = set()
    for text in texts:
        between()
        if not _is_bulk(text) and any(map(_lays_down, sentences(text.lower()))):
            rules.add(text)
    return rules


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


def _lays_down(sentence: str) -> bool:
    """Whether it is worded as a rule, a decision, a preference or a warning."""
    if awaits_answer(sentence):
        return False
    return sum(cue.weight for cue in rule_markers.CUES if cue.pattern.search(sentence)) >= _RULE_WEIGHT


def _is_bulk(text: str) -> bool:
    """True of a pasted log, a stack trace, data or code, unless a rule or a decision goes with it."""
    lines = [line for line in text.splitlines() if line.strip()]
    if len(lines) >= _BULK_LINES:
        prose = [line for line in lines if not _MACHINE_LINE.search(line) and not _is_data(line)]
    else:
        prose = [line for line in lines if not _is_data(line)]
    if sum(map(len, prose)) >= 0.4 * sum(map(len, lines)):
        return False
    return not (prose and prose[0] is lines[0] and any(rule.search(prose[0].lower()) for rule in _RULES))


def _is_data(line: str) -> bool:
    return not is_short(line) and len(_SYNTAX.findall(line)) > len(line) / 10
