"""The order in which vectors are made, and what they may change."""

from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.fitting.workspace import searches
from benchmarks.repositories import Repository
from recalld.kb.index import Index
from recalld.kb.survey import FileText, FileVersion
from recalld.ranking.scorer import SCORER
from recalld.ranking.workspace import confidence, ordered
from recalld.search import cache
from recalld.search.encoder import Encoder
from recalld.search.models import GRANITE

LIBRARY = Path(pytest.__file__).parents[1] / "click"
QUERIES = [
    "where is get_app_dir implemented",
    "ParamType",
    "ask the user to confirm",
    "how are long help texts wrapped",
    "show a progress bar",
    "怎么读取环境变量",
    "open an editor for the user",
    "Got unexpected extra argument",
]


def test_guides_get_vectors_before_source_and_tests_unless_a_search_came_upon_them(root):
    paths = ["CHANGELOG.md", "tests/a.py", "a.py", "docs/a.md"]
    with closing(Index(root, root, "")) as index:
        index.update([(path, FileText(FileVersion(None, b""), f"x = '{path}'")) for path in paths], [], {})
        assert [index.store.passages([id])[id].path for id in index.unembedded] == paths[::-1]
        index.unembedded.hasten([1])
        assert [one.path for one in index.to_embed(1)] == ["CHANGELOG.md"]


def test_what_words_alone_found_stays_in_the_answer_as_vectors_arrive():
    texts = {file.name: file.read_text("utf-8") for file in sorted(LIBRARY.glob("*.py"))}
    questions = [{"kind": "code", "query": query, "paths": []} for query in QUERIES]
    asked = searches(Repository("click", None, None, texts, questions), Encoder(GRANITE, cache.folder_of(GRANITE)))
    first = {}
    for one in (one for one in asked if one.whole):
        places = [one.places[at] for at, _ in ordered(SCORER, one.evidence)[:6]]
        assert confidence(SCORER, one.evidence) != "none", one.question
        assert first.setdefault(one.question["query"], places[0]) in places, one.question
    assert len(first) == len(QUERIES)
