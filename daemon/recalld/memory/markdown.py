"""The blocks of a Markdown text, by their lines.

markdown-it finds them. People type more loosely than CommonMark allows, so it is given a tidied copy with the same
lines, and a few of its rules are bounded. Tables and quotations count as paragraphs, since they are kept as typed.
"""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock

from recalld.errors import TooLarge
from recalld.language.code import FENCE, fence_after
from recalld.language.lists import BAN, BOLD, BULLET, is_label

STAMP = re.compile(r"<!--\s*+((?:@|src=)[^<>]*?)-->")
"""The comment with which a program signs and ends an item."""
END = re.compile(r"<!--\s*+user-notes\s*+-->", re.IGNORECASE)
"""Nothing after this line is read."""

_UNDERLINE = re.compile(r"-{3,}+|={3,}+")
_MOST_TOKENS = 60_000
_DEEPEST = 40
_CODE_INDENT = 4


class TooManyBlocks(TooLarge):
    """The error for a text with more blocks than can be read in about a second."""


@dataclass
class MarkdownBlock:
    """A run of lines that is a `list_item`, `heading`, `paragraph`, `fence`, `code`, `comment` or `hr`."""

    kind: str
    first: int
    stop: int
    level: int = 0
    """A heading's, from 1."""
    title: str = ""
    children: list["MarkdownBlock"] = field(default_factory=list)


@dataclass
class MarkdownTree:
    """The blocks of a text, up to the line at which reading stopped."""

    blocks: list[MarkdownBlock]
    stop: int
    unclosed: bool
    """It stopped at a code block or comment that is never closed."""


@dataclass
class _Source:
    typed: Sequence[str]
    lines: list[str]
    """Tidied, and without indentation."""
    openings: list[int]
    """The lines that end a paragraph, however far they are indented."""
    detached: list[int]
    """The lines that do not continue the item above them."""
    stop: int
    unclosed: bool = False


def tree_of(lines: Sequence[str]) -> MarkdownTree:
    tidied = _tidied(lines)
    bare = [line.lstrip() for line in tidied]
    openings = [at for at, line in enumerate(bare) if line.startswith(("- ", "<!--")) or FENCE.match(line)]
    source = _Source(lines, bare, openings, _detached(lines), len(lines))
    top = MarkdownBlock("", 0, 0)
    inside = [top]
    for token in _PARSER.parse("\n".join([*tidied, ""]), {"source": source}):
        kind = token.type.removesuffix("_open")
        if kind == "list_item_close":
            item = inside.pop()
            item.stop = item.children[-1].stop if item.children else min(item.first + 1, source.stop)
        elif kind == "inline":
            inside[-1].children[-1].title = token.content
        elif token.map and kind != "bullet_list":
            level = int(token.tag[1]) if kind == "heading" else 0
            inside[-1].children.append(block := MarkdownBlock(kind, token.map[0], token.map[1], level))
            if kind == "list_item":
                inside.append(block)
    return MarkdownTree(top.children, source.stop, source.unclosed)


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].replace("\u3000", "  ").expandtabs(4))


def _tidied(lines: Sequence[str]) -> list[str]:
    """With one kind of bullet and of indentation, and without the front matter."""
    tidied: list[str] = []
    signed = 0
    for at, line in enumerate(lines):
        bare, indent = line.strip(), _indent(line)
        if bullet := BULLET.match(line):
            body = line[bullet.end() :]
            bare = f"- {body if _opens_code(body, lines, at) else 'x'}"
        tidied.append("" if bare in ("", "-", "*", "+", "•") else " " * indent + bare)
        if STAMP.fullmatch(bare):
            # An item that ends with a stamp on a line of its own is one text, whatever markup it holds.
            outer = (n for n in range(at - 1, signed - 1, -1) if tidied[n] and _indent(tidied[n]) < indent)
            if (first := next(outer, None)) is not None and BULLET.match(lines[first]):
                margin = " " * _indent(tidied[first])
                tidied[first:] = [f"{margin}- x", *[f"{margin}  x"] * (at - first)]
            signed = at
    if tidied[:1] == ["---"] and "---" in tidied[1:]:
        stop = tidied.index("---", 1) + 1
        tidied[:stop] = [""] * stop
    return tidied


def _opens_code(body: str, lines: Sequence[str], item: int) -> bool:
    """Whether an item starts with a fence that is closed within it."""
    if not (fence := FENCE.match(body)) or STAMP.search(body):
        return False
    margin, later = _indent(lines[item]), (lines[at] for at in range(item + 1, len(lines)))
    inside = takewhile(lambda line: not line.strip() or _indent(line) > margin, later)
    return any(not fence_after(line, fence[0]) for line in inside)


