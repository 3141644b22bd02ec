"""Quadratic work on this much text would never finish. benchmarks/hostile.py measures the growth."""

import pytest

from recalld.language.change import Wording
from recalld.language.exchanges import Exchange
from recalld.language.passages import PASSAGE_BYTES, passages, sentences
from recalld.language.terms import index_terms
from recalld.memory.block import CLOSING, OPENING, indented, without_blocks
from tests.support.hostile import LEADS, UNITS, text_of


@pytest.mark.parametrize("unit", UNITS, ids=ascii)
def test_hostile_text_is_cut_and_indexed_whole(unit):
    text = f"{text_of(unit, 200_000)} needle"
    pieces = passages(text)
    assert max(len(piece.encode()) for piece in pieces) <= PASSAGE_BYTES
    assert "".join("".join(pieces).split()) == "".join("".join(sentences(text)).split()) == "".join(text.split())
    assert index_terms(text)[-1] == "needl"
    assert ("size", "3") in Wording(f"{text} 3 MB").figures
    passage = text[:PASSAGE_BYTES]
    assert all(one.wording.text for one in Exchange(passage, passage, {"needl": 1}).statements)
    for lead in LEADS:
        assert CLOSING not in indented(without_blocks(f"{OPENING}\n{lead}{text}") + CLOSING)
