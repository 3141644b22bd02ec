from benchmarks.fitting import lasting
from benchmarks.fitting.solver import logistic
from recalld.ranking.scorer import SCORER, Head

MESSAGES = [
    {"id": "rule", "role": "user", "text": "Always squash merges."},
    {"id": "reply", "role": "assistant", "text": "I will always squash them."},
    {"id": "task", "role": "user", "text": "For now, leave the build as it is."},
    {"id": "unclear", "role": "user", "text": "Avoid the old helper."},
]


def test_a_fit_on_labelled_rules_puts_them_first():
    haystack = {"id": "shop", "sessions": [{"messages": MESSAGES}]}
    assert lasting.examples(haystack) == []
    (example,) = lasting.examples(haystack | {"rules": [{"evidence": ["rule"]}], "arguable": ["unclear"]})
    assert example.labels.tolist() == [True, False]
    weights = logistic([example], lasting.SIGNS)
    assert weights.keys() == SCORER["lasting"].weights.keys()
    rule, task = Head(weights).score(example.features)
    assert rule > 0 > task
