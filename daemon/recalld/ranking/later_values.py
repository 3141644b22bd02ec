"""Find the later turn that changes a fact.

The old value wins by default: it spells the subject out, while the update says "moved it to 6543". So a later
turn that resembles the best match more than other turns do, and also fits the query, goes ahead of it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from recalld.language.change import Wording
from recalld.language.message_kinds import corrects
from recalld.ranking.candidates import FORMS, NOWHERE, TYPES, Flags, Scores, beside
from recalld.ranking.replacement import is_parallel, shared_terms, wording_features
from recalld.ranking.scorer import Head
from recalld.ranking.scoring import USUAL_BYTES, Scored, best_first
from recalld.search.encoder import unit

_TURNS = 40
_ANCHORS = 2
_READ_PER_ANCHOR = 5
_MOST_CHANGES = 4
_BARE_BYTES = 20


@dataclass(frozen=True)
class Replacement:
    """A later memory that appears to change an earlier one, by their positions. Each stands for its turn."""

    older: int
    newer: int
    odds: float
    stated: bool
    """The newer one speaks of a change, or gives another value."""
    outdates: bool
    """It is sure enough for the older one to be marked."""


class LaterValues:
    """The best turns for a query, and the replacements among them. Here a turn goes by its rank."""

    def __init__(self, scored: Scored, head: Head) -> None:
        self._found = found = scored.found
        self._head, self._bars = head, head.bars
        self._wordings: dict[int, Wording] = {}
        self._paired: dict[tuple[int, int], dict[str, float]] = {}
        order, close = best_first(scored.scores, scored.fitting), scored.close
        _, first = np.unique(found.rows["turn"][order], return_index=True)
        self.positions = at = order[np.sort(first)][:_TURNS]
        self.anchors: list[int] = np.flatnonzero(scored.shown[at])[:_ANCHORS].tolist()
        self._rows, self._has_vector = found.rows.take(at), found.has_vector[at]
        self._scores = (scored.scores - scored.parts.get("reranker.odds", 0))[at]  # The reranker favours old values.
        self._turns: list[int] = self._rows["turn"].tolist()
        partners = found.partner[at]
        self._partners = np.where(beside(found.rows["pasted"], partners), NOWHERE, partners)
        """Those whose wording is read with the turn's own. What was pasted announces no change."""
        vectors, epochs = unit(close.vectors[at] + close.vectors[partners]), self._rows["epoch"]
        self._likeness = vectors @ vectors.T
        self._closest_earlier = (self._likeness * (epochs < epochs[:, None])).max(axis=1, initial=0)
        self._held = found.held[at] | (found.held[partners] & (partners != NOWHERE)[:, None])
        self._covered = found.parsed.covered_by(self._held)
        self._bare_answer = (self._rows["form"] == FORMS["reply"]) & (self._rows["bytes"] < _BARE_BYTES)
        self._replies = np.flatnonzero(scored.fitting & found.is_form("reply") & (found.previous != NOWHERE))
        self._length = np.log(np.maximum(self._rows["bytes"] / USUAL_BYTES, 1))
        self._fit = self._above_the_crowd(np.where(self._has_vector, close.turn_meaning[at], close.turn_words[at] / 2))

    def replacements(self) -> list[Replacement]:
        """Those that lead to or from the best turns, oldest first.

        Showing a related later turn first costs little. Going on from it to a further change must be surer.
        """
        found: dict[tuple[int, int], Replacement] = {}
        rows, turns = self._found.rows, self._found.rows["turn"]
        followed: set[int] = set()
        for start in self.anchors:
            anchor = start
            for _ in range(_MOST_CHANGES):
                if anchor in followed:
                    break
                followed.add(anchor)
                links, here = [*self._corrections(anchor), *self._links(anchor, start)], self._turns[anchor]
                later = [link for link in links if turns[link.older] == here != turns[link.newer]]
                onward = max(later, key=lambda link: link.odds, default=None)
                for link in links:
                    if link.odds > self._bars["goes_ahead" if link is onward else "leads_on"]:
                        found.setdefault((turns[link.older], turns[link.newer]), link)
                if not onward or onward.odds <= self._bars["leads_on"] or turns[onward.newer] not in self._turns:
                    break
                anchor = self._turns.index(turns[onward.newer])
        return sorted(found.values(), key=lambda link: (rows["epoch"][link.older], rows["id"][link.older]))

    def cheap_features(self, anchor: int, start: int) -> tuple[dict[str, Scores], Flags]:
        """For each turn paired with the anchor, the features that need no text, and whether it is a possible pair."""
        rows, later = self._rows, self.later_than(anchor)
        likeness, rivals = self._likeness[anchor], self._closest_earlier
        has_vectors = self._has_vector & self._has_vector[anchor]
        by_user = (rows["type"] == TYPES["world"]) & ~rows["by_agent"] & ~rows["pasted"]
        subject = np.where(later, self._covered[anchor], self._covered)
        keeps = self._found.parsed.covered_by(self._held & self._held[anchor]) / np.maximum(subject, 0.05)
        # "Staging moved to 6543" changes what was said of staging, however like production's port it sounds.
        has_a_rival = rivals > np.maximum(likeness + self._bars["rival_lead"], self._bars["same_fact"])
        possible = ~(later & (keeps < self._bars["whole_subject"]) & has_a_rival)
        possible &= (rows["speaker"] == rows["speaker"][anchor]) & ~(self._bare_answer & self._bare_answer[anchor])
        possible &= np.where(later, rows["form"], rows["form"][anchor]) != FORMS["bulk"]
        possible &= ~np.where(later, rows["pasted"], rows["pasted"][anchor])  # A paste may be of any age.
        possible[anchor] = False
        return {
            "resemblance": has_vectors * self._above_the_crowd(likeness),
            "closest_to_it": has_vectors * (likeness - np.where(later, rivals, rivals[anchor])),
            "without_vectors": ~has_vectors,
            "fit": self._fit,
            "names_subject": np.minimum(subject, 1),
            "keeps_subject": keeps,
            "length": self._length + self._length[anchor],  # A long turn has much in common with others by chance.
            "rank": np.log(np.maximum(np.arange(len(rows)), 1)),
            "trails": self._scores[anchor] - self._scores,
            "runner_up": self._scores[self.anchors[0]] - self._scores[start],
            "same_session": (rows["session"] == rows["session"][anchor]) & (rows["session"] != 0),
            "by_user": np.where(later, by_user, by_user[anchor]),
            "was_the_users": np.where(later, by_user[anchor], by_user),
            "prior": np.float64(1),
        }, possible

    def text_features(self, older: int, newer: int) -> dict[str, float]:
        self._read([older, newer])
        old, new, has_vectors = self._wordings[older], self._wordings[newer], self._has_vector[[older, newer]].all()
        return wording_features(old, new, shared_terms(old.terms, new.terms, self._found.counts), bool(has_vectors))

    def later_than(self, anchor: int) -> Flags:
        epochs, ids = self._rows["epoch"], self._rows["id"]
        later: Flags = (epochs > epochs[anchor]) | ((epochs == epochs[anchor]) & (ids > ids[anchor]))
        return later

    def _links(self, anchor: int, start: int) -> Iterator[Replacement]:
        """To the few turns that most likely change the anchor, or were changed by it."""
        (cheap, possible), later, bars = self.cheap_features(anchor, start), self.later_than(anchor), self._bars
        partial = np.where(possible, self._head.score(cheap), -np.inf)
        needed = np.where(later, bars["goes_ahead"], bars["leads_on"])
        best = (-partial).argsort()[:_READ_PER_ANCHOR].tolist()
        from_wording = bars["most_from_wording" if self._has_vector[anchor] else "most_from_wording_alone"]
        likely = [rank for rank in best if partial[rank] + from_wording > needed[rank]]
        self._read([anchor, *likely] if likely else [])
        for rank in likely:
            older, newer = (anchor, rank) if later[rank] else (rank, anchor)
            old, new = self._wordings[older], self._wordings[newer]
            features = self._paired.get((older, newer)) or self.text_features(older, newer)
            self._paired[older, newer] = features
            odds, kept = partial[rank] + self._head.score(features), cheap["keeps_subject"][rank]
            if odds <= needed[rank] or self._only_the_agent_differs(older, newer):
                continue
            subject = self._found.parsed.terms
            if kept >= bars["whole_subject"] or not is_parallel(
                old, new, features["shared_terms"], subject, self._head
            ):
                stated = new.says_changed or new.gives_other_values(old)
                outdates = stated and kept > 0 and odds > bars["outdates"]
                yield Replacement(int(self.positions[older]), int(self.positions[newer]), odds, stated, outdates)

    def _only_the_agent_differs(self, older: int, newer: int) -> bool:
        """Whether only the agent gives another value after the person's change. That may be the old one again."""
        old, new = self._wordings[older], self._wordings[newer]
        if new.says_changed or not (old.says_changed and new.gives_other_values(old)):
            return False
        kinds = {value.isdigit() for value in old.values}
        typed = any(value.isdigit() in kinds for value in self._typed(newer).values - old.values)
        return not typed and self._typed(older).says_changed

    def _typed(self, rank: int) -> Wording:
        """The person's part of what is read of a turn."""
        rows, both = self._found.rows, (int(self.positions[rank]), int(self._partners[rank]))
        own = [at for at in both if at != NOWHERE and rows["type"][at] == TYPES["world"] and not rows["by_agent"][at]]
        return Wording("\n".join(self._found.texts_at(own)))

    def _corrections(self, anchor: int) -> Iterator[Replacement]:
        """An immediate "sorry, I meant 6543" shares no word with what it corrects."""
        found = self._found
        follows = found.rows["turn"][found.previous[self._replies]] == self._turns[anchor]
        for reply in self._replies[follows].tolist():
            if corrects(*found.texts_at([reply])):
                yield Replacement(int(found.previous[reply]), reply, math.inf, stated=True, outdates=True)

    def _read(self, ranks: list[int]) -> None:
        if unread := [rank for rank in ranks if rank not in self._wordings]:
            texts = self._found.texts_at([*self.positions[unread], *self._partners[unread]])
            for rank, own, partners in zip(unread, texts, texts[len(unread) :], strict=False):
                self._wordings[rank] = Wording(f"{own}\n{partners}" if partners else own)

    def _above_the_crowd(self, values: Scores) -> Scores:
        """Less what the close but unremarkable reach: the mean of the fourth to the eighth highest."""
        others = np.sort(values)[::-1][3:8]
        return values - float(others.sum() + self._bars["usual_crowd"] * (5 - len(others))) / 5