def _detached(lines: Sequence[str]) -> list[int]:
    """CommonMark would join "Never:" to the last item of the list above it."""
    found, margin = [], 0
    for at, line in enumerate(lines):
        if BULLET.match(line):
            margin = _indent(line)
        elif at and (bare := line.strip()):
            signed = bool(STAMP.search(lines[at - 1]))
            below = lines[at + 1].rstrip() if at + 1 < len(lines) else ""
            if _indent(line) > margin:
                detached = signed and not bare.strip("-*_ ")
            else:
                has_inner_items = BULLET.match(below) and _indent(below) > margin
                leads = is_label(bare) and (not has_inner_items or BAN.match(bare) or BOLD.fullmatch(bare))
                heads = bool(leads or _UNDERLINE.fullmatch(below.strip()))
                detached = signed or (heads and (bool(BAN.match(bare)) or not bare[0].islower()))
            if detached:
                found.append(at)
    return found


def _push(state: StateBlock, kind: str, first: int, stop: int) -> bool:
    state.push(kind, "", 0).map = [first, stop]
    state.line = stop
    return True


def _stop(state: StateBlock, at: int, *, unclosed: bool) -> bool:
    source: _Source = state.env["source"]
    source.stop, source.unclosed, state.line = at, unclosed, state.lineMax
    return True


def _bounded(state: StateBlock, _first: int, _end: int, _silent: bool) -> bool:
    if len(state.tokens) > _MOST_TOKENS:
        raise TooManyBlocks("The text has too many list items, paragraphs and headings. Remove some.")
    return False


def _fence(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Code that was pasted into an item is seldom indented to match."""
    indent, state.blkIndent = state.blkIndent, 0
    found = rules_block.fence(state, first, end, silent)
    state.blkIndent = indent
    if found and not silent and state.tokens[-1].content.count("\n") + 2 > state.line - first:
        state.tokens.pop()
        _stop(state, first, unclosed=True)
    return found


def _comment(state: StateBlock, first: int, end: int, _silent: bool) -> bool:
    """Unlike HTML's, it may hold other comments: a stamped item can be commented out."""
    lines = state.env["source"].typed
    if not (opening := state.env["source"].lines[first]).startswith("<!--"):
        return False
    if END.fullmatch(opening):
        return _stop(state, first, unclosed=False)
    if opening.count("<!--") <= opening.count("-->"):
        return _push(state, "comment", first, first + 1)
    last = next((at for at in range(first + 1, end) if lines[at].count("-->") > lines[at].count("<!--")), None)
    return _stop(state, first, unclosed=True) if last is None else _push(state, "comment", first, last + 1)


def _list(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Past the deepest level that it allows, the parser would drop the rest of the text."""
    ours = state.env["source"].lines[first].startswith("-")
    return ours and state.level < _DEEPEST and rules_block.list_block(state, first, end, silent)


def _code(state: StateBlock, first: int, end: int, _silent: bool) -> bool:
    """Indented code, which does not start with a bullet or a fence."""
    last = None
    if state.env["source"].lines[first].startswith("- "):
        return False
    for at in range(first, end):
        if not state.isEmpty(at):
            if state.sCount[at] - state.blkIndent < _CODE_INDENT:
                break
            last = at
    return last is not None and _push(state, "code", first, last + 1)


def _paragraph(state: StateBlock, first: int, end: int, _silent: bool) -> bool:
    source: _Source = state.env["source"]
    for stops in (source.openings, source.detached if state.blkIndent else []):
        if (later := bisect_right(stops, first)) < len(stops):
            end = min(end, stops[later])
    whole, state.lineMax = state.lineMax, end
    found = rules_block.lheading(state, first, end, False) or rules_block.paragraph(state, first, end, False)
    state.lineMax = whole
    return found


def _parser() -> MarkdownIt:
    parser = MarkdownIt("zero", {"maxNesting": _DEEPEST + 10}).enable(["fence", "hr", "list", "heading"])
    parser.core.ruler.enableOnly(["block"])
    rules = parser.block.ruler
    rules.before("fence", "bounded", _bounded)
    rules.at("fence", _fence, {"alt": ["paragraph", "list"]})
    rules.after("fence", "comment", _comment)
    rules.after("comment", "indented", _code)
    rules.at("list", _list, {"alt": ["paragraph"]})
    rules.at("paragraph", _paragraph)
    return parser


_PARSER = _parser()
