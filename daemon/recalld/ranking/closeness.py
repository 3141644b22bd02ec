"""How close each candidate is to the query: alone, with its turn, and with its surroundings."""

import numpy as np

from recalld.ranking.candidates import Candidates, Flags, Positions, beside
from recalld.search.encoder import DIMENSIONS, Floats, unit
from recalld.search.vectors import restore

_DAYS_TO_FADE = 7


class Closeness:
    """An array for each measure. Words are the share of the query that is covered, and meanings are cosines."""

    def __init__(self, found: Candidates) -> None:
        near = found.held | beside(found.held, found.previous) | beside(found.held, found.following)
        around = near | beside(near, found.previous) | beside(near, found.following)
        in_turn = found.held | beside(found.held, found.partner)
        covered = np.minimum(found.parsed.covered_by(np.array([found.held, in_turn, near, around])), np.float32(1))
        self.words: Floats = covered[0]
        self.turn_words: Floats = covered[1]
        self.nearby_words: Floats = (covered[2] + covered[3]) / np.float32(2)
        self.dated = _dated(found)
        """1 inside a period that the query names, and fading outside it."""
        self.vectors = np.zeros((len(found) + 1, DIMENSIONS), np.float32)
        """Unit vectors from the centre, or zeros. The last row is there for NOWHERE to index."""
        self.meaning = self.turn_meaning = self.nearby_meaning = np.zeros_like(self.words)
        if meanings := found.meanings:
            np.subtract(restore(meanings.stored), meanings.centre, out=self.vectors[:-1])
            self.vectors[:-1][~found.has_vector | found.is_form("filler")] = 0
            self.vectors = unit(self.vectors)
            self.meaning = self.vectors[:-1] @ meanings.direction
            self.turn_meaning = _cosines(self._together(found.partner), meanings.direction)
            self.nearby_meaning = _cosines(self._together(found.previous, found.following), meanings.direction)

    def _together(self, side: Positions, *more: Positions) -> Floats:
        summed = self.vectors.take(side, axis=0)
        summed += self.vectors[:-1]
        for other in more:
            summed += self.vectors.take(other, axis=0)
        return summed


def tied_to_the_query(found: Candidates, close: Closeness) -> Flags:
    """Those that may be results. A memory needs some tie to the query, and an acknowledgement needs its very words."""
    tied = found.has_vector | (close.turn_words > 0) | (close.dated == 1) | found.edits_a_named_file
    tied |= found.is_form("reply") & (beside(close.words, found.previous) > 0)
    fitting: Flags = found.eligible & np.where(found.is_form("filler"), close.words > 0, tied)
    return fitting


def _cosines(vectors: Floats, direction: Floats) -> Floats:
    cosines: Floats = vectors @ direction / np.sqrt(np.vecdot(vectors, vectors) + 1e-9)
    return cosines


def _dated(found: Candidates) -> Floats:
    dated, days = np.zeros(len(found), np.float32), found.rows["day"]
    for period in found.parsed.periods:
        # Things are often told a few days after they happen, and seldom before.
        days_off = np.maximum((period.first.toordinal() - days) * 3, days - period.last.toordinal())
        fading = np.exp(-np.abs(days_off) / _DAYS_TO_FADE) / 2
        dated = np.maximum(dated, np.where(days_off <= 0, 1, fading), dtype=np.float32)
    return dated
