"""Mask secrets and private text, by the rules in redaction.json. harnesses/dsh/text.mjs does the same in JavaScript."""

from __future__ import annotations

import functools
import json
import os
import re

from recalld.client import limits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    Span = tuple[int, int]

RULES_FILE = os.path.join(os.path.dirname(__file__), "redaction.json")
MASK = "[redacted]"
_STEP_CHARS = 2000
# A mask can bring a label and a value together, so the result is searched again.
_ROUNDS = 4
# Of a value that is no secret, only the end is searched for more labels. That keeps the time linear.
_SEARCHED_AGAIN_CHARS = 200


def redact(text: str) -> str:
    """The text with `[redacted]` in place of each secret, and of each `<private>…</private>`."""
    for _ in range(_ROUNDS):
        if not (spans := secret_spans(text)):
            break
        text = masked(text, spans)
    return text


def without_private(text: str) -> str:
    """Quick enough for a text of any length. Do it before a cut, which could take a tag away."""
    return masked(text, merged(_private_spans(text, _lowered(text)))) if "<" in text else text


def redact_and_shorten(text: str, limit: int, margin: int, mark: str = " … ") -> str:
    """Redaction sees `margin` characters more than are kept, so that the cut cannot leave half of a secret."""
    return limits.shorten(redact(limits.shorten(without_private(text), limit + margin, mark)), limit, mark)


def search_text(query: str) -> str:
    """What may be searched for, on a server too. A mask would match every memory that has one."""
    return redact_and_shorten(query.strip(), limits.QUERY_CHARS, 4000).replace(MASK, " ").strip()


def secret_spans(text: str) -> list[Span]:
    """The ranges to mask, in order and apart."""
    lowered = _lowered(text)
    spans = [*_private_spans(text, lowered)]
    for hints, rule in _rules():
        subject = text if "match_case" in rule else lowered
        for hint in hints:
            if hint in subject:  # Most text needs no pattern compiled or run.
                spans += _rule_spans(rule, text, subject)
                break
    return merged(spans)


def masked(text: str, spans: Iterable[Span]) -> str:
    kept, at = [], 0
    for start, stop in spans:
        kept.append(text[at:start])
        at = stop
    return MASK.join([*kept, text[at:]])


def search(pattern: re.Pattern[str], text: str, at: int) -> re.Match[str] | None:
    """A search holds the interpreter's lock. So a long text is searched in steps, and other threads can run."""
    if len(text) <= _STEP_CHARS:
        return pattern.search(text, at)
    step = re.compile(f"(?s:.{{0,{_STEP_CHARS}}}?)(?={pattern.pattern})", pattern.flags)
    for start in range(at, len(text), _STEP_CHARS):
        if before := _step(step, text, start):
            return pattern.match(text, before.end())
    return None


def matches(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """As `finditer`, in steps, for a pattern that matches no empty text."""
    at = 0
    while found := search(pattern, text, at):
        yield found
        at = found.end()


def _step(step: re.Pattern[str], text: str, start: int) -> re.Match[str] | None:
    return step.match(text, start)


def _lowered(text: str) -> str:
    """ASCII letters alone, so that every character keeps its position."""
    return text.encode(errors="surrogatepass").lower().decode(errors="surrogatepass")


def merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, stop in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(stop, merged[-1][1]))
        else:
            merged.append((start, stop))
    return merged


def _private_spans(text: str, lowered: str) -> Iterator[Span]:
    """A tag that is never closed hides the rest, unless it reads as a mention or as code."""
    if "private" not in lowered or "<" not in text:
        return
    tag, quoted, harmless = (_compiled(_data()["private"][name]) for name in ("tag", "quoted", "need not close"))
    opened: list[int] = []
    for found in matches(tag, lowered):
        if quoted.match(lowered, found.start()):
            continue
        if not found[1]:
            opened.append(found.start())
        elif opened:
            yield opened.pop(), found.end()
    yield from ((start, len(text)) for start in opened if not harmless.match(lowered, start))


def _rule_spans(rule: dict[str, Any], text: str, subject: str) -> Iterator[Span]:
    if "within" not in rule:
        yield from _found(rule, rule["find"], text, subject, 0)
        return
    for region in matches(_compiled(rule["within"]), subject):
        find = rule["find"].replace("<<columns before>>", str(sum(map(region[1].count, "|,"))))
        yield from _found(rule, find, text, region[region.re.groups], region.start(region.re.groups))


def _found(rule: dict[str, Any], find: str, text: str, part: str, offset: int) -> Iterator[Span]:
    pattern, at = _compiled(find, rule["hints"]), 0
    while at < len(part) and (found := search(pattern, part, at)):
        at = max(found.end(), found.start() + 1)
        if "values" not in rule:
            yield offset + found.start(), offset + found.end()
        for name in rule.get("values", ()):
            value = _data()["values"][name]
            if not (candidate := _compiled(value["pattern"]).match(text, offset + found.end())):
                continue
            if _is_secret(candidate[1], value):
                yield candidate.span(1)
                at = max(at, candidate.end(1) - offset)
                break
            at = max(at, candidate.end(1) - offset - len(candidate[1][-_SEARCHED_AGAIN_CHARS:]))


def _is_secret(candidate: str, value: dict[str, Any]) -> bool:
    def passes(test: str) -> bool:
        return bool(_compiled(f"<<{test}>>").match(candidate))

    return passes(value["if"]) and not any(map(passes, value["unless"]))


@functools.cache
def _compiled(pattern: str, hints: str = "") -> re.Pattern[str]:
    named = _data()["fragments"] | _data()["tests"] | {"hints": hints.replace(".", "[.]")}
    while "<<" in pattern:
        before, _, rest = pattern.rpartition("<<")
        name, _, after = rest.partition(">>")
        pattern = f"{before}(?:{named[name]}){after}"
    return re.compile(pattern, re.ASCII | re.DOTALL)


@functools.cache
def _rules() -> list[tuple[list[str], dict[str, Any]]]:
    return [(rule["hints"].split("|"), rule) for rule in _data()["rules"]]


@functools.cache
def _data() -> dict[str, Any]:
    def joined(entries: dict[str, Any]) -> dict[str, Any]:
        return {
            key: "".join(entry) if isinstance(entry, list) and key not in ("rules", "values", "unless") else entry
            for key, entry in entries.items()
        }

    with open(RULES_FILE, "rb") as file:
        data: dict[str, Any] = json.load(file, object_hook=joined)
    return data
