"""Examples for the `rank` head, from the candidates that the embedded back end gathers."""

from dataclasses import replace

import numpy as np

from benchmarks.fitting.solver import Example, rows_of
from recalld.ranking.closeness import Closeness, tied_to_the_query
from recalld.ranking.scoring import rank_features

# A number is a weight that is set by hand. The sets have no log that crowds out an answer, running the reranker on all
# their questions would take hours, and `variety` depends on the order that the other features give.
RANK_SIGNS = {
    "keywords.own": "+",
    "keywords.without_vector": "+",
    "meaning.passage": "+",
    "meaning.of_an_answer": "+",
    "meaning.guessed": "+",
    "meaning.translated": "+",
    "neighbours.words": "+",
    "neighbours.words_without_vector": "+",
    "neighbours.turn_meaning": "+",
    "neighbours.meaning": "+",
    "neighbours.question": "+",
    "neighbours.question_of_a_reply": "+",
    "session.best_match": "+",
    "dates.named": "+",
    "speaker.named": "+",
    "substance.length": "+",
    "substance.question": "-",
    "substance.by_user": "+",
    "rule.worded": "+",
    "junk.form": -4,
    "junk.listing": "-",
    "recency.age": "+",
    "reranker.odds": 0.4,
    "variety.same_message": -8,
    "variety.same_turn": -0.8,
}
_REAL_WEIGHT = 3  # Real questions are few, and are the ones that count.


def rank_examples(case):
    """With the encoder there is a second, for the time in which a third of the memories still await their vectors."""
    if case.question["evidence"]:
        yield _rank_example(case, case.found)
        if case.found.meanings:
            rows = case.found.rows.copy()
            rows["has_vector"] &= rows["day"] % 3 > 0
            yield _rank_example(case, replace(case.found, rows=rows))


def _rank_example(case, found):
    """A message counts by its closest passage. In a written set an outdated value counts neither way, as it leads to
    the current one. In a real history it seldom does.
    """
    close, labels = Closeness(found), np.zeros(len(found), np.bool_)
    for event in set(case.question["evidence"]).intersection(case.events):
        labels[np.argmax(np.where(case.events == event, close.words + close.meaning, -np.inf))] = True
    used = tied_to_the_query(found, close) & (
        labels | ~case.among("evidence", *(() if case.store == "real" else ("stale",)))
    )
    return Example(
        case.project,
        rows_of(rank_features(found, close), used),
        labels[used],
        _REAL_WEIGHT if case.store == "real" else 1,
    )
