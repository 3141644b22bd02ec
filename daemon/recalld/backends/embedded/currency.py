"""Follow a thread forward, from a fact to the later turn that changes it.

The old value wins by default: it spells the subject out, while the update says "moved it to 6543". So a later
turn that resembles the best match more than other turns do, and also fits the query, goes ahead of it.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from recalld.backends.embedded.index.candidates import NOWHERE, Flags, Places
from recalld.backends.embedded.index.columns import FORMS, TYPES
from recalld.backends.embedded.signals import Case, Scores
from recalld.language.change import Wording, without_change_words
from recalld.language.message_kinds import corrects
from recalld.language.subjects import swaps_qualifier
from recalld.search.encoder import unit
from recalld.search.keywords import Search

# In log-odds. Showing a related later turn first costs little. Following its thread on must be surer, and calling
# a fact outdated surer still.
_GOES_AHEAD = -3.0
_LEADS_ON = -1.5
_OUTDATES = -1.0

_RULED_OUT = -100.0
WEIGHTS = {
    "resemblance": 5.2,
    "closest_to_it": 2.6,
    "shared_terms": 18.0,
    "fit": 5.0,
    "names_subject": 2.7,
    "keeps_subject": 1.4,
    "rank": -0.3,
    "trails": -0.16,
    "runner_up": -1.1,
    "says_changed": 2.0,
    "was_a_change": -0.8,
    "measures_anew": 1.6,
    "sets_a_figure": 1.1,
    "mere_remark": -3.5,
    "same_session": -0.8,
    "by_user": 1.0,
    "was_the_users": 1.5,
    "prior": -9.1,
    "other_speaker": _RULED_OUT,
    "fits_another": _RULED_OUT,
    "pasted": _RULED_OUT,
    "bare_answers": _RULED_OUT,
}

_TURNS = 40
_ANCHORS = 2
_READ_PER_ANCHOR = 5
_MOST_FROM_WORDING = 5.0
_LONGEST_THREAD = 4
_USUAL_CROWD = 0.15
_SAME_SENTENCE = 0.38
_LIKE_SENTENCE = 0.22
_FOR_RESEMBLANCE = 1.3
_BARE_BYTES = 20
_SAME_FACT = 0.65
_WHOLE_SUBJECT = 0.95


@dataclass(frozen=True)
class Succession:
    """Two turns, each given by the place of its best memory."""

    older: int
    newer: int
    odds: float
    stated: bool
    """The newer one speaks of a change, or gives another value."""
    on_the_subject: bool
    """The two share a word of the query."""

    @property
    def outdates(self) -> bool:
        return self.stated and self.on_the_subject and self.odds > _OUTDATES


class Threads:
    def __init__(
        self, case: Case, scores: Scores, order: Places, search: Search, texts: Callable[[Sequence[int]], list[str]]
    ) -> None:
        self._case = case
        self._scores = scores
        self._search = search
        self._texts = texts
        self._wordings: dict[int, Wording] = {}
        pool = case.pool
        _, first = np.unique(pool.rows["turn"][order], return_index=True)
        self.heads = order[np.sort(first)][:_TURNS]
        self._rows = pool.rows.take(self.heads)
        vectors, epochs = unit(pool.vectors[self.heads] + pool.vectors[pool.partner[self.heads]]), self._rows["epoch"]
        self._likeness = vectors @ vectors.T
        self._closest_earlier = (self._likeness * (epochs < epochs[:, None])).max(axis=1, initial=0)
        self._has_partner = pool.partner[self.heads] != NOWHERE
        self._held = pool.held[self.heads] | (pool.held[pool.partner[self.heads]] & self._has_partner[:, None])
        self._covered = case.reading.covered_by(self._held)
        self._bare_answer = (self._rows["form"] == FORMS["reply"]) & (self._rows["bytes"] < _BARE_BYTES)
        evidence = case.evidence
        fit = np.where(self._rows["embedded"], evidence.turn_meaning[self.heads], evidence.turn_words[self.heads] / 2)
        self._fit = fit - _crowd(fit)

    def successions(self, anchors: Flags) -> list[Succession]:
        """Of the threads through the best of these turns, oldest link first."""
        ranks = np.flatnonzero(anchors[self.heads])[:_ANCHORS].tolist()
        found: dict[tuple[int, int], Succession] = {}
        for anchor in ranks:
            behind = float(self._scores[self.heads[ranks[0]]] - self._scores[self.heads[anchor]])
            for _ in range(_LONGEST_THREAD):
                links = [*self._links(anchor, behind), *self._corrections(anchor)]
                later = [link for link in links if link.older == self.heads[anchor]]
                onward = max(later, key=lambda link: link.odds, default=None)
                for link in links:
                    if link.odds > (_GOES_AHEAD if link is onward else _LEADS_ON):
                        found.setdefault((link.older, link.newer), link)
                if not onward or onward.odds <= _LEADS_ON:
                    break
                anchor = self.heads.tolist().index(onward.newer)
        rows = self._case.pool.rows
        return sorted(found.values(), key=lambda link: (rows["epoch"][link.older], rows["id"][link.older]))

    def _corrections(self, anchor: int) -> Iterator[Succession]:
        """An immediate "sorry, I meant 6543" shares no word with what it corrects."""
        pool, head = self._case.pool, int(self.heads[anchor])
        for reply in self.heads[self._rows["form"] == FORMS["reply"]].tolist():
            before = pool.previous[reply]
            follows = reply != head and before != NOWHERE and pool.rows["turn"][before] == pool.rows["turn"][head]
            if follows and corrects(self._texts([reply])[0]):
                yield Succession(head, reply, math.inf, stated=True, on_the_subject=True)

    def _links(self, anchor: int, behind: float) -> Iterator[Succession]:
        """To the few turns that most likely change the one at this rank, or were changed by it."""
        cheap = self._cheap_features(anchor, behind)
        partial = sum(WEIGHTS[name] * values for name, values in cheap.items()) + np.zeros(len(self.heads))
        partial[anchor] = -np.inf
        later = self._later_than(anchor)
        needed = np.where(later, _GOES_AHEAD, _LEADS_ON)
        best = (-partial).argsort()[:_READ_PER_ANCHOR].tolist()
        likely = [rank for rank in best if partial[rank] + _MOST_FROM_WORDING > needed[rank]]
        self._read([anchor, *likely] if likely else [])
        for rank in likely:
            older, newer = (anchor, rank) if later[rank] else (rank, anchor)
            old, new = self._wordings[older], self._wordings[newer]
            overlap = self._overlap(old, new)
            # Without vectors, the terms have to stand for the resemblance too.
            times = 1 if self._rows["embedded"][[older, newer]].all() else _FOR_RESEMBLANCE
            odds = partial[rank] + _weighed(
                shared_terms=overlap * times,
                says_changed=new.says_changed,
                was_a_change=old.says_changed,
                measures_anew=new.measures_anew(old),
                sets_a_figure=bool(old.figures) and new.sets_a_figure,
                mere_remark=bool(old.measures) and not (new.figures or new.says_changed),
            )
            kept = cheap["keeps_subject"][rank]
            if odds > needed[rank] and (kept >= _WHOLE_SUBJECT or not self._parallel(old, new, overlap)):
                stated = new.says_changed or new.gives_other_values(old)
                yield Succession(int(self.heads[older]), int(self.heads[newer]), odds, stated, kept > 0)

    def _parallel(self, old: Wording, new: Wording, overlap: float) -> bool:
        """The same sentence about something else."""
        asked, same_pattern = self._case.reading.terms, new.follows_pattern(old)
        if (same_pattern or overlap > _SAME_SENTENCE) and not new.says_changed:
            return True
        if same_pattern and (old.numbers_changed - new.terms).intersection(asked):
            return True
        return overlap > _LIKE_SENTENCE and swaps_qualifier(old.text, without_change_words(new.lowered), asked)

    def _cheap_features(self, anchor: int, behind: float) -> dict[str, Scores]:
        rows, later = self._rows, self._later_than(anchor)
        embedded = rows["embedded"] & rows["embedded"][anchor]
        likeness = self._likeness[anchor]
        subject = np.where(later, self._covered[anchor], self._covered)
        ones = np.ones(len(rows))
        keeps = self._case.reading.covered_by(self._held & self._held[anchor]) / np.maximum(subject, 0.05)
        rivals = self._closest_earlier
        return {
            "resemblance": np.where(embedded, likeness - _crowd(likeness), 0),
            "closest_to_it": np.where(embedded, likeness - np.where(later, rivals, rivals[anchor]), 0),
            "fit": self._fit,
            "names_subject": np.minimum(subject, 1),
            "keeps_subject": keeps,
            # "Staging moved to 6543" changes what was said of staging, however like production's port it sounds.
            "fits_another": later & (keeps < _WHOLE_SUBJECT) & (rivals > np.maximum(likeness + 0.02, _SAME_FACT)),
            "rank": np.log(np.maximum(np.arange(len(rows)), 1)),
            "trails": self._scores[self.heads[anchor]] - self._scores[self.heads],
            "runner_up": ones * behind,
            "same_session": (rows["session"] == rows["session"][anchor]) & (rows["session"] != 0),
            "by_user": np.where(later, rows["type"], rows["type"][anchor]) == TYPES["world"],
            "was_the_users": np.where(later, rows["type"][anchor], rows["type"]) == TYPES["world"],
            "other_speaker": rows["speaker"] != rows["speaker"][anchor],
            "pasted": np.where(later, rows["form"], rows["form"][anchor]) == FORMS["bulk"],
            "bare_answers": self._bare_answer & self._bare_answer[anchor],  # One "yes" is not another.
            "prior": ones,
        }

    def _overlap(self, old: Wording, new: Wording) -> float:
        """The share of their terms that two turns have in common, where a common word counts for little."""
        size = self._search.size + 100
        shared = sum(math.log(size / max(self._search.frequency(term) - 1, 1), size) for term in old.terms & new.terms)
        return shared / math.sqrt(max(len(old.terms), 1) * max(len(new.terms), 1))

    def _read(self, ranks: list[int]) -> None:
        unread = [rank for rank in ranks if rank not in self._wordings]
        places = [int(place) for head in self.heads[unread] for place in (head, self._case.pool.partner[head])]
        texts = iter(self._texts([place for place in places if place != NOWHERE]) if unread else ())
        for rank in unread:
            text = next(texts) + (f"\n{next(texts)}" if self._has_partner[rank] else "")
            self._wordings[rank] = Wording(text)

    def _later_than(self, anchor: int) -> Scores:
        epochs, ids = self._rows["epoch"], self._rows["id"]
        later: Scores = (epochs > epochs[anchor]) | ((epochs == epochs[anchor]) & (ids > ids[anchor]))
        return later


def _weighed(**features: float) -> float:
    return sum(WEIGHTS[name] * value for name, value in features.items())


def _crowd(values: Scores) -> float:
    """What the close but unremarkable reach: the mean of the fourth to the eighth highest."""
    others = np.sort(values)[::-1][3:8]
    return float(others.sum() + _USUAL_CROWD * (5 - len(others))) / 5
