"""Find the later turn that changes a fact.

The old value wins by default: it spells the subject out, while the update says "moved it to 6543". So a later
turn that resembles the best match more than other turns do, and also fits the query, goes ahead of it.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from recalld.language.exchanges import BRIEF_BYTES, Exchange
from recalld.language.message_kinds import corrects
from recalld.language.replacing import brings_back, changes_nothing, plainly_replaces, puts_right, sets_anew
from recalld.ranking.candidates import FORMS, NOWHERE, TYPES, Flags, Scores
from recalld.ranking.replacement import is_parallel, shared_terms, wording_features
from recalld.ranking.scorer import Head
from recalld.ranking.scoring import USUAL_BYTES, Scored
from recalld.search.encoder import unit

_TURNS = 40
_ANCHORS = 2
_READ_PER_ANCHOR = 5
_MOST_CHANGES = 4
_BARE_BYTES = 20
_NEAR_IDS = 10
_TIES = ("shared_terms", "speaks_of_change", "objects_soon", "measures_anew", "sets_a_figure")


@dataclass(frozen=True)
class Replacement:
    """A later memory that appears to change an earlier one, by their positions. Each stands for its turn."""

    older: int
    newer: int
    odds: float
    stated: bool
    """The newer one speaks of a change, or gives another value."""
    outdated: tuple[int, ...]
    """The memories of the older turn that are nearly sure to hold no longer."""

    @property
    def outdates(self) -> bool:
        return bool(self.outdated)


class LaterValues:
    """The best turns for a query, and the replacements among them. Here a turn goes by its rank."""

    def __init__(self, scored: Scored, head: Head) -> None:
        self._found = found = scored.found
        self._head, self._bars = head, head.bars
        self._asked = dict(zip(found.parsed.terms, found.parsed.shares.tolist(), strict=True))
        self._exchanges: dict[int, Exchange] = {}
        self._paired: dict[tuple[int, int], dict[str, float]] = {}
        close = scored.close
        self.positions = at = scored.best_of_each_turn(scored.fitting)[:_TURNS]
        self.anchors: list[int] = np.flatnonzero(scored.shown[at])[:_ANCHORS].tolist()
        self._rows, self._has_vector = found.rows.take(at), found.has_vector[at]
        self._all_scores = scored.scores - scored.parts.get("reranker.odds", 0)  # The reranker favours old values.
        self._scores = self._all_scores[at]
        self._is_typed = (found.rows["type"] == TYPES["world"]) & ~found.rows["by_agent"]
        self._turns: list[int] = self._rows["turn"].tolist()
        partners = found.partner[at]
        vectors, epochs = unit(close.vectors[at] + close.vectors[partners]), self._rows["epoch"]
        self._likeness = vectors @ vectors.T
        self._closest_earlier = (self._likeness * (epochs < epochs[:, None])).max(axis=1, initial=0)
        self._held = found.held[at] | (found.held[partners] & (partners != NOWHERE)[:, None])
        self._covered = found.parsed.covered_by(self._held)
        self._bare_answer = (self._rows["form"] == FORMS["reply"]) & (self._rows["bytes"] < _BARE_BYTES)
        self._replies = np.flatnonzero(scored.fitting & found.is_form("reply") & (found.previous != NOWHERE))
        self._length = np.log(np.maximum(self._rows["bytes"] / USUAL_BYTES, 1))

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
        by_user = self._is_typed[self.positions] & ~rows["pasted"]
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
            "names_subject": np.minimum(subject, 1),
            "keeps_subject": keeps,
            "length": self._length + self._length[anchor],  # A long turn has much in common with others by chance.
            "rank": np.log(np.maximum(np.arange(len(rows)), 1)),
            "trails": self._scores[anchor] - self._scores,
            "runner_up": self._scores[self.anchors[0]] - self._scores[start],
            "same_session": (rows["session"] == rows["session"][anchor]) & (rows["session"] != 0),
            "was_the_users": np.where(later, by_user[anchor], by_user),
            "prior": np.float64(1),
        }, possible

    def text_features(self, older: int, newer: int) -> dict[str, float]:
        if (older, newer) not in self._paired:
            self._read([older, newer])
            old, new = self._exchanges[older], self._exchanges[newer]
            shared = shared_terms(old.whole.terms, new.whole.terms, self._found.counts)
            has_vectors = bool(self._has_vector[older] and self._has_vector[newer])
            self._paired[older, newer] = wording_features(old, new, shared, has_vectors, self._soon(older)[newer])
        return self._paired[older, newer]

    def later_than(self, anchor: int) -> Flags:
        epochs, ids = self._rows["epoch"], self._rows["id"]
        later: Flags = (epochs > epochs[anchor]) | ((epochs == epochs[anchor]) & (ids > ids[anchor]))
        return later

    def _soon(self, anchor: int) -> Scores:
        """Near 1 for the turns beside it in its session. It counts memories, as a pause says nothing of the subject."""
        ids, sessions = self._rows["id"], self._rows["session"]
        soon: Scores = ((sessions == sessions[anchor]) & (sessions != 0)) / (1 + np.abs(ids - ids[anchor]) / _NEAR_IDS)
        return soon

    def _links(self, anchor: int, start: int) -> Iterator[Replacement]:
        """To the turn that most likely changes the anchor, and to others that change it or were changed by it."""
        (cheap, possible), later, bars = self.cheap_features(anchor, start), self.later_than(anchor), self._bars
        long = np.minimum(cheap["length"] / bars["long_turns"], 1)
        partial = np.where(possible, self._head.score(cheap) - self._caution(anchor, long), -np.inf)
        needed, has_gone_ahead = np.where(later, bars["goes_ahead"], bars["leads_on"]), False
        likely = self._likely(anchor, partial - needed, long)
        pairs = {rank: (anchor, rank) if later[rank] else (rank, anchor) for rank in likely}
        odds = {rank: partial[rank] + self._head.score(self.text_features(*pair)) for rank, pair in pairs.items()}
        for rank in sorted(odds, key=odds.__getitem__, reverse=True):
            is_likely = odds[rank] > (bars["leads_on"] if has_gone_ahead else needed[rank])
            if is_likely and not self._changes_nothing(*pairs[rank], cheap["keeps_subject"][rank]):
                has_gone_ahead |= later[rank]
                yield self._link(*pairs[rank], odds[rank])

    def _likely(self, anchor: int, margins: Scores, long: Scores) -> list[int]:
        """The few turns whose wording could carry them over their bar. It tells less of a long turn."""
        most = self._bars["most_from_wording" if self._has_vector[anchor] else "most_from_wording_alone"]
        from_wording = most * (1 - self._bars["long_wording_discount"] * long)
        hope = margins + from_wording + self._head.weights["objects_soon"] * self._soon(anchor)
        likely = [rank for rank in (-hope).argsort()[:_READ_PER_ANCHOR].tolist() if hope[rank] > 0]
        self._read([anchor, *likely] if likely else [])
        return likely

    def _caution(self, anchor: int, long: Scores) -> Scores:
        """What is taken off the odds where likeness comes by chance, or the query hardly asks for one value."""
        bars = self._bars
        namesakes = np.count_nonzero(
            self._covered >= max(self._covered[anchor] * bars["whole_subject"], bars["most_of_a_query"])
        )
        caution: Scores = (
            bars["for_long_turns"] * long
            + bars["for_a_long_prompt"] * _excess(len(self._found.query.text.encode()), bars["long_prompt_bytes"])
            # Many turns say "commit it", and none of them replaces another.
            + bars["for_many_namesakes"] * _excess(int(namesakes), bars["many_namesakes"])
        )
        return caution

    def _changes_nothing(self, older: int, newer: int, subject_kept: float) -> bool:
        old, new, later = self._exchanges[older], self._exchanges[newer], self.later_than(older)
        features, asked = self._paired[older, newer], self._asked.keys()
        same_script = self._rows["is_cjk"][older] == self._rows["is_cjk"][newer]
        if same_script and not any(features[name] for name in _TIES):  # In a young store some turn is always closest.
            return True
        asks = self._found.rows["asks"][typed] if (typed := self._sides(newer)[0]) != NOWHERE else False
        if same_script and asks and not (self._covered[newer] or new.objects):  # It is a question on something else.
            return True
        may_be_parallel = subject_kept < self._bars["whole_subject"] and not features["objects_soon"]
        if may_be_parallel and is_parallel(old.whole, new.whole, features["shared_terms"], asked, self._head):
            return True
        earlier = (one for rank, one in self._exchanges.items() if not later[rank])
        return changes_nothing(old, new, asked) or brings_back(old, new, earlier)

    def _link(self, older: int, newer: int, odds: float) -> Replacement:
        old, new, bars = self._exchanges[older], self._exchanges[newer], self._bars
        stated = new.claim.says_changed or new.claim.gives_other_values(old.whole)
        is_sure = (odds > bars["outdates_by_a_figure"] and sets_anew(old, new, self._asked.keys())) or (
            odds > bars["outdates"] and plainly_replaces(old, new, self._asked, bars["states_the_fact"])
        )
        outdated = self._brief(self._sides(older)) if is_sure else ()
        return Replacement(int(self.positions[older]), int(self.positions[newer]), odds, stated, outdated)

    def _corrections(self, anchor: int) -> Iterator[Replacement]:
        """An immediate "sorry, I meant 6543" shares no word with what it corrects."""
        found = self._found
        follows = found.rows["turn"][found.previous[self._replies]] == self._turns[anchor]
        for reply in self._replies[follows].tolist():
            if corrects(text := found.texts_at([reply])[0]):
                previous = int(found.previous[reply])
                before = self._brief(at for at in (previous, int(found.partner[previous])) if at < reply)
                outdated = before if puts_right(text, "\n".join(found.texts_at(before))) else ()
                yield Replacement(previous, reply, math.inf, stated=True, outdated=outdated)

    def _brief(self, positions: Iterable[int]) -> tuple[int, ...]:
        """A long passage says other things too, which still hold."""
        return tuple(at for at in positions if at != NOWHERE and self._found.rows["bytes"][at] <= BRIEF_BYTES)

    def _read(self, ranks: list[int]) -> None:
        if unread := [rank for rank in ranks if rank not in self._exchanges]:
            texts = self._found.texts_at([at for rank in unread for at in self._sides(rank)])
            for rank, typed, answer in zip(unread, texts[::2], texts[1::2], strict=True):
                self._exchanges[rank] = Exchange(typed, answer, self._asked)

    def _sides(self, rank: int) -> tuple[int, int]:
        """The turn's best passage of the person's, and of the agent's. What was pasted announces no change."""
        rows, own = self._found.rows, int(self.positions[rank])
        others = (rows["turn"] == self._turns[rank]) & (self._is_typed != self._is_typed[own]) & ~rows["pasted"]
        others &= self._is_typed | ~self._found.is_form("filler")  # Two turns have nothing in common by a "Noted."
        other = int(np.where(others, self._all_scores, -np.inf).argmax()) if others.any() else NOWHERE
        return (own, other) if self._is_typed[own] else (other, own)

    def _above_the_crowd(self, values: Scores) -> Scores:
        """Less what the close but unremarkable reach: the mean of the fourth to the eighth highest."""
        others = np.sort(values)[::-1][3:8]
        return values - float(others.sum() + self._bars["usual_crowd"] * (5 - len(others))) / 5


def _excess(amount: float, usual: float) -> float:
    """From 0 at the usual amount to 1 at twice that."""
    return min(max(amount / usual - 1, 0), 1)
