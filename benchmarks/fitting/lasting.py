"""Examples for the `lasting` head: the person's messages, labelled by whether they state a rule.

Which sentence of a message is weighed depends on the shipped weights. Only the person's messages have labels, so
`by_user` is the intercept, and the weights for other authors stay at the solver's `prior`.
"""

import numpy as np

from benchmarks.conversations import project_of
from benchmarks.fitting.solver import Example
from recalld.language.passages import passages
from recalld.language.rule_markers import MARKERS
from recalld.ranking.lasting import best_claim

SIGNS = (
    dict.fromkeys((*MARKERS, "other_sentences", "on_request", "agent_names_code", "changes_a_value"), "+")
    | dict.fromkeys(("narrative", "pointing", "progress", "passing", "announces_what_it_lacks"), "-")
    | dict.fromkeys(("by_user", "gives_a_value"), "any")
)


def examples(haystack):
    """One, with a row for each message that has something to quote. A haystack without `rules` gives none."""
    if "rules" not in haystack:
        return []
    stated = {message for rule in haystack["rules"] for message in rule["evidence"]}
    arguable = set(haystack.get("arguable", ())) - stated
    rows, labels = [], []
    for message in (message for session in haystack["sessions"] for message in session["messages"]):
        if message["role"] == "user" and message["id"] not in arguable and (claim := _weightiest(message["text"])):
            rows.append(claim.features)
            labels.append(message["id"] in stated)
    features = {name: np.array([row.get(name, 0) for row in rows], float) for name in SIGNS}
    return [Example(project_of(haystack), features, np.array(labels))] if rows else []


def _weightiest(text):
    claims = filter(None, (best_claim(passage, "user") for passage in passages(text)))
    return max(claims, key=lambda claim: claim.weight, default=None)
