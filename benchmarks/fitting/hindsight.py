"""Examples for the head `inject.hindsight`. The messages nearest to a prompt stand in for what a server finds."""

import numpy as np

from benchmarks.conversations import CHORES, project_of
from benchmarks.fitting.solver import Example
from recalld.language.terms import query_terms
from recalld.ranking.hindsight import MOST_ENCODED, best_passage, features, keyword_features

SIGNS = {"prior": "any", "keywords": "+", "meaning": "+", "chore": "-", "no_vector": "any", "keywords_alone": "+"}
# A prompt that nothing answers has many more rows than another has answers, so each counts for less.
_UNANSWERED_ROW = 0.3


def examples(haystack, encoder):
    """Two for each prompt: with the encoder, and by keywords alone."""
    messages = [message for session in haystack["sessions"] for message in session["messages"]]
    questions = [*haystack["questions"], *CHORES]
    wholes = encoder.encode([message["text"] for message in messages])
    vectors = {message["text"]: vector for message, vector in zip(messages, wholes, strict=True)}
    for question, asked in zip(questions, encoder.encode([one["query"] for one in questions]), strict=True):
        found = [messages[at] for at in np.argsort(-(wholes @ asked), kind="stable")[:MOST_ENCODED]]
        terms = query_terms(question["query"])
        shares, passages = zip(*(best_passage(terms, message["text"]) for message in found), strict=True)
        unseen = [passage for passage in passages if passage not in vectors]
        vectors.update(zip(unseen, encoder.encode(unseen), strict=True))
        shares, labels = np.array(shares), np.array([message["id"] in question["evidence"] for message in found])
        with_vectors = features(shares, np.array([vectors[passage] for passage in passages]), asked, encoder, True)
        # What is found beside an answer is often of some use, so it counts neither way.
        weight = labels if question["evidence"] else _UNANSWERED_ROW
        for described in (with_vectors, keyword_features(shares)):
            yield Example(project_of(haystack), described, labels, weight)
