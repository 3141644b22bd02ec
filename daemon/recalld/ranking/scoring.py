"""The `rank` head: score each candidate. A feature is named for the signal that `--explain` counts it under."""

from collections.abc import Callable

import numpy as np

from recalld.ranking.candidates import TYPES, Candidates, Flags, Positions, Scores, beside, code_of
from recalld.ranking.closeness import Closeness, tied_to_the_query
from recalld.ranking.scorer import SCORER, Head
from recalld.search.encoder import Floats

Rerank = Callable[[list[int]], Floats]
"""For the candidates at these positions, the reranker's log-odds that they answer the query."""

_RERANKED = 30
USUAL_BYTES = 160
_HALF_LIFE_SECONDS = 90 * 86400


class Scored:
    """Candidates with their scores, before any is put ahead of what it replaces."""

    def __init__(self, found: Candidates, head: Head, rerank: Rerank | None = None) -> None:
        self.found = found
        self.close = Closeness(found)
        self.fitting = tied_to_the_query(found, self.close)
        self.shown = self.fitting & ~_in_view(found)
        """Those that fit, and that the asking session does not have before it."""
        self.parts = head.parts(rank_features(found, self.close))
        self.scores: Scores = sum(self.parts.values(), np.zeros(len(found)))
        if rerank and len(best := best_first(self.scores, self.shown)[:_RERANKED]):
            judged, above_the_worst = rerank(best.tolist()), np.zeros(len(found))
            above_the_worst[best] = judged - judged.min()
            self.parts |= head.parts({"reranker.odds": above_the_worst})
            self.scores += self.parts["reranker.odds"]

    def best_of_each_turn(self, among: Flags) -> Positions:
        order = best_first(self.scores, among)
        return order[np.sort(np.unique(self.found.rows["turn"][order], return_index=True)[1])]


def best_first(scores: Scores, among: Flags) -> Positions:
    positions = np.flatnonzero(among)[::-1]  # Of equals, the newer first.
    return positions[np.argsort(-scores[positions], kind="stable")]


def _in_view(found: Candidates) -> Flags:
    if found.query.own_session is None:
        return np.zeros(len(found), np.bool_)
    session, since = found.query.own_session
    in_view: Flags = (found.rows["session"] == code_of(session)) & (found.rows["epoch"] >= since)
    return in_view


def rank_features(found: Candidates, close: Closeness) -> dict[str, Scores]:
    rows, no_vector, bars = found.rows, ~found.has_vector, SCORER["rank"].bars
    length = rows["bytes"].astype(np.float32) / USUAL_BYTES
    words = close.words / (1 + bars["dilution"] * (np.sqrt(length) - 1))  # A long text holds more words by chance.
    own_fit = close.words + np.where(no_vector, close.words / 2, close.meaning)
    previous_fit = beside(own_fit, found.previous)
    translated = (rows["is_cjk"] != found.parsed.is_cjk) * (1 - close.turn_words)
    return {
        "keywords.own": words,
        # Words count for more where no vector speaks for the memory.
        "keywords.without_vector": words * no_vector,
        "meaning.passage": close.meaning,
        "meaning.of_an_answer": close.meaning * found.by_the_agent,
        # One that still awaits its vector competes with those that have theirs.
        "meaning.guessed": close.turn_words * (no_vector & (found.meanings is not None)),
        # Across languages no words are shared, so close meaning has to count for them too.
        "meaning.translated": translated * np.maximum(close.turn_meaning - bars["usual_cosine"], 0),
        "neighbours.words": close.nearby_words,
        "neighbours.words_without_vector": close.nearby_words * no_vector,
        "neighbours.turn_meaning": close.turn_meaning,
        "neighbours.meaning": close.nearby_meaning,
        "neighbours.question": previous_fit * beside(rows["asks"], found.previous),
        "neighbours.question_of_a_reply": previous_fit * found.is_form("reply"),
        "session.best_match": _best_of_each_session(found, own_fit),
        "dates.named": close.dated,
        "speaker.named": (rows["speaker"] == code_of(found.parsed.speaker)) & bool(found.parsed.speaker),
        "substance.length": np.log(np.minimum(np.maximum(length, 1 / 4), 5 / 2)),
        "substance.question": found.is_form("question"),
        "substance.by_user": rows["type"] != TYPES["experience"],
        # A task seldom uses the words of the rule that it must keep.
        "rule.worded": found.is_form("rule"),
        "junk.form": (found.is_form("bulk") & ~found.by_the_agent) | found.is_form("filler"),
        # The code in an answer is often the answer.
        "junk.listing": found.is_form("bulk") & found.by_the_agent,
        "recency.age": np.exp2(np.abs(found.query.as_of.timestamp() - rows["epoch"]) / -_HALF_LIFE_SECONDS),
    }


def signal_of(feature: str) -> str:
    return feature.partition(".")[0]


def _best_of_each_session(found: Candidates, fit: Scores) -> Scores:
    _, groups = np.unique(np.where(found.rows["session"], found.rows["session"], found.rows["id"]), return_inverse=True)
    best = np.zeros(len(found), fit.dtype)
    np.maximum.at(best, groups, fit)
    return best[groups]
