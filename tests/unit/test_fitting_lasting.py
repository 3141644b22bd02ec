from benchmarks.fitting import lasting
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
    weights = lasting.solve([example], lasting.SIGNS)
    assert weights.keys() == SCORER["lasting"].weights.keys()
    rule, task = Head(weights).score(example.features)
    assert rule > task


def test_only_the_quoted_sentence_of_a_prompt_is_labelled_a_rule():
    prompts = [
        {"text": "Fix the build. Never skip hooks.", "label": "plain", "quote": "Never skip hooks."},
        {"text": "Fix the build. Then push.", "label": "none"},
    ]
    (example,) = lasting.written_examples(prompts)
    assert example.labels.tolist() == [True, False, False]
    assert example.features["always_order"].tolist() == [1, 0, 0]
