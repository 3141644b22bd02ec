"""Tell when two like sentences are about different things: staging's database, and production's."""

import re
from collections.abc import Collection
from itertools import pairwise

from recalld.language import word_lists
from recalld.language.terms import STOP_WORDS, index_terms
from recalld.language.wording import abbreviates

_WORD = re.compile(r"[a-z][\w'-]*+|\d+|\S", re.ASCII)
_HAN = re.compile(r"[\u4e00-\u9fff]")
_PREPOSITIONS = frozenset(word_lists.words("before_a_qualifier"))
_TOWARDS = frozenset(word_lists.words("before_a_new_value"))
_HAN_HEAD_CHARS = 3


def swaps_qualifier(old: str, new: str, asked: Collection[str]) -> bool:
    """Whether `new` puts another word in the place of a qualifier in `old`, one that the query names and it lacks."""
    before, after = _qualifiers(old), _qualifiers(new)
    return any(
        _is_among(was, asked)
        and was not in new.lower()
        and now not in old.lower()
        and not _is_among(now, asked)
        and not abbreviates(was, now)
        for head in before.keys() & after.keys()
        for was in before[head]
        for now in after[head]
    )


def _qualifiers(text: str) -> dict[str, list[str]]:
    """By what they qualify: "staging" under "database", "avatars" under "limit for", "头像" under "上传限"."""
    words = [",", ",", ",", *_WORD.findall(text.lower())]
    found: dict[str, list[str]] = {}
    for at, (word, following) in enumerate(pairwise([*words, ","])):
        if _HAN.match(word):
            pair, head = words[at - 1] + word, "".join(words[at + 1 : at + 1 + _HAN_HEAD_CHARS])
            if all(map(_is_content, pair)) and _HAN.match(pair) and _HAN.match(head) and words[at - 2] not in _TOWARDS:
                found.setdefault(head, []).append(pair)
        elif _is_content(word) and words[at - 1] not in _TOWARDS:
            if _is_content(following):
                found.setdefault(following, []).append(word)
            if words[at - 1] in _PREPOSITIONS and _is_content(words[at - 2]):
                found.setdefault(" ".join(words[at - 2 : at]), []).append(word)
    return found


def _is_content(word: str) -> bool:
    return word[0].isalpha() and word not in STOP_WORDS


def _is_among(word: str, terms: Collection[str]) -> bool:
    return any(term in terms for term in index_terms(word)[:1])
