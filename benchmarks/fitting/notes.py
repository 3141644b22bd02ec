"""Examples for the head `relevance.notes`. The written sets' messages nearest to a prompt stand in for notes."""

import numpy as np

from benchmarks.conversations import CHORES, project_of
from benchmarks.fitting.solver import Example
from recalld.language.terms import index_terms, query_terms
from recalld.ranking.notes import relevance_features
from recalld.search.vectors import closeness

SIGNS = {"prior": "any", "keywords": "+", "meaning": "+", "no_vector": "any", "keywords_alone": "+"}
_NEAREST = 24
_FEWEST_TERMS = 3  # One word in common proves little, even if it is the whole prompt.
# A prompt that nothing answers has many more rows than another has answers, so each counts for less.
_UNANSWERED_ROW = 0.3


def examples(haystack, encoder):
    """Two for each prompt: with the encoder, and by keywords alone."""
    messages = [message for session in haystack["sessions"] for message in session["messages"]]
    questions, vectors = [*haystack["questions"], *CHORES], encoder.encode([message["text"] for message in messages])
    for question, asked in zip(questions, encoder.encode([one["query"] for one in questions]), strict=True):
        nearest = np.argsort(-(vectors @ asked), kind="stable")[:_NEAREST]
        shares = np.array([_share(query_terms(question["query"]), messages[at]["text"]) for at in nearest])
        meanings = closeness(vectors[nearest] @ asked, encoder.pretrained.related_cosine)
        labels = np.array([messages[at]["id"] in question["evidence"] for at in nearest])
        # What is found beside an answer is often of some use, so it counts neither way.
        weight = labels if question["evidence"] else _UNANSWERED_ROW
        for has_vector in (np.True_, np.False_):
            yield Example(project_of(haystack), relevance_features(shares, meanings, has_vector), labels, weight)


def _share(terms, text):
    return sum(terms.get(term, 0) for term in dict.fromkeys(index_terms(text))) / max(
        sum(terms.values()), _FEWEST_TERMS
    )
