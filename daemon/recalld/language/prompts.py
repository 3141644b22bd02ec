"""What a prompt's wording shows, whatever its subject."""

import re

from recalld.language import word_lists

_SEEKS_AN_ANSWER = re.compile(word_lists.pattern("seeks_an_answer"), re.IGNORECASE)
_LOOKS_BACK = re.compile(word_lists.pattern("looks_back"), re.IGNORECASE)
_AIMS = {
    aim: re.compile(word_lists.pattern(f"asks_{aim}"), re.IGNORECASE) for aim in ("how", "where", "tests", "history")
}
_ASKS_FOR_DEFINITION = re.compile(word_lists.pattern("asks_for_definition"), re.IGNORECASE)
_QUESTION_BYTES = 200


def seeks_an_answer(prompt: str) -> bool:
    """Whether it is a question and no more. People seldom type the mark, so that plays no part."""
    return len(prompt.encode()) <= _QUESTION_BYTES and bool(_SEEKS_AN_ANSWER.search(prompt))


def looks_back(prompt: str) -> bool:
    """Whether it is worded in the past."""
    return bool(_LOOKS_BACK.search(prompt))


def word_to_define(question: str) -> str | None:
    """The X of "where is X defined", however ordinary a word it is."""
    found = _ASKS_FOR_DEFINITION.search(question)
    return next(filter(None, found.groups())) if found else None


def aims_of(question: str) -> dict[str, bool]:
    """What a question about a workspace is after."""
    return {aim: bool(pattern.search(question)) for aim, pattern in _AIMS.items()}
