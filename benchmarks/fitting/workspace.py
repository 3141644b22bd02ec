"""Examples for the head `inject.workspace`: searches of random parts of a corpus, which have the answer or lack it."""

import random
import tempfile
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.fitting.solver import Example
from benchmarks.workspace_abstention import draw, sizes
from recalld.kb.index import Index
from recalld.kb.ranking import PassageRanking
from recalld.kb.store import wording
from recalld.kb.survey import FileText, FileVersion

SIGNS = {"prior": "any", "lead": "+", "cover": "+", "meaning": "+"}
_MISSED_ANSWER = 2  # To withhold an answer is worse than to offer passages that lack one.


def examples(name, corpus, encoder):
    """For one of `workspace_abstention.corpora()`: a row for each search, with the encoder and by keywords alone."""
    embed = cache(lambda text: encoder.encode([text])[0])
    chance = random.Random(0)  # The benchmark draws other workspaces.
    for size, draws in sizes(corpus):
        for _ in range(draws):
            files, answerable, unanswerable = draw(corpus, size, chance)
            labels = dict.fromkeys(unanswerable, False) | {query: True for query, _path in answerable}
            with _indexed(files, embed) as index:
                for query, label in labels.items():
                    weight = _MISSED_ANSWER if label else 1
                    for vector in (embed(query), None):
                        ranking = PassageRanking(index, query, [], vector, encoder.pretrained.usual_cosine)
                        if len(ranking.ids):
                            yield Example(name, ranking.strength()[0], np.array([label]), weight)


@contextmanager
def _indexed(files, embed):
    with tempfile.TemporaryDirectory() as folder, closing(Index(Path(folder), Path(folder), "")) as index:
        index.update([(path, FileText(FileVersion(None, b""), text)) for path, text in files.items()], [], {})
        passages = index.to_embed(index.size)
        index.add_vectors(passages, np.array([embed(wording(passage)) for passage in passages]))
        yield index
