"""The index terms of passages. A workspace repeats its words so much that each is worked out only once."""

from itertools import chain

from recalld.kb.cutting import Passage
from recalld.language.terms import index_terms

# No term reaches across one of these.
_BREAKS = b'!"$%&()*,;<=>?[\\]^`{|}~'
_AS_SPACES = bytes.maketrans(_BREAKS, b" " * len(_BREAKS))
_MOST_WORDS = 100_000
_LONGEST_WORD_BYTES = 60


class Lexicon(dict[bytes, tuple[str, ...]]):
    def terms_of(self, passage: Passage) -> list[str]:
        words = f"{passage.path}\n{passage.heading}\n{passage.text}".encode().translate(_AS_SPACES).split()
        return list(chain.from_iterable(map(self.__getitem__, words)))

    def __missing__(self, word: bytes) -> tuple[str, ...]:
        terms = tuple(index_terms(word.decode()))
        if len(self) >= _MOST_WORDS:
            self.clear()
        if len(word) <= _LONGEST_WORD_BYTES:
            self[word] = terms
        return terms
