"""Examples for workspace search: labelled questions, asked of whole projects and of a few of their files."""

import random
import tempfile
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.fitting.solver import Example
from benchmarks.repositories import PASSAGES, Figures, answers
from recalld.kb.candidates import Candidates
from recalld.kb.index import Index
from recalld.kb.survey import FileText, FileVersion
from recalld.ranking import workspace
from recalld.ranking.workspace import Evidence

_RANK = {
    **dict.fromkeys(("keywords", "cover", "cover.words", "cover.file", "path", "pairs", "run.source"), "+"),
    **dict.fromkeys(("definition.share", "definition.where", "value.marked", "file.share", "quoted.share"), "+"),
    **dict.fromkeys(("name.spelling", "name.owner", "name.mentioned", "meaning", "meaning.file"), "+"),
    **dict.fromkeys(("guide", "guide.how"), "+"),
    **dict.fromkeys(("guide.where", "guide.named", "example", "other", "generated", "test", "history"), "-"),
}
_BY_WORDS = {
    **dict.fromkeys(("prior", "chinese", "translated"), "any"),
    **dict.fromkeys(("native.keywords", "native.known", "native.lead", "native.size"), "any"),
    **dict.fromkeys(("known", "lead", "cover.words", "cover.file", "matched", "heading", "run"), "+"),
    **dict.fromkeys(("name.marked", "name.mentioned"), "+"),
    **dict.fromkeys(("size", "missing_names"), "-"),
}
SIGNS = {
    workspace.RANK: _RANK,
    workspace.FOUND: _BY_WORDS | {"meaning": "+", "native.meaning": "any"},
    workspace.FOUND_BY_WORDS: _BY_WORDS,
}

_SMALL_SIZES = (1, 3, 8, 30)
_VECTOR_SHARES = (0, 0.1, 0.5, 1)
# What examples weigh. Passages from an encyclopaedia have the kinds `fact` and `absent`, and are many.
_RANK_WEIGHTS = {0: 0.5, 1: 1}
_RANK_KINDS = {"fact": 0.2}
# A false "not found" is the worst result. Passages for a question on a near subject are little harm.
_ANSWERABLE, _SMALL = 3, 0.5
_FOUND_KINDS = {"far": 1, "near": 0.2, "fact": 1, "absent": 1.6}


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
                    vector = embed([question["query"]]).squeeze if share else None
                    found = Candidates(index, question["query"], [], vector, encoder.pretrained.usual_cosine)
                    places = [(one.path, one.start_line, one.end_line) for one in found.passages]
                    yield Search(repository.name, question, whole, share, found.evidence, places)

    yield from ask(repository.texts, repository.questions, True)
    answering = sorted({path for one in repository.questions for path in one["paths"][:1]} & repository.texts.keys())
    for size in _SMALL_SIZES:
        kept = chance.sample(answering, min(size, len(answering)))
        answerable = [one for one in repository.questions if set(one["paths"]) & set(kept)]
        others = [one for one in repository.questions if not one["paths"] and one["kind"] != "near"]
        others = chance.sample(others, min(len(others), max(len(answerable), 14)))
        yield from ask({path: repository.texts[path] for path in kept}, answerable + others, False)


def rank_examples(searches):
    for one in searches:
        if one.whole and one.question["paths"] and one.vectors in _RANK_WEIGHTS and one.places:
            labels = np.array([answers(one.question, *place) for place in one.places])
            weight = _RANK_WEIGHTS[one.vectors] * _RANK_KINDS.get(one.question["kind"], 1)
            yield Example(one.project, workspace.passage_features(one.evidence), labels, weight)


def found_examples(searches, scorer, vectors):
    """`scorer` ranks, and has not seen the project."""
    for one in searches:
        if one.vectors == vectors and one.places:
            scores = scorer[workspace.RANK].score(workspace.passage_features(one.evidence))
            features = workspace.search_features(one.evidence, scores)
            weight = _FOUND_KINDS.get(one.question["kind"], _ANSWERABLE) * (1 if one.whole else _SMALL)
            yield Example(one.project, features, np.array([bool(one.question["paths"])]), weight)


def report(searches, scorer_for):
    """Of the projects as their vectors arrive, of the small workspaces, and of passages that are no project."""
    figures = defaultdict(Figures)
    for one in searches:
        scorer = scorer_for(one.project)
        confidence = workspace.confidence(scorer, one.evidence)
        rows = [] if confidence == "none" else workspace.ordered(scorer, one.evidence)[:PASSAGES]
        corpus = "passages" if one.question["kind"] in ("fact", "absent") else "projects"
        titles = [f"{corpus}, {'whole' if one.whole else 'a few files'}, {one.vectors:.0%} of vectors"]
        for title in titles + [one.project] * (one.whole and one.vectors == 1):
            figures[title].count(one.question, [one.places[at] for at, _ in rows], confidence == "weak")
    for title, some in sorted(figures.items(), key=lambda entry: ("vectors" in entry[0], entry[0])):
        print(f"  {title}: {some}")
