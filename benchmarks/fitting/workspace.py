"""Examples for the heads of workspace search: labelled questions, asked of whole projects and of a few of their files."""

import random
import tempfile
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.fitting.solver import Example
from benchmarks.repositories import PASSAGES, Figures, answers
from recalld.kb.candidates import Candidates
from recalld.kb.index import Index
from recalld.kb.survey import FileText, FileVersion
from recalld.ranking import workspace
from recalld.ranking.workspace import Evidence

_SMALL_SIZES = (3, 8, 30)
_VECTOR_SHARES = (0, 0.1, 0.5, 1)


@dataclass(frozen=True)
class Search:
    project: str
    question: dict
    whole: bool
    """Whether it was of the whole project."""
    vectors: float
    """The share of passages that had a vector."""
    evidence: Evidence
    places: list
    """Each candidate's path, first line and last line."""


def searches(repository, encoder):
    """Of the whole project as its vectors arrive, and of small workspaces drawn from it."""
    vectors, chance = {}, random.Random(repository.name)

    def embed(texts):
        new = [text for text in dict.fromkeys(texts) if text not in vectors]
        vectors.update(zip(new, encoder.encode(new), strict=True))
        return np.array([vectors[text] for text in texts])

    def ask(texts, questions, whole):
        with tempfile.TemporaryDirectory() as folder, closing(Index(Path(folder), Path(folder), "")) as index:
            index.update([(path, FileText(FileVersion(None, b""), text)) for path, text in texts.items()], [], {})
            for share in _VECTOR_SHARES if whole else (0, 1):
                while index.size - len(index.unembedded) < share * index.size:
                    passages = index.to_embed(64)
                    index.add_vectors(passages, embed([passage.gist for passage in passages]))
                for question in questions:
                    vector = embed([question["query"]])[0] if share else None
                    found = Candidates(index, question["query"], [], vector, encoder.pretrained.usual_cosine)
                    places = [(one.path, one.start_line, one.end_line) for one in found.passages]
                    yield Search(repository.name, question, whole, share, found.evidence, places)

    yield from ask(repository.texts, repository.questions, True)
    answering = sorted({path for one in repository.questions for path in one["paths"][:1]} & repository.texts.keys())
    for size in _SMALL_SIZES:
        kept = chance.sample(answering, min(size, len(answering)))
        answerable = [one for one in repository.questions if set(one["paths"]) & set(kept)]
        others = [one for one in repository.questions if not one["paths"] and one["kind"] != "near"]
        others = chance.sample(others, min(len(others), max(len(answerable), 8)))
        yield from ask({path: repository.texts[path] for path in kept}, answerable + others, False)
