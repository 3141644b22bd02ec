"""What a prompt's wording shows, whatever its subject."""

import re

from recalld.language import word_lists

_REFERS_BACK = re.compile(word_lists.pattern("refers_back"), re.IGNORECASE)
_LOOKS_BACK = re.compile(word_lists.pattern("looks_back"), re.IGNORECASE)
_ABOUT_TESTS = re.compile(word_lists.pattern("about_tests"), re.IGNORECASE)


def refers_back(prompt: str) -> bool:
    """Whether it leans on the turn before it, as "can I start it?" does."""
    return bool(_REFERS_BACK.search(prompt))


def looks_back(prompt: str) -> bool:
    """Whether it is worded in the past."""
    return bool(_LOOKS_BACK.search(prompt))


def is_about_tests(prompt: str) -> bool:
    return bool(_ABOUT_TESTS.search(prompt))
