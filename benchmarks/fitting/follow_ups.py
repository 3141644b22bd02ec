"""Examples for the heads `follows` and `corrects`: each labelled prompt, with the turn before it."""

import json
from itertools import pairwise

import numpy as np

from benchmarks.conversations import project_of
from benchmarks.fitting.solver import Example
from recalld.language.passages import passages
from recalld.ranking.threads import Passage, Turn, follow_up_features

FOLLOWS_SIGNS = {
    "says_it_persists": "+",
    "says_it_fails": "+",
    "objects": "+",
    "assents": "+",
    "confirms": "any",
    "opens_a_subject": "-",
    "refers_back": "+",
    "asks": "any",
    "bare": "+",
    "shared_words": "+",
    "new_words": "-",
    "answer_shares": "+",
    "takes_back": 5,  # An answer that takes one back goes on with its thread, whatever the prompt. Few are labelled.
    "was_investigating": "+",
    "was_asked": "+",
    "after_a_failure": "+",
    "prior": "any",
}
CORRECTS_SIGNS = FOLLOWS_SIGNS | dict.fromkeys(("assents", "confirms", "asks", "was_asked"), "-")
CORRECTS_SIGNS |= dict.fromkeys(("refers_back", "bare", "shared_words", "new_words", "answer_shares"), "any")
CORRECTS_SIGNS["takes_back"] = "+"
# Four in five prompts are follow-ups, and a wrong ending is worse than none.
_COST_OF_JOINING = 2.5


def labels_in(file):
    """By history and prompt."""
    histories = json.loads(file.read_bytes())["histories"] if file else {}
    return {
        history: {prompt: label for label, prompts in kinds.items() for prompt in prompts.split()}
        for history, kinds in histories.items()
    }


def follows_examples(haystack, labels, scorer):
    for label, features in _labelled(haystack, labels, scorer):
        yield Example(
            project_of(haystack), features, np.array([label != "new"]), _COST_OF_JOINING if label == "new" else 1
        )


def corrects_examples(haystack, labels, scorer):
    """It is asked only of follow-ups."""
    for label, features in _labelled(haystack, labels, scorer):
        if label != "new":
            yield Example(project_of(haystack), features, np.array([label == "correction"]))


def _labelled(haystack, labels, scorer):
    for session in haystack["sessions"] if haystack["id"] in labels else ():
        turns = zip(session["messages"][::2], session["messages"][1::2], strict=False)
        for before, turn in pairwise(turns):
            if (label := labels[haystack["id"]].get(turn[0]["id"], "routine_order")) != "routine_order":
                yield label, follow_up_features(_turn(before), _turn(turn), scorer)


def _turn(messages):
    return Turn(*([Passage(0, text) for text in passages(message["text"])] for message in messages))
