"""Choose the skipped files that a search should own up to, because they may hold its answer."""

import re
from collections.abc import Mapping

from recalld.kb.file_kinds import kind_of
from recalld.kb.skipping import SkipReason

_UNREAD: frozenset[SkipReason] = frozenset({"not_utf8", "too_large", "unreadable", "symlink"})
_DOCUMENTS = (".pdf", ".doc", ".docx", ".xls", ".xlsx", ".ppt", ".pptx", ".odt")
_FILE_NAME = re.compile(r"[\w.@+-]*\w/?", re.ASCII)


def may_hold_the_answer(skipped: Mapping[str, SkipReason], question: str, sure: bool) -> dict[str, SkipReason]:
    """Those that the question names, and text that could not be read. Beside a sure answer, only the likeliest."""
    question = question.lower()
    named = set(_FILE_NAME.findall(question))

    def may(path: str, reason: SkipReason) -> bool:
        name = path[path.rfind("/", 0, -1) + 1 :].lower()
        if name in named or (not name.isascii() and name in question):
            return True
        if sure:
            return reason == "not_utf8" and kind_of(path, "") not in ("test", "generated")
        return reason in _UNREAD or (reason == "binary" and name.endswith(_DOCUMENTS))

    return {path: reason for path, reason in skipped.items() if may(path, reason)}
