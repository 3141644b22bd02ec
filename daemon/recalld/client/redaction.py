"""Mask secrets in text, by the rules in redaction.json."""

from __future__ import annotations

import functools
import json
import os
import re

RULES_FILE = os.path.join(os.path.dirname(__file__), "redaction.json")
_STEP_CHARS = 1000


def redact(text: str) -> str:
    mask, rules = _rules()
    lowered = text.lower()
    for hints, pattern, flags in rules:
        if any(hint in lowered for hint in hints):  # Most text needs no pattern compiled or run.
            text = _masked(text, pattern, flags, mask)
    return text


def _masked(text: str, pattern: str, flags: int, mask: str) -> str:
    """A search holds the interpreter's lock until it finds something. So in a long text, one that has
    tried a step's worth of places settles for matching those as they are, and other threads get a turn.
    """
    if len(text) > _STEP_CHARS:
        pattern = f"(?s:.{{0,{_STEP_CHARS}}}?)(?:{pattern})|(?s:.{{1,{_STEP_CHARS}}})"

    def replacement(found: re.Match[str]) -> str:
        return found[0] if found[1] is None else text[found.start() : found.end(1)] + mask

    return re.sub(pattern, replacement, text, flags=flags)


@functools.cache
def _rules() -> tuple[str, list[tuple[list[str], str, int]]]:
    with open(RULES_FILE, "rb") as file:
        data = json.load(file)
    return data["mask"], [
        (rule["hints"].split("|"), rule["pattern"], re.ASCII | (re.IGNORECASE if rule.get("ignore_case") else 0))
        for rule in data["rules"]
    ]
