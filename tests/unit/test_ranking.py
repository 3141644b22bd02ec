"""Ranking with no daemon, database or encoder: candidates are made from texts alone."""

from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from recalld.language.terms import index_terms
from recalld.memory.types import GLOBAL, Query
from recalld.ranking.candidates import COLUMNS, FORMS, Candidates, code_of
from recalld.ranking.query import parse
from recalld.ranking.results import rank
from recalld.ranking.scorer import SCORER, WORTH_INJECTING, Head

START = datetime(2026, 3, 1, tzinfo=UTC)
CHATTER = ["rename the helper module", "the build is slow on a cold cache", "fix the typo in the readme"]
OLD, NEW = "The staging database listens on port 5432.", "The staging database moved to port 6543."
QUESTION = "which port is the staging database on?"


class Counts:
    def __init__(self, texts):
        self.size = len(texts)
        self.frequency = Counter(term for text in texts for term in set(index_terms(text))).__getitem__


def ranked(query, *said, scorer=SCORER, forms=None, may_replace=None, edit=lambda rows: None, **fields):
    """By text, best first. Each text is the person's turn in a session of its own, a day after the one before."""
    texts, forms = [*CHATTER, *said], forms or {}
    rows = np.zeros(len(texts), COLUMNS)
    for at, (row, text) in enumerate(zip(rows, texts, strict=True)):
        time = START + timedelta(at)
        row["id"], row["epoch"], row["day"], row["bytes"] = at + 1, time.timestamp(), time.toordinal(), len(text)
        row["session"], row["turn"], row["form"] = code_of(f"s{at}"), at + 1, FORMS[forms.get(text, "statement")]
    rows["message"], rows["is_prompt"] = rows["id"], True
    edit(rows)
    asked = Query(query, GLOBAL, START + timedelta(30), **fields)
    parsed = parse(query, asked.as_of.date(), [], {}, counts := Counts(texts))
    held = np.array([[term in index_terms(text) for term in parsed.terms] for text in texts], np.bool_)
    found = Candidates(
        asked,
        parsed,
        rows,
        np.ones(len(texts), np.bool_),
        held,
        counts,
        texts=lambda ids: [["", *texts][i] for i in ids],
        copies=lambda ids: [1] * len(ids),
    )
    return {texts[one.position]: one for one in rank(found, scorer, may_replace=may_replace)}


def with_weight(head, feature, weight):
    return SCORER | {head: replace(SCORER[head], weights=SCORER[head].weights | {feature: weight})}


def test_a_head_weighs_numbers_and_arrays_and_refuses_a_feature_that_it_lacks():
    head = Head({"a": 2, "b": -1, "c": 5})
    assert head.score({"a": np.array([1, 3]), "b": True}).tolist() == [1, 5]
    with pytest.raises(KeyError):
        head.score({"d": 1})


def test_what_answers_is_injected_and_what_shares_a_word_is_only_found():
    found = ranked(QUESTION, aside := "Ask the staging team to lunch.", OLD)
    assert list(found) == [OLD, aside]
    assert found[OLD].relevance >= WORTH_INJECTING > found[aside].relevance


def test_a_query_with_no_tie_finds_nothing():
    assert ranked("write a haiku about autumn", OLD) == {}


def test_the_signals_add_up_to_the_score():
    found = ranked(QUESTION, OLD, NEW, forms={OLD: "rule"})
    assert found[NEW].signals["current"] > 0 == found[OLD].signals["current"]
    assert found[OLD].signals["rule"] > 0 == found[NEW].signals["rule"]
    for one in found.values():
        assert sum(one.signals.values()) == pytest.approx(one.score, abs=0.01)


def test_a_change_goes_first_and_marks_what_it_replaces_unless_it_is_overruled():
    def order(**fields):
        return [(text, one.earlier) for text, one in ranked(QUESTION, OLD, NEW, forms={OLD: "rule"}, **fields).items()]

    assert order() == [(NEW, False), (OLD, True)]
    assert order(may_replace=lambda link: False) == [(OLD, False), (NEW, False)]


def test_a_session_that_has_the_new_value_in_view_is_given_neither():
    found = ranked(QUESTION, OLD, NEW, own_session=(f"s{len(CHATTER) + 1}", 0))
    assert {text: one.relevance for text, one in found.items()} == {OLD: 0}


def test_each_judgement_follows_its_head():
    log = "ERROR staging database port refused"
    assert list(ranked(QUESTION, log, OLD, forms={log: "bulk"})) == [OLD, log]
    loves_logs = with_weight("rank", "junk.form", 9) | {"replaces": with_weight("replaces", "prior", -99)["replaces"]}
    assert list(ranked(QUESTION, log, OLD, forms={log: "bulk"}, scorer=loves_logs)) == [log, OLD]
    assert ranked(QUESTION, OLD, scorer=with_weight("inject.keywords", "prior", -99))[OLD].relevance < WORTH_INJECTING
    assert not ranked(QUESTION, OLD, NEW, scorer=with_weight("replaces", "prior", -99))[OLD].earlier


@pytest.mark.parametrize("turn", [0, 1])
def test_an_immediate_correction_goes_first_in_the_same_turn_or_the_next(turn):
    def converse(rows):
        rows[-1]["session"], rows[-1]["turn"] = rows[-2]["session"], rows[-2]["turn"] + turn
        rows[-1]["previous"], rows[-2]["following"] = rows[-2]["id"], rows[-1]["id"]

    found = ranked(QUESTION, OLD, meant := "sorry, I meant 6543", forms={meant: "reply"}, edit=converse)
    assert [(text, one.earlier) for text, one in found.items()] == [(meant, False), (OLD, True)]


def test_a_correction_is_found_where_what_it_corrects_is_no_result():
    def converse(rows):
        rows[-1]["turn"], rows[-1]["previous"] = rows[-2]["turn"], rows[-2]["id"]

    forms = {"Noted.": "filler", (meant := "sorry, I meant 6543"): "reply"}
    assert list(ranked("6543", "Noted.", meant, forms=forms, edit=converse)) == [meant]
