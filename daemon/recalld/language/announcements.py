"""Find the sentences in which a person announces how things are, or are to be, from now on."""

from collections.abc import Iterator
from enum import IntEnum

import regex

from recalld.language import word_lists
from recalld.language.change import Wording
from recalld.language.message_kinds import asks
from recalld.language.prose import sentences_in

_LONGEST_SENTENCE_BYTES = 400
_MOST_SENTENCES = 5
# A longer message is mostly a paste, and the person's own words are at its ends.
_TYPED_CHARS = 1500


class Force(IntEnum):
    """How plainly a sentence is meant to last."""

    NONE = 0
    FACT = 1
    """It only gives a value, as "the port is 6543" does."""
    IMPLIED = 2
    """It sets a figure or a status, and does not say for how long: "raise the limit to 120"."""
    NOW = 3
    CHANGE_MADE = 4
    ORDER = 5


def wording_pattern(*names: str) -> regex.Pattern[str]:
    """Any of these patterns of the word lists, in any case. An English word ends where Chinese begins."""
    return regex.compile("|".join(map(word_lists.pattern, names)), regex.ASCII | regex.IGNORECASE)


RETRACTS = wording_pattern("retracts")
_FORCES = (
    (Force.ORDER, wording_pattern("lasting_order", "retracts")),
    (Force.CHANGE_MADE, wording_pattern("change_made", "abandoned")),
    (Force.NOW, wording_pattern("holds_now")),
)
_IMPLIED = wording_pattern("implies_a_change")
_FACT = wording_pattern("gives_a_setting")
_NOT_MEANT = wording_pattern("not_meant")
_CLAUSE_NOT_MEANT = wording_pattern("clause_not_meant")
_CLAUSE = regex.compile(r"[^,;，；—]++")
_ONE_TIME = wording_pattern("one_time")
_ONE_PLACE = wording_pattern("one_place")
_SHORT_LIVED = wording_pattern("short_lived")
_INTRODUCES = wording_pattern("introduces_a_quotation")
_NO_APOSTROPHE = wording_pattern("lacks_an_apostrophe")
_NO_COMMA = wording_pattern("lacks_a_comma")
_TASK = wording_pattern("sets_a_task")
_QUOTED = regex.compile(r"\"[^\"\n]{12,}\"|(?<!\w)'[^'\n]{12,}'(?!\w)|[“「][^”」\n]{6,}[”」]")


def announcements(text: str) -> list[tuple[str, Force]]:
    """The plainest few, verbatim and in order. None is a question, a wish, a complaint, an exception or a quotation."""
    sentences = list(_own_sentences(text))
    found = []
    for at, sentence in enumerate(sentences):
        if len(sentence.encode(errors="replace")) <= _LONGEST_SENTENCE_BYTES and (force := force_of(sentence)):
            near = sentences[max(at - 1, 0) : at + 2] if force < Force.ORDER else [sentence]
            if not any(_ONE_TIME.search(one) or _ONE_PLACE.search(_without_tasks(one)) for one in near):
                found.append((sentence, force))
    plainest = sorted(found, key=lambda one: -one[1])[:_MOST_SENTENCES]
    return [one for one in dict.fromkeys(found) if one in plainest]


def meant_part(sentence: str) -> str:
    """Without wishes, complaints and quotations. A retraction keeps its quotation, which is of the rule it means."""
    bare = _QUOTED.sub(" ", sentence)
    own = _without_tasks(sentence if bare == sentence or RETRACTS.search(bare) else bare)
    return _CLAUSE.sub(lambda clause: "" if _CLAUSE_NOT_MEANT.search(clause[0]) else clause[0], own)


def punctuated(text: str) -> str:
    """With the apostrophes and commas that quick typing leaves out."""
    return _NO_COMMA.sub(",", _NO_APOSTROPHE.sub(r"\g<0>'", text.replace("’", "'")))


def _without_tasks(sentence: str) -> str:
    """Punctuated, and less a task of the moment: the end of "we moved to pnpm, can you fix this file?"."""

    def kept(clause: regex.Match[str]) -> str:
        passing = asks(clause[0]) or _ONE_PLACE.search(clause[0]) or _SHORT_LIVED.search(clause[0])
        return "" if passing and _TASK.search(clause[0]) else clause[0]

    return _CLAUSE.sub(kept, punctuated(sentence))


def force_of(sentence: str) -> Force:
    sentence = punctuated(sentence)
    if not _worded_force(sentence) or _NOT_MEANT.search(_QUOTED.sub(" ", sentence)):
        return Force.NONE
    said = meant_part(sentence)
    force = _worded_force(said)
    if force != Force.CHANGE_MADE and _SHORT_LIVED.search(said) and not RETRACTS.search(said):
        return Force.NONE
    return force


def _worded_force(said: str) -> Force:
    for force, pattern in _FORCES:
        if pattern.search(said):
            return force
    wording = Wording(said)
    if (wording.says_changed and wording.sets_a_figure) or _IMPLIED.search(said):
        return Force.IMPLIED
    return Force.FACT if _FACT.search(said) else Force.NONE


def _own_sentences(text: str) -> Iterator[str]:
    """Its prose, up to where it introduces someone else's words."""
    typed = _typed_part(text)
    quotations = [found.span() for found in _QUOTED.finditer(typed)]
    for one in sentences_in(typed):
        sentence = typed[one.start : one.stop]
        if asks(one.plain) and asks(_without_tasks(one.plain) or "?"):
            continue
        if _INTRODUCES.search(sentence):
            return
        if not any(start < one.start < stop or start < one.stop < stop - 1 for start, stop in quotations):
            yield sentence


def _typed_part(text: str) -> str:
    if len(text) <= _TYPED_CHARS:
        return text
    first, _, _ = text[: _TYPED_CHARS // 2].lstrip().partition("\n\n")
    if len(first) == _TYPED_CHARS // 2:
        first = first[: max(map(first.rfind, ("\n", ". ", "。"))) + 1]
    _, gap, last = text[-_TYPED_CHARS // 2 :].rstrip().rpartition("\n\n")
    in_code = text.count("```", 0, len(text) - len(last)) % 2
    return first if in_code or not gap else f"{first.partition('```')[0]}\n\n{last}"
