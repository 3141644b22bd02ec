"""Cut text at its natural joints. Every piece is verbatim."""

import re
from collections.abc import Iterator

# Bytes, since a Chinese character says about as much as three letters.
PASSAGE_BYTES = 700

_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|(?<=[。！？；])(?![”’」）])|\n")
_JOINTS = (re.compile(r"\n\s*\n"), re.compile(r"\n"), _SENTENCE_END, re.compile(r"[，、,]\s*|\s+"))
_SHORTEST_SENTENCE_BYTES = 24


def passages(text: str, limit: int = PASSAGE_BYTES) -> list[str]:
    return [text[start:stop].strip() for start, stop in spans(text, limit) if text[start:stop].strip()]


def spans(text: str, limit: int = PASSAGE_BYTES) -> Iterator[tuple[int, int]]:
    """Consecutive ranges of at most `limit` bytes, each ending at the strongest joint in its later part."""
    start = 0
    while start < len(text):
        stop = start + len(text[start : start + limit].encode()[:limit].decode(errors="ignore"))
        if stop < len(text):
            for joint in _JOINTS:
                if ends := [found.end() for found in joint.finditer(text, start + (stop - start + 2) // 3, stop)]:
                    stop = ends[-1]
                    break
        yield start, stop
        start = stop


def sentences(text: str) -> list[str]:
    """A scrap too short to mean anything goes with its neighbour."""
    found: list[list[str]] = []
    last_size = 0
    for piece in filter(None, map(str.strip, _SENTENCE_END.split(text))):
        size = len(piece.encode())
        if found and min(last_size, size) < _SHORTEST_SENTENCE_BYTES:
            found[-1].append(piece)
            last_size += 1 + size
        else:
            found.append([piece])
            last_size = size
    return [" ".join(pieces) for pieces in found]
