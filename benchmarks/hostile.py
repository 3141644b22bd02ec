"""How the time of each text routine grows on hostile text, beside plain prose. Linear growth gives a ratio near 8."""

import time

from recalld.client import redact
from recalld.kb.cutting import cut
from recalld.kb.parser_process import ParserProcess
from recalld.kb.parsing import Parsed
from recalld.language.passages import passages, sentences
from recalld.language.terms import index_terms
from recalld.memory.block import indented, without_blocks
from tests.support.hostile import UNITS, text_of

SMALL = 50_000
PARSER = ParserProcess()
ROUTINES = {
    "redaction": redact,
    "terms": index_terms,
    "passages": passages,
    "sentences": sentences,
    "workspace passages": lambda text: [cut(f"a.{suffix}", text, parse) for suffix in ("md", "py", "cpp", "yaml")],
    "blocks": lambda text: indented(without_blocks(text)),
}


def parse(path, text):
    return PARSER.parse(path, text) or Parsed()


def seconds(routine, text):
    began = time.perf_counter()
    routine(text)
    return time.perf_counter() - began


if __name__ == "__main__":
    per_million = 1e6 / (8 * SMALL)
    for name, routine in ROUTINES.items():
        prose = seconds(routine, text_of("The cache was cold after the upgrade. ", 8 * SMALL))
        worst, unit = max((seconds(routine, text_of(unit, 8 * SMALL)), unit) for unit in UNITS)
        growth = worst / seconds(routine, text_of(unit, SMALL))
        print(
            f"{name:20} s per million characters: prose {prose * per_million:.2f}, worst {worst * per_million:.2f} "
            f"({unit[:20]!a}); 8 times the text takes {growth:.1f} times as long"
        )
