"""Take off the tagged spans that a harness puts around a message. A tag within the person's own text stays."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

_OPENING = re.compile(r'\s*<([\w-]{1,80})(?:\s(?:="[^"\n]{0,2000}"|[^<>]){0,2000}+)?>')
# A span that a sentence goes on from, as in "<x>…</x> is in my log", is being talked about.
_TALKED_ABOUT = re.compile(r"[ \t]+[^<\s]|[,.;:?!，。；：？！]")


def opened(text: str, tags: Collection[str]) -> tuple[list[tuple[str, str]], str]:
    """The spans with these tags that the text starts with, each as its tag and content, and the text after them."""
    spans, position = [], 0
    while (opening := _OPENING.match(text, position)) and (tag := opening[1]) in tags:
        end = text.find(f"</{tag}>", opening.end())
        after = end + len(f"</{tag}>")
        if end < 0 or _TALKED_ABOUT.match(text, after):
            break
        spans.append((tag, text[opening.end() : end]))
        position = after
    return spans, text[position:].strip()


def without_appended(text: str, tag: str) -> str:
    """The text without the spans of this tag that it ends with, unless a sentence leads into one."""
    opening, closing, end = f"<{tag}>", f"</{tag}>", len(text)
    while True:
        while end and text[end - 1].isspace():
            end -= 1
        start = text.rfind(opening, 0, end) if text.endswith(closing, 0, end) else -1
        if start < 0 or text.endswith(" ", 0, start):
            return text[:end]
        end = start
