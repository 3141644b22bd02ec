"""Meaning as int8 vectors, which are quick to scan."""

import numkong
import numpy as np
from numpy.typing import NDArray

from recalld.search.encoder import DIMENSIONS, Floats

Quantised = NDArray[np.int8]

# Components of a unit vector of this width seldom pass 1/3.
_SCALE = 381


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
