import json
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recalld.capture.stored_masks import redact_passages, redact_strings
from recalld.client import redact, redaction
from recalld.language.passages import passages
from tests.support.hostile import UNITS, text_of
from tests.support.secrets import CASES, RANDOM

TEXTS = st.sampled_from(list(CASES))
RULES = json.loads(Path(redaction.RULES_FILE).read_bytes())["rules"]
EVERY_HINT = " ".join("".join(rule["hints"]).replace("|", " ") for rule in RULES) + "\n"


def test_secrets_are_masked_and_the_rest_is_left():
    assert {text: redact(text) for text in CASES} == CASES


@given(st.lists(TEXTS | st.text(" \n:='\"`<>/|,;&aA1密码是"), max_size=5).map("".join))
def test_masking_again_changes_nothing(text):
    assert redact(redact(text)) == redact(text)


@pytest.mark.parametrize("rule", redaction._data()["rules"], ids=lambda rule: rule["name"])
def test_every_rule_has_a_case(rule):
    subjects = {text: text if "match_case" in rule else redaction._lowered(text) for text in CASES}
    assert any(any(redaction._rule_spans(rule, text, subject)) for text, subject in subjects.items())


def test_hints_never_keep_a_rule_from_matching():
    assert {text: redact(EVERY_HINT + text).removeprefix(EVERY_HINT) for text in CASES} == CASES


@given(TEXTS, st.integers(1850, 2010))
def test_a_long_text_is_masked_alike_wherever_its_steps_fall(text, indent):
    assert redact(" " * indent + "\n" + text) == " " * indent + "\n" + CASES[text]


@pytest.mark.parametrize("unit", UNITS, ids=ascii)
def test_hostile_text_hides_no_secret_after_it(unit):
    assert RANDOM not in redact(f"{text_of(unit, 100_000)}\n\nAPI Key: {RANDOM}")


def test_no_search_of_a_long_text_keeps_other_threads_waiting():
    """The interpreter can change threads at each Python call, and never within a search."""
    text, calls = EVERY_HINT + "a" * 200_000, []
    redact(text[:5000])  # Compiling makes calls too.
    sys.setprofile(lambda _frame, event, _argument: calls.append(event))
    try:
        redact(text)
    finally:
        sys.setprofile(None)
    assert calls.count("call") >= len(RULES) * len(text) // 2000


@pytest.mark.parametrize(
    "pasted",
    [
        f"then mysql -u root -p{RANDOM} shop",
        f"the password is {RANDOM} now",
        f"\n  - name: DB_PASSWORD\n    value: {RANDOM}\n",
        f"\nkind: Secret\ndata:\n  one: {RANDOM}\n  two: {RANDOM}\n",
        f"client-key-data: {RANDOM * 80}",
        f"<private>{f'{RANDOM} ' * 80}</private>",
    ],
    ids=range(6),
)
def test_a_secret_is_masked_wherever_a_message_was_cut(pasted):
    for words in range(290, 355):
        masked = redact_passages(passages("a " * words + pasted + " b" * 100))
        assert not any(RANDOM[at : at + 8] in passage for passage in masked for at in (0, 6, 12))
        assert " ".join(masked).split().count("a") == words


def test_strings_are_masked_inside_json_that_stays_valid():
    document = json.dumps({"a": f"- name: DB_PASSWORD\n  value: {RANDOM}", "b": "<private>x", "c": "字"})
    expected = {"a": "- name: DB_PASSWORD\n  value: [redacted]", "b": "[redacted]", "c": "字"}
    assert json.loads(redact_strings(document)) == expected
