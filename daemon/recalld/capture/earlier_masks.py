"""Mask text as 0.1.0 did. Its hashes of messages and its tombstones know a text only in that form."""

import json
import re
from functools import cache
from pathlib import Path

from recalld.client import limits
from recalld.client.redaction import masked, matches


def redact(text: str) -> str:
    lowered = text.lower()
    for hints, pattern in _rules():
        if any(hint in lowered for hint in hints):
            text = masked(text, [(found.end(1), found.end()) for found in matches(pattern, text)])
    return text


def published(text: str) -> str:
    """What the client sent of a message."""
    seen = limits.shorten(text, limits.MESSAGE_CHARS + limits.MARGIN_CHARS, limits.CUT_MARK)
    return limits.shorten(redact(seen), limits.MESSAGE_CHARS, limits.CUT_MARK)


@cache
def _rules() -> list[tuple[list[str], re.Pattern[str]]]:
    return [
        (rule["hints"].split("|"), re.compile(rule["pattern"], re.ASCII | (re.I if rule.get("ignore_case") else 0)))
        for rule in json.loads(Path(__file__).with_suffix(".json").read_bytes())["rules"]
    ]
