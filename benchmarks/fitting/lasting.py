"""Examples for the `lasting` head: the sentences of a person's prompts, labelled by whether they state a rule."""

import json
from collections import defaultdict
from functools import partial

import numpy as np

from benchmarks.conversations import haystacks_in, project_of
from benchmarks.fitting.solver import Example, logistic
from recalld.language.rule_cues import AGAINST_A_RULE, BESIDE_A_RULE, OF_A_RULE
from recalld.ranking.lasting import features_of

SIGNS = (
    dict.fromkeys((*OF_A_RULE, *BESIDE_A_RULE, "plainly_stated", "worded_as_a_rule", "insists_elsewhere"), "+")
    | dict.fromkeys((*AGAINST_A_RULE, "asks", "borrowed", "document", "few_words", "sentences"), "-")
    # Rules are far commoner among written prompts than in use. `written` takes that up, and no real prompt has it.
    | dict.fromkeys(("prior", "written"), "any")
)
_WRITTEN_SHARE = 0.3

# Real rules are few, so a cue that they seldom show stays near the usual weight of its sign.
_USUAL = {name: {"+": 0.7, "-": -0.7, "any": 0}[sign] for name, sign in SIGNS.items()} | {"prior": -5, "written": 2}

solve = partial(logistic, penalty=3.0, prior=_USUAL)


def prompts_in(file):
    """The labelled prompts of a set of them, or None for a file of conversations."""
    data = json.loads(file.read_bytes())
    return data.get("prompts") if isinstance(data, dict) else None


def examples_in(file):
    if (prompts := prompts_in(file)) is not None:
        return written_examples(prompts)
    return [example for haystack in haystacks_in(file) for example in examples(haystack)]


def examples(haystack):
    """One, with a row for each sentence that counts. A haystack without `rules` gives none."""
    if "rules" not in haystack:
        return []
    quotes = defaultdict(list)
    for rule in haystack["rules"]:
        for message in rule["evidence"]:
            quotes[message].append(rule.get("quotes", {}).get(message, ""))
    arguable = set(haystack.get("arguable", ())) - quotes.keys()
    typed = [one for session in haystack["sessions"] for one in session["messages"] if one["role"] == "user"]
    rows = [row for one in typed if one["id"] not in arguable for row in _rows(one["text"], quotes.get(one["id"], ()))]
    return _example(project_of(haystack), rows)


def written_examples(prompts):
    """They are one project, since one model wrote them."""
    rows = [row for one in prompts for row in _rows(one["text"], [one.get("quote", "")] * (one["label"] != "none"))]
    return _example("written", [(features | {"written": 1}, label) for features, label in rows], _WRITTEN_SHARE)


def _rows(text, quotes):
    """Of a prompt with rules, only the most rule-like sentence of each quote: the others are unlabelled."""
    read = list(features_of(text))
    if not quotes:
        return [(features, False) for _, features in read]
    rows = []
    for quote in quotes:
        start = text.find(quote) if quote else -1
        start, stop = (0, len(text)) if start < 0 else (start, start + len(quote))
        inside = [features for one, features in read if one.sentence.start < stop and start < one.sentence.stop]
        rows += [(max(inside, key=_signs_of_a_rule), True)] if inside else []
    return rows


def _signs_of_a_rule(features):
    return sum(value for name, value in features.items() if SIGNS[name] == "+")


def _example(project, rows, weight=1.0):
    columns = {name: np.array([features.get(name, 0) for features, _ in rows], float) for name in SIGNS}
    return [Example(project, columns, np.array([label for _, label in rows]), weight)] if rows else []
