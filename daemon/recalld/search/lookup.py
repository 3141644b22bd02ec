"""Find ids in an ascending array of them."""

import numpy as np
from numpy.typing import NDArray


def positions_of(ascending: NDArray[np.int64], ids: NDArray[np.int64]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """The positions of the ids that are present, and which ones those are."""
    if not len(ascending):
        return np.zeros(0, np.intp), np.zeros(len(ids), np.bool_)
    at = ascending.searchsorted(ids)
    present = ascending.take(at, mode="clip") == ids
    return at[present], present
