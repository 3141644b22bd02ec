"""The heads of notes, workspaces and Hindsight, on made-up vectors."""

from types import SimpleNamespace

import numpy as np
import pytest

from recalld.language.terms import index_terms, query_terms
from recalld.ranking import hindsight, notes, workspace
from recalld.ranking.workspace import ordered
from recalld.search.models import ENCODERS
from recalld.search.vectors import closeness

ASKED, ASIDE, CHORE, PROCEDURE = np.eye(4, dtype=np.float32)


def floats(*values):
    return np.array(values, np.float32)


def at_cosine(cosine, to=ASKED):
    return cosine * to + np.sqrt(1 - cosine**2) * ASIDE


def note_scores(query, *texts, synonyms=""):
    terms = [frozenset(index_terms(text)) for text in texts]
    return notes.HEAD.score(notes.features(query_terms(query), query_terms(synonyms), terms, np.zeros(len(texts))))


def odds(vector, asked=ASKED, encoder="granite", share=0, for_block=True):
    examples = SimpleNamespace(
        pretrained=ENCODERS[encoder], chores=np.array([CHORE] * 3), procedures=np.array([PROCEDURE])
    )
    return hindsight.HEAD.score(hindsight.features(share, vector, asked, examples, for_block))


@pytest.mark.parametrize(
    ("encoder", "usual", "related", "repeat"), [("granite", 0.55, 0.62, 0.86), ("minilm", 0.15, 0.35, 0.85)]
)
def test_each_encoder_is_judged_on_its_own_scale(encoder, usual, related, repeat):
    model = ENCODERS[encoder]
    assert workspace.meanings(floats(usual, usual), model.usual_cosine) == pytest.approx([0, 0], abs=1e-6)

    meanings = closeness(floats(related - 0.005, related + 0.005), model.related_cosine)
    assert (notes.features({}, {}, [frozenset()] * 2, meanings)["meaning"] > 0).tolist() == [False, True]

    terms, vectors = list(map(frozenset, "abc")), [ASKED, at_cosine(repeat - 0.005), at_cosine(repeat + 0.005)]
    assert notes.repeats(terms, np.array(vectors), model.repeat_cosine, 1) == [(0, 2)]


def test_a_cosine_that_is_high_for_minilm_is_an_ordinary_one_for_granite():
    assert odds(at_cosine(0.6), encoder="minilm") > 0 > odds(at_cosine(0.6), encoder="granite")


def test_a_note_with_the_rarer_word_comes_first():
    rare, common, _, unrelated = note_scores("deploy kafka", "kafka topics", "deploy on Monday", "deploy it", "tabs")
    assert rare > common > unrelated == 0


def test_a_note_is_found_by_a_synonym_but_not_by_one_stray_character():
    assert (note_scores("部署流程", "上线要审批", "全部用中文", synonyms="上线") > 0).tolist() == [True, False]


def test_notes_with_the_same_terms_repeat_each_other_without_vectors():
    terms = [frozenset(index_terms(text)) for text in ("Use tabs in Go", "Deploy on Monday", "In Go, use tabs.")]
    assert notes.repeats(terms, np.zeros((3, 4), np.float32), 0.86, 3) == [(0, 2)]


def test_a_long_memory_is_judged_by_its_best_passage():
    text = "The weather was mild that week. " * 40 + "\n\nThe staging server is called atlas."
    share, passage = hindsight.best_passage(query_terms("staging server atlas"), text)
    assert share == 1
    assert "atlas" in passage and len(passage) < len(text)


@pytest.mark.parametrize(("query", "injected"), [("staging", False), ("staging server", True)])
def test_without_an_encoder_one_shared_word_is_not_enough(query, injected):
    share, _ = hindsight.best_passage(query_terms(query), "The staging server is called atlas.")
    assert (hindsight.HEAD.score(hindsight.keyword_features(share)) > 0) == injected


def test_a_chore_needs_more_proof_and_is_never_told_of_itself():
    assert odds(at_cosine(0.68, CHORE), CHORE, share=0.3) < 0 < odds(at_cosine(0.68), share=0.3)
    assert odds(CHORE, CHORE, share=1) < 0 < odds(CHORE, CHORE, share=1, for_block=False)


def test_meaning_stands_in_for_words_only_in_another_script():
    same, other = workspace.passage_features(floats(0, 0), floats(0.6, 0.6), np.array([False, True]))["keywords"]
    assert other > same == 0


def test_a_search_needs_a_lead_over_other_files_or_the_whole_query():
    def found(paths, exactness=0.5):
        features = workspace.search_features(paths, np.full(6, 1.2), np.full(6, 0.2), 0.6, False)
        return workspace.is_found(features, exactness)

    assert found("aaaaaa")
    assert not found("abcdef")
    assert found("abcdef", exactness=1)


def test_tests_and_further_passages_of_a_file_give_way_and_the_weak_tail_goes():
    paths, scores = ["tests/a.py", "a.py", "a.py", "b.py", "c.py"], [1.01, 1, 0.99, 0.98, 0.1]
    assert [at for at, _score in ordered("retry", paths, scores)] == [1, 3, 2, 0]
    assert ordered("the retry test", paths, scores)[0][0] == 0
