import pytest

from benchmarks.corrections import judged
from recalld.language.restatement import Outdated, Text
from recalld.language.wording import plain_form
from tests.support.hostile import UNITS, text_of

LIMIT = Outdated("The API rate limit is 100 requests per minute.", "The API rate limit is 500 requests per minute.")


def test_nine_in_ten_restatements_are_found_and_hardly_a_bystander_is_taken():
    results = list(judged("tuning"))
    go, stay = (
        [verdict in ("only", "partly") for _, label, verdict in results if label == wanted] for wanted in ("go", "stay")
    )
    assert go and stay
    assert sum(go) >= 0.9 * len(go)
    assert sum(stay) <= 0.01 * len(stay)


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("Noted: the API rate limit is 100 requests per minute.", "only"),
        ("The API rate limit is 100 requests per minute. The gateway listens on 8080.", "partly"),
        ("The API rate limit is 100 requests per minute, with bursts of 20.", "partly"),
        ("Clients are rate limited to 100 requests per minute.", "perhaps"),
        ("A page has 100 items.", None),
    ],
)
def test_a_text_that_says_more_or_may_be_about_something_else_is_told_apart(text, verdict):
    assert LIMIT.verdict(Text(text)) == verdict


def test_a_reply_need_not_name_the_subject():
    assert LIMIT.verdict(Text("Done, I set it to 100.")) is None
    assert LIMIT.verdict(Text("Done, I set it to 100."), in_reply=True) == "only"
    assert LIMIT.verdict(Text("I set the timeout to 100."), in_reply=True) is None
    assert LIMIT.verdict(Text("It is 100.", "What is the page size?"), in_reply=True) is None


def test_a_correction_that_only_adds_outdates_nothing():
    outdated = Outdated("Backups run nightly.", "Backups run nightly, and are kept for 30 days.")
    assert outdated.verdict(Text("Backups run nightly.")) is None


def test_one_statement_of_a_long_retracted_text_is_only_in_doubt():
    outdated = Outdated("The gateway listens on 8080. Logs go to Loki. Metrics go to Mimir.")
    assert outdated.verdict(Text("The gateway listens on 8080.")) == "perhaps"


@pytest.mark.parametrize("unit", UNITS, ids=ascii)
def test_hostile_text_is_read_to_its_end(unit):
    text = text_of(unit, 20_000)
    assert LIMIT.verdict(Text(f"{text}\nThe API rate limit is 100 requests per minute.")) in ("only", "partly")
    assert plain_form(f"{text} a") != plain_form(f"{text} b")
