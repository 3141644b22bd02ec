"""Recognise a list's items, and the line that leads them, as people type them."""

import re

from recalld.language import word_lists

ITEM = r"(?:[-*+•]|\d++[.)]) "
"""What starts a list item in a message, as a part for other patterns."""
# In a file, Chinese is often typed with no space after the bullet.
BULLET = re.compile(
    r"(?![-\s]++$|[*\s]++$)"
    r"\s*+(?:(?:[-*+＊]|(\d{1,3})[.)])\s++|(?:[•·●－]|(\d{1,3})、)\s*+|-(?=[`\u4e00-\u9fff]))(?=\S)"
)
BOLD = re.compile(r"(\*\*\*?|__)([^*]+?)\1[:：]?")
BAN = re.compile(word_lists.pattern("ban"), re.IGNORECASE)
COLONS = (":", "：")


def is_label(line: str) -> bool:
    """Whether a line is worded as the heading of what follows."""
    return needs_what_follows(line) or bool(BOLD.fullmatch(line))


def needs_what_follows(line: str) -> bool:
    """It ends in a colon, or is a bare "Never"."""
    return line.rstrip("*_").endswith(COLONS) or bool(BAN.fullmatch(line.strip("#*_!！ ")))
