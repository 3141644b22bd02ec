"""Mask text that is not in one plain piece: the passages of a message, and the strings in JSON."""

import json
import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from recalld.client.redaction import masked, merged, redact, secret_spans
from recalld.language.passages import PASSAGE_BYTES

_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_INDENTATION = re.compile(r"[ \t]*")


def redact_passages(passages: Sequence[str]) -> list[str]:
    """A secret may run from one into the next. Each keeps its place, if only as a mask."""
    if len(passages) == 1:
        return [redact(passages[0])]
    spans: list[list[tuple[int, int]]] = [[] for _ in passages]
    for joints in set(zip(*map(_possible_joints, passages, [*passages[1:], ""]), strict=True)):
        parts = [passage + joint for passage, joint in zip(passages, joints, strict=True)]
        starts = [0, *accumulate(map(len, parts))]
        for start, stop in secret_spans("".join(parts)):
            for at in range(bisect_right(starts, start) - 1, bisect_right(starts, stop - 1)):
                first, last = max(start - starts[at], 0), min(stop - starts[at], len(passages[at]))
                spans[at] += [(first, last)] if first < last else []
    return [masked(passage, merged(own)) for passage, own in zip(passages, spans, strict=True)]


def redact_strings(document: str) -> str:
    """Of JSON, whole or broken. The rules do not see lines and quotes through its escapes."""

    def replacement(literal: re.Match[str]) -> str:
        try:
            text = json.loads(literal[0], strict=False)
        except ValueError:
            return literal[0]
        if (clean := redact(text)) == text:
            return literal[0]
        return json.dumps(clean, ensure_ascii=False).encode(errors="backslashreplace").decode()

    return _STRING.sub(replacement, document)


def _possible_joints(passage: str, following: str) -> tuple[str, str]:
    """The white space at a cut was not stored. A cut falls at the strongest joint after the first third."""
    *_, last_line = passage.rpartition("\n")
    indentation = _INDENTATION.findall(last_line)[0] + " " * last_line.endswith(":")
    line_break = "\n" if following.startswith((" ", "\t")) else "\n" + indentation
    later = passage.encode()[PASSAGE_BYTES // 3 + 1 :]
    if b"\n" in later or not following:
        return line_break, line_break
    is_full = len(passage.encode()) > PASSAGE_BYTES - 4
    return ("", "") if is_full and len(later.split()) == 1 else (line_break, " ")
