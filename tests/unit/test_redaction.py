import json
import re
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recalld.client import redact
from recalld.client.redaction import RULES_FILE

CASES = json.loads((Path(__file__).parents[1] / "data" / "redaction-cases.json").read_bytes())
RULES = json.loads(Path(RULES_FILE).read_bytes())["rules"]
PATTERNS = [re.compile(rule["pattern"], re.ASCII | (re.I if rule.get("ignore_case") else 0)) for rule in RULES]


def masked_plainly(text):
    for pattern in PATTERNS:
        text = pattern.sub(r"\g<1>[redacted]", text)
    return text


@pytest.mark.parametrize("case", CASES, ids=range(len(CASES)))
def test_secrets_are_masked_and_the_rest_is_left(case):
    assert redact(case["text"]) == case["expected"]
    assert redact(case["expected"]) == case["expected"]


def test_every_rule_has_a_case():
    assert [p.pattern for p in PATTERNS if not any(p.search(case["text"]) for case in CASES)] == []


@given(st.lists(st.sampled_from([case["text"] for case in CASES]) | st.text(), max_size=4).map(" ".join))
def test_hints_never_keep_a_rule_from_matching(text):
    assert redact(text) == masked_plainly(text)


@given(st.lists(st.sampled_from([case["text"] for case in CASES]) | st.integers(900, 1010).map(" ".__mul__)))
def test_a_long_text_is_masked_alike_wherever_its_steps_fall(parts):
    assert redact("\n".join(parts)) == masked_plainly("\n".join(parts))


@pytest.mark.parametrize("unit", ["a", "token=", 'password="', "://a:", "eyJaaaaaaaaa-", "curl ", "密码是"])
def test_no_search_of_a_long_text_keeps_other_threads_waiting(unit):
    """The interpreter can change threads at each Python call, and never within a search."""
    text = " ".join(rule["hints"] for rule in RULES) + unit * (50_000 // len(unit))
    calls = []
    redact(text[:2000])  # Compiling makes calls too.
    sys.setprofile(lambda _frame, event, _argument: calls.append(event))
    try:
        redact(text)
    finally:
        sys.setprofile(None)
    assert calls.count("call") >= len(RULES) * len(text) // 1000
