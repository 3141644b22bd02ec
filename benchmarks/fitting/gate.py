"""Examples for the gate's four heads: one row a prompt, in stores of several sizes and among a server's results."""

import random
from dataclasses import replace

import numpy as np

from benchmarks.conversations import CHORES, project_of
from benchmarks.fitting.solver import Example
from recalld.language.acknowledgements import is_trivial
from recalld.ranking.injection import Evidence
from recalld.ranking.scoring import Scored

HEADS = ("inject", "inject.keywords", "inject.hindsight", "inject.hindsight.keywords")
# No labelled prompt asks about a day alone, so that weight is set by hand.
SIGNS = {
    "lead": "+",
    "meaning": "+",
    "meaning_of_a_subject": "+",
    "shared_words": "+",
    "share_of_subject": "+",
    "answers_a_question": "+",
    "states_a_fact.words": "+",
    "states_a_fact.meaning": "+",
    "day_asked_for": 6,
    "like_this_project": "+",
    "unheard_words": "-",
    "unheard_share": "-",
    "store_size.grown": "any",
    "store_size.large": "-",
    "prior": "any",
}
# What a prompt counts for, if memory helps with it and if not. They set how readily the block speaks.
WEIGHTS = {
    "real": (4.2, 2),
    "stranger": (0, 1.1),
    "chore": (0, 0.3),
    "procedure": (1.5, 0),
    "same-chore": (0, 0.3),
    "written": (0.9, 1),
    "young": (0.5, 0.5),
    "merged": (0.5, 0.5),
}
_YOUNG_TURNS = (1, 1, 4, 4, 12)


def examples(case, scorer):
    """Each with the name of its head. A prompt whose evidence is not among the best turns counts neither way."""
    if is_trivial(case.question["query"]) or not case.found.eligible.any():
        return
    evidence, helps = Evidence(Scored(case.found, scorer["rank"]), scorer), bool(case.question["evidence"])
    turns = case.found.rows["turn"]
    if len(evidence.best) and (
        not helps or np.isin(turns[evidence.best], turns[case.among("evidence", "stale")]).any()
    ):
        weight = WEIGHTS[case.question["kind"] if case.question["kind"] in WEIGHTS else case.store][not helps]
        yield evidence.head_name, Example(case.project, evidence.of_the_prompt(), np.array([helps]), weight)


def without_vectors(case):
    return replace(case, found=replace(case.found, meanings=None))


def young_stores(haystack):
    """A few turns of it at a time. A question whose evidence is left out is then one that memory cannot help."""
    for number, size in enumerate(_YOUNG_TURNS):
        chance = random.Random(f"{haystack['id']}/{number}")
        kept = _some_turns(haystack, size, chance)
        helped = [one for one in haystack["questions"] if kept.intersection(one["evidence"])]
        others = [one for one in haystack["questions"] if kept.isdisjoint([*one["evidence"], *one.get("stale", ())])]
        others = [*chance.sample(others, min(len(others), max(3, len(helped)))), chance.choice(CHORES)]
        yield {
            "id": f"{haystack['id']}-young-{number}",
            "source": {"repository": project_of(haystack)},
            "sessions": [
                session | {"messages": [message for message in session["messages"] if message["id"] in kept]}
                for session in haystack["sessions"]
            ],
            "questions": [*helped, *(one | {"evidence": [], "stale": []} for one in others)],
        }


def merged_store(haystacks):
    """All of them as one project, in which the best match of any prompt is closer by chance."""
    sessions = [one | {"id": f"{haystack['id']}/{one['id']}"} for haystack in haystacks for one in haystack["sessions"]]
    return {"id": "merged", "sessions": sessions, "questions": []}


def _some_turns(haystack, size, chance):
    """The ids of their messages. About half of them hold some evidence."""
    turns = [
        [message["id"] for message in session["messages"][at : at + 2]]
        for session in haystack["sessions"]
        for at in range(0, len(session["messages"]), 2)
    ]
    evidence = {event for one in haystack["questions"] for event in one["evidence"]}
    telling = [turn for turn in turns if evidence.intersection(turn)]
    chosen = chance.sample(telling, min(len(telling), (size + 1) // 2))
    return {event for turn in (*chosen, *chance.sample(turns, min(len(turns), size // 2))) for event in turn}
