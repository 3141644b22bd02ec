"""Cut a sentence into clauses, and tell which of them give an order."""

import re
from itertools import pairwise

from recalld.language import word_lists

_JOINT = re.compile(word_lists.pattern("clause_joint"))
_OPENERS = re.compile(f"{word_lists.pattern('clause_opener')}*+")
_VERBS = "|".join(word_lists.words("order_verbs"))
_ORDER = re.compile(
    rf"{word_lists.pattern('before_an_order')}(?:{_VERBS})(?![a-z']|{word_lists.pattern('after_a_subject')})"
    rf"|{word_lists.pattern('unlisted_order')}"
)


def clauses_of(lowered: str) -> list[str]:
    """Joined, they are the sentence."""
    cuts = [0, *(joint.end() for joint in _JOINT.finditer(lowered)), len(lowered)]
    return [lowered[start:stop] for start, stop in pairwise(cuts) if start < stop]


def with_clause_marks(lowered: str) -> str:
    """With § before each clause that opens with an order and ¶ before any other, after words such as "and please"."""
    marked = []
    for clause in clauses_of(lowered.replace("§", " ").replace("¶", " ")):
        at = openers.end() if (openers := _OPENERS.match(clause)) else 0
        mark = "" if at == len(clause) else "§" if _ORDER.match(clause, at) else "¶"
        marked.append(clause[:at] + mark + clause[at:])
    return "".join(marked)
