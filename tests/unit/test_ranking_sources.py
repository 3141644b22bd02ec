"""The heads of notes and a server's results, on made-up vectors."""

from datetime import UTC, datetime

import numpy as np
import pytest

from recalld.language.terms import index_terms, query_terms
from recalld.memory.types import GLOBAL, Memory, Query, Source
from recalld.ranking import notes
from recalld.ranking.scorer import MOST_THREADS, WORTH_INJECTING
from recalld.ranking.server_results import MOST_ENCODED, candidates_of, judged
from recalld.search.encoder import DIMENSIONS, unit
from recalld.search.models import ENCODERS
from recalld.search.vectors import closeness

ASKED, ASIDE = np.eye(2, 4, dtype=np.float32)
NOW = datetime(2026, 3, 1, tzinfo=UTC)
FACT, QUESTION = "The staging server is called atlas.", "what is the staging server called?"
UNRELATED = ["The invoices are rounded to whole cents.", "The logo is drawn in two shades of green."]


class MadeUpEncoder:
    """The `alike` texts mean the same. Any other two have the cosine `usual`, as unrelated texts do in a real one."""

    def __init__(self, *alike, usual=0.55):
        self._alike, self._usual = alike, usual
        self._random = np.random.default_rng(0)
        self._cone, self._subject = self._direction(), self._direction()
        self.background = np.float32(usual**0.5) * self._cone

    def encode(self, texts, tokens):
        own = np.array([self._subject if text in self._alike else self._direction() for text in texts])
        return unit(self.background + np.float32((1 - self._usual) ** 0.5) * own)

    def _direction(self):
        return unit(self._random.normal(size=DIMENSIONS).astype(np.float32))


def memories_of(*texts):
    fields = {"type": "world", "tier": "project", "time": NOW, "score": 1, "source": Source(), "author": "person"}
    return [Memory(id=str(at), text=text, **fields) for at, text in enumerate(texts)]


def from_a_server(query, *texts, encoder=None):
    """The matches, by text, for a prompt whose search gave these in this order."""
    asked, memories = Query(query, GLOBAL, NOW, for_block=True, in_threads=True), memories_of(*texts)
    return {match.memory.text: match for match in judged(candidates_of(asked, memories, encoder), memories)}


def passed(query, *texts, encoder=None):
    matches = from_a_server(query, *texts, encoder=encoder)
    return [text for text, match in matches.items() if match.relevance >= WORTH_INJECTING]


def floats(*values):
    return np.array(values, np.float32)


def at_cosine(cosine):
    return cosine * ASKED + np.sqrt(1 - cosine**2) * ASIDE


def note_scores(query, *texts, synonyms=""):
    terms = [frozenset(index_terms(text)) for text in texts]
    return notes.HEAD.score(notes.features(query_terms(query), query_terms(synonyms), terms, np.zeros(len(texts))))


@pytest.mark.parametrize(
    ("encoder", "usual", "related", "repeat"), [("granite", 0.55, 0.62, 0.86), ("minilm", 0.15, 0.35, 0.85)]
)
def test_each_encoder_is_judged_on_its_own_scale(encoder, usual, related, repeat):
    model = ENCODERS[encoder]
    assert closeness(floats(usual, usual), model.usual_cosine) == pytest.approx([0, 0], abs=1e-6)

    meanings = closeness(floats(related - 0.005, related + 0.005), model.related_cosine)
    assert (notes.features({}, {}, [frozenset()] * 2, meanings)["meaning"] > 0).tolist() == [False, True]

    terms, vectors = list(map(frozenset, "abc")), [ASKED, at_cosine(repeat - 0.005), at_cosine(repeat + 0.005)]
    assert notes.repeats(terms, np.array(vectors), model.repeat_cosine, 1) == [(0, 2)]


def test_a_note_with_the_rarer_word_comes_first():
    rare, common, _, unrelated = note_scores("deploy kafka", "kafka topics", "deploy on Monday", "deploy it", "tabs")
    assert rare > common > unrelated == 0


def test_a_note_is_found_by_a_synonym_but_not_by_one_stray_character():
    assert (note_scores("部署流程", "上线要审批", "全部用中文", synonyms="上线") > 0).tolist() == [True, False]


def test_notes_with_the_same_terms_repeat_each_other_without_vectors():
    terms = [frozenset(index_terms(text)) for text in ("Use tabs in Go", "Deploy on Monday", "In Go, use tabs.")]
    assert notes.repeats(terms, np.zeros((3, 4), np.float32), 0.86, 3) == [(0, 2)]


@pytest.mark.parametrize("usual", [model.usual_cosine for model in ENCODERS.values()])
def test_a_servers_result_passes_by_its_meaning_and_not_by_an_encoders_usual_cosine(usual):
    asked = "预发布环境的机器叫什么？"
    assert passed(asked, *UNRELATED, FACT, encoder=MadeUpEncoder(asked, FACT, usual=usual)) == [FACT]
    assert passed(asked, *UNRELATED, FACT, encoder=MadeUpEncoder(usual=usual)) == []


def test_a_long_memory_is_judged_by_its_best_passage():
    weather = "The weather was mild that week. " * 40
    text = f"{weather}\n\n{FACT}"
    assert passed(QUESTION, weather, text) == [text]
    [judged_by] = candidates_of(Query(QUESTION, GLOBAL, NOW), memories_of(text), None).texts([1])
    assert FACT in judged_by and len(judged_by) < len(text)


@pytest.mark.parametrize(
    ("query", "injected"), [("staging", False), ("the server crashed again tonight", False), ("staging server", True)]
)
def test_without_an_encoder_one_shared_word_is_not_enough(query, injected):
    assert passed(query, FACT, *UNRELATED) == [FACT] * injected


def test_an_old_order_to_ship_does_not_pass_however_well_it_fits():
    order, fact = "commit, push and merge when CI passes", "The merge queue reruns CI on each commit that we push."
    asked = "commit and push, then merge once CI passes"
    matches = from_a_server(asked, order, fact, encoder=MadeUpEncoder(asked, order, fact))
    assert (matches[order].relevance, matches[order].unhelpful, matches[order].thread) == (0, "routine_order", None)
    assert (matches[fact].unhelpful, matches[fact].thread) == (None, 0)


def test_what_passes_goes_first_and_otherwise_the_servers_order_stands():
    for others in (UNRELATED, UNRELATED[::-1]):
        assert list(from_a_server(QUESTION, *others, FACT)) == [FACT, *others]


def test_only_the_best_few_of_a_servers_results_are_threads():
    facts = [f"The staging server of team {number} is called atlas." for number in range(MOST_THREADS + 2)]
    matches = from_a_server(QUESTION, *facts, encoder=MadeUpEncoder(QUESTION, *facts)).values()
    assert all(match.relevance >= WORTH_INJECTING for match in matches)
    assert [match.thread for match in matches] == [*range(MOST_THREADS), None, None]


def test_results_beyond_those_that_are_encoded_are_still_found_by_their_words():
    others = [f"Invoice {number} is rounded to whole cents." for number in range(MOST_ENCODED)]
    assert passed(QUESTION, *others, FACT, encoder=MadeUpEncoder(QUESTION, FACT)) == [FACT]
