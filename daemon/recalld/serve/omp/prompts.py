"""Whose words a user message of omp's holds. Its transcript has no flags, so only omp's fixed wording tells."""

import re

from recalld.client.limits import PASTE_MARK
from recalld.client.redaction import without_private

_REVIEW = re.compile(r"## Code Review Request\n\n(?:### Mode\n|Mode: (?:custom instructions|headless review request))")
_REVIEW_WORDS = re.compile(r"\n(?:## Custom Instructions\n|### Additional Instructions\n|Focus: )")
_GREEN = "<critical>\nMUST continue until current branch CI green"
_INIT = "Use parallel `task` research agents: core src"
_FILE = re.compile(r'<file name="/[^\n"]*">.*?</file>(?:\n+|\Z)', re.DOTALL)
_PASTE_OPENING, _PASTE_CLOSING = "<attachment>\n", "\n</attachment>"


def typed_and_pasted(text: str) -> tuple[str, list[str]]:
    """What the person typed, which may be nothing, and what they pasted."""
    if _REVIEW.match(text):
        _, *words = _REVIEW_WORDS.split(text.rpartition("\n</diff>")[2], maxsplit=1)
        return " ".join(["/review", *map(str.strip, words)]), []
    if text.startswith(_GREEN):
        return "/green", []
    if text.startswith(_INIT):
        return f"/init {text.partition('</output>')[2].strip()}".strip(), []
    position = 0
    while file := _FILE.match(text, position):  # It was named on the command line.
        position = file.end()
    return _with_pastes_apart(text[position:])


def _with_pastes_apart(text: str) -> tuple[str, list[str]]:
    # Apart, a paste would lose the private marks around it.
    first, *parts = without_private(text).split(_PASTE_OPENING)
    pieces, pastes, fences = [first], [], first.count("```")
    for part in parts:
        paste, closed, after = part.partition(_PASTE_CLOSING)
        if closed and fences % 2 == 0:
            pieces += [PASTE_MARK, after]
            pastes.append(paste)
        else:
            pieces += [_PASTE_OPENING, part]
        fences += pieces[-1].count("```")
    typed = "".join(pieces)
    return typed if typed.replace(PASTE_MARK, "").strip() else "", pastes
