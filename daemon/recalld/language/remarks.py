"""Read each sentence of a message in its place: under which lead-in it stands, and whose words it is."""

from collections.abc import Sequence
from dataclasses import dataclass

from recalld.language.lists import COLONS, needs_what_follows
from recalld.language.prose import Sentence, sentences_in
from recalld.language.rule_cues import cues_in
from recalld.language.rule_subjects import subject_of

_ANNOUNCES_RULES = frozenset(
    {"names_a_rule", "from_now_on", "in_future", "for_good", "everywhere", "remember", "in_this_project", "principle"}
)
_BANS = frozenset({"ban", "stop_doing", "always", "always_order"})


@dataclass(frozen=True)
class Remark:
    """A sentence with its cues and its place in a message."""

    sentence: Sentence
    cues: frozenset[str]
    lead_in: int | None
    """The number of the remark that announces its list or section."""
    is_borrowed: bool
    """It gives somebody else's words, or a text to work on."""


def remarks_in(text: str) -> list[Remark]:
    remarks: list[Remark] = []
    borrowed_until = 0
    for sentence in sentences_in(text):
        cues = cues_in(sentence.plain)
        borrows = bool(cues & {"cites", "hands_over_text"})
        remarks.append(
            Remark(sentence, cues, _lead_in(text, remarks, sentence), borrows or sentence.start < borrowed_until)
        )
        if borrows:
            borrowed_until = max(borrowed_until, _end_of_borrowed(text, sentence, cues))
    return remarks


def only_announces_rules(remark: Remark) -> bool:
    """True of "A few rules for this repo:", without which each rule below it still says the same."""
    return bool(remark.cues & _ANNOUNCES_RULES) and not remark.cues & _BANS and not subject_of(remark.sentence.plain)


def _lead_in(text: str, before: Sequence[Remark], sentence: Sentence) -> int | None:
    if not before or sentence.is_heading:
        return None
    previous = before[-1].sentence
    if previous.line == sentence.line:
        return before[-1].lead_in
    if _shows_code(text, previous):
        return None
    if previous.announces or needs_what_follows(previous.plain) or (sentence.is_item and not previous.is_item):
        return len(before) - 1
    same_list = sentence.is_item if previous.is_item else previous.paragraph == sentence.paragraph
    return before[-1].lead_in if same_list else None


def _end_of_borrowed(text: str, sentence: Sentence, cues: frozenset[str]) -> int:
    """Words that have no quotation marks around them may run on to the end of the message."""
    if _shows_code(text, sentence):
        return sentence.stop
    if sentence.announces or "hands_over_text" in cues:
        return len(text)
    if any(f"{colon} x" not in sentence.plain and colon in sentence.plain for colon in COLONS):
        return end if (end := text.find("\n\n", sentence.stop)) >= 0 else len(text)
    return sentence.stop


def _shows_code(text: str, sentence: Sentence) -> bool:
    return text[sentence.stop : sentence.stop + 20].lstrip().startswith(("```", "~~~", ">"))
