"""Meaning as int8 vectors: one for a whole text, which is scanned, and one for each of its sentences."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numkong
import numpy as np
from numpy.typing import NDArray

from recalld.language.passages import sentences
from recalld.search.encoder import DIMENSIONS, Encoder, Floats

Quantised = NDArray[np.int8]

# Components of a unit vector of this width seldom pass 1/3.
_SCALE = 381
_MOST_SENTENCES = 12


@dataclass(frozen=True)
class ToEmbed:
    """A text, and how much of the encoder's time it is worth."""

    text: str
    prefix: str
    """Goes before the text and before each of its sentences."""
    tokens: int
    by_sentence: bool


@dataclass(frozen=True)
class Embedding:
    """The stored vectors of one text."""

    whole: bytes
    sentences: bytes
    """Empty for a text that was not taken apart."""


def quantise(vectors: Floats) -> Quantised:
    return np.maximum(np.minimum(np.rint(vectors * _SCALE), 127), -127).astype(np.int8)


def restore(vectors: Quantised) -> Floats:
    return np.multiply(vectors, np.float32(1 / _SCALE), dtype=np.float32)


def unpack(stored: bytes) -> Quantised:
    return np.frombuffer(stored, np.int8).reshape(-1, DIMENSIONS)


def cosines(query: Floats, vectors: Quantised) -> Floats:
    if not len(vectors):
        return np.zeros(0, np.float32)
    products = numkong.cdist(quantise(query.reshape(1, -1)), vectors, metric="dot", out_dtype="float32")
    return np.asarray(products, np.float32).ravel() / np.float32(_SCALE**2)


def closeness(values: Floats, floor: float) -> Floats:
    """Cosines rescaled so that `floor` is 0 and 1 is still 1. It lets one weight serve every encoder."""
    return (values - floor) / (1 - floor)


def embed(encoder: Encoder, texts: Sequence[ToEmbed], between: Callable[[], None]) -> list[Embedding]:
    groups = []
    for one in texts:
        parts = sentences(one.text) if one.by_sentence else []
        groups.append([one.prefix + part for part in [one.text, *(parts if 1 < len(parts) <= _MOST_SENTENCES else [])]])
    tokens = [one.tokens for one, group in zip(texts, groups, strict=True) for _ in group]
    vectors = quantise(encoder.encode([part for group in groups for part in group], between, tokens))
    pieces = np.split(vectors, np.cumsum([len(group) for group in groups]))[:-1]
    return [Embedding(piece[0].tobytes(), piece[1:].tobytes()) for piece in pieces]
