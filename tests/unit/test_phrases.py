from hypothesis import given
from hypothesis import strategies as st

from recalld.store.phrases import Phrase, spaced, touched

LONG = "the vault behind the painting"


def holds(text, phrase):
    return bool(touched([text], [Phrase.of(phrase, "salt")], "salt"))


@given(st.text("aB 库\n", max_size=30), st.text("Ab 库", min_size=1, max_size=4).filter(str.strip))
def test_a_hash_finds_what_a_plain_search_finds(text, phrase):
    assert holds(text, phrase) == (" ".join(phrase.lower().split()) in " ".join(text.lower().split()))


def test_a_phrase_is_found_wherever_a_long_text_is_cut_into_windows():
    assert all(holds("x" * at + LONG, LONG) for at in range(2**16 - 30, 2**16 + 2))


def test_white_space_counts_only_in_a_short_phrase():
    assert holds("THE VAULT be\nhind the painting", LONG) and not holds("I can name it", "Anna")


def test_accents_match_however_they_are_encoded_and_a_pile_of_them_is_cut():
    assert holds("cafe\u0301", "CAFÉ") and len(spaced("a" + "\u0301\u0323" * 5000)) <= 31
