"""Find a text inside another when only its hash is known, in time linear in the other's length."""

import functools
import hashlib
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Self

import numpy as np
import regex
from numpy.typing import NDArray
from pydantic import BaseModel

# From this length on a text is unlikely to be said by chance, even with its white space left out.
DISTINCTIVE_BYTES = 20
LONGEST_CHARS = 10_000

_BASE = 0x9E3779B97F4A7C15
_SIEVE_SHIFT = 44  # The 20 bits that are kept rule out nearly every position, and give no text away.
_WINDOW = 2**16
_PILED_MARKS = regex.compile(r"(\p{M}{30})\p{M}++")  # Normalising a run of them takes quadratic time.


def spaced(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", _PILED_MARKS.sub(r"\1", text))
    return " ".join(text.casefold().split())


def squeezed(text: str) -> str:
    return spaced(text).replace(" ", "")


def is_distinctive(text: str) -> bool:
    return len(_encoded(squeezed(text))) >= DISTINCTIVE_BYTES


def digest(text: str, salt: str) -> str:
    return hashlib.blake2b(_encoded(text), digest_size=10, key=salt.encode()).hexdigest()


class Phrase(BaseModel):
    """The hash of an erased text. Case never counts; spaces do in a short one, or "Anna" would be in "can name"."""

    length: int
    spaces: bool
    sieve: int
    digest: str

    @classmethod
    def of(cls, text: str, salt: str) -> Self:
        spaces = not is_distinctive(text)
        text = (spaced(text) if spaces else squeezed(text))[:LONGEST_CHARS]
        sieve = int(_sieves(_sums(text), len(text))[0])
        return cls(length=len(text), spaces=spaces, sieve=sieve, digest=digest(text, salt))


def touched(pieces: Sequence[str], phrases: Sequence[Phrase], salt: str) -> set[int]:
    """Which of a text's consecutive pieces hold a phrase, or a part of one that runs on into the next."""
    found: set[int] = set()
    for spaces, normal in ((True, spaced), (False, squeezed)):
        if not (wanted := [phrase for phrase in phrases if phrase.spaces == spaces]):
            continue
        parts = [normal(piece) for piece in pieces]
        # A piece does not say whether there was white space at its cut.
        for joint in ("", " ") if spaces and len(parts) > 1 else ("",):
            ends = list(accumulate(len(part) + len(joint) for part in parts))
            for start, stop in _spans(joint.join(parts), wanted, salt):
                found.update(range(bisect_right(ends, start), bisect_right(ends, stop - 1) + 1))
    return found


def _spans(text: str, phrases: Sequence[Phrase], salt: str) -> Iterator[tuple[int, int]]:
    for offset in range(0, len(text), _WINDOW):
        window = text[offset : offset + _WINDOW + LONGEST_CHARS]
        sums = _sums(window)
        for phrase in (phrase for phrase in phrases if phrase.length <= len(window)):
            stop = 0
            for start in np.flatnonzero(_sieves(sums, phrase.length)[:_WINDOW] == phrase.sieve).tolist():
                if start >= stop and digest(window[start : start + phrase.length], salt) == phrase.digest:
                    stop = start + phrase.length
                    yield offset + start, offset + stop


def _sums(text: str) -> NDArray[np.uint64]:
    """The polynomial hash of every prefix, modulo 2**64."""
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    sums = np.zeros(len(codes) + 1, np.uint64)
    np.cumsum(codes * _powers(_BASE)[: len(codes)], out=sums[1:])
    return sums


def _sieves(sums: NDArray[np.uint64], length: int) -> NDArray[np.uint64]:
    """The hash of the `length` characters from each position on, scaled back so that the position does not show."""
    hashes = sums[length:] - sums[:-length]
    return (hashes * _powers(pow(_BASE, -1, 2**64))[: len(hashes)]) >> np.uint64(_SIEVE_SHIFT)


@functools.cache
def _powers(base: int) -> NDArray[np.uint64]:
    factors = np.full(_WINDOW + LONGEST_CHARS, base, np.uint64)
    factors[0] = _BASE
    return np.cumprod(factors)


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
