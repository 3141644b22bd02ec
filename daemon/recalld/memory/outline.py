"""The statements of a Markdown text, each with the headings, lead-in and outer items that it stands under."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from recalld.client.limits import shorten
from recalld.client.redaction import redact
from recalld.language import word_lists
from recalld.language.lists import BAN, BOLD, BULLET, COLONS, is_label, needs_what_follows
from recalld.memory.markdown import STAMP, MarkdownBlock, tree_of

PLAIN_HEADING = "# Notes"
"""A heading that says nothing about what follows, and ends every other."""

# The titles of the files that recalld and dsh-memory-beta make.
_MADE_TITLE = re.compile(f"Notes on .*|Notes for every project|.{{0,12}}{word_lists.pattern('memory_title')}.*", re.I)
_MADE_FILE = "<!-- dsh-memory:"
_SCOPE_NOTE = "<!-- scope-note -->"
_MOST_UNDER_CHARS = 1000
_CODE = ("fence", "code")


@dataclass(frozen=True)
class OutlineItem:
    """A list item without the items in it, a paragraph, a table, a quotation or a code block."""

    first: int
    stop: int
    text: str
    """As typed, without its bullet and the indentation that all its lines share."""
    bullet: str
    """All that precedes the text on an item's first line."""
    number: int | None
    under: str
    section: int
    """The line of the heading above it."""
    titled: bool
    """It stands under nothing but the text's title."""


@dataclass
class Outline:
    """The statements of a text, and the lines at which more can be added."""

    stop: int
    unclosed: bool
    statements: list[OutlineItem] = field(default_factory=list)
    lead_ins: set[int] = field(default_factory=set)
    """The lines of the headings and labels that statements stand under."""
    free_line: int | None = None
    """The last line before which a new item would stand under nothing."""
    titled_line: int | None = None
    """The same, if it may stand under the title."""
    top_heading: bool = False
    """A first-level heading still holds at the end."""


@dataclass(frozen=True)
class _Context:
    under: str = ""
    lines: tuple[range, ...] = ()
    titled: bool = False

    def within(self, text: str, lines: range = range(0)) -> "_Context":
        return _Context(nested(self.under, text), (*self.lines[-8:], lines))


def nested(under: str, text: str) -> str:
    """What stands under a text that itself stands under something."""
    lead_in = " ↵ ".join(line.strip() for line in redact(STAMP.sub("", text)).strip().split("\n"))
    if bold := BOLD.fullmatch(lead_in):
        lead_in = bold[2]
    return shorten(" > ".join(filter(None, (under, lead_in.rstrip(":： ").strip()))), _MOST_UNDER_CHARS)


def outline_of(lines: Sequence[str]) -> Outline:
    return _Reader(lines).outline


class _Reader:
    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = lines
        self._section = -1
        tree = tree_of(lines)
        self.outline = Outline(tree.stop, tree.unclosed)
        blocks = [
            block
            for block in tree.blocks
            if not (block.kind == "paragraph" and block.first and lines[block.first - 1].strip() == _SCOPE_NOTE)
        ]
        self._read_sections([block for block in blocks if block.kind != "comment"])

    def _read_sections(self, blocks: Sequence[MarkdownBlock]) -> None:
        headings: list[tuple[int, _Context]] = [(0, _Context())]
        body: list[MarkdownBlock] = []
        for block in blocks:
            if block.kind != "heading":
                body.append(block)
                continue
            self._read(body, headings[-1][1], top=True)
            headings = [heading for heading in headings if heading[0] < block.level]
            headings.append((block.level, self._heading(block, headings[-1][1], block is blocks[0])))
            self._section, body = block.first, []
        context = headings[-1][1]
        self._read(body, context, top=True)
        if not body:
            self._offer(self.outline.stop, context)
        self.outline.top_heading = any(level == 1 and heading.under for level, heading in headings)

    def _heading(self, block: MarkdownBlock, outer: _Context, is_first: bool) -> _Context:
        is_title = block.level == 1 and is_first
        is_made = is_title and self._lines[0].startswith(_MADE_FILE) and _MADE_TITLE.fullmatch(block.title)
        if is_made or f"{'#' * block.level} {block.title}" == PLAIN_HEADING:
            return outer
        context = outer.within(block.title, range(block.first, block.stop))
        return replace(context, titled=is_title and not BAN.search(block.title))

    def _read(self, blocks: Sequence[MarkdownBlock], outer: _Context, *, top: bool = False) -> None:
        """A label holds until prose follows its list or code. A paragraph leads the list or code next to it."""
        labelled = led = listed = above_code = outer
        previous, after_label = "", False
        for block, following in zip(blocks, [*blocks[1:], None], strict=False):
            if block.kind == "paragraph":
                text = self._text(block)
                label = is_label(text) and not text.startswith(("|", ">"))
                if previous != "paragraph" or (label and not (after_label and not BOLD.fullmatch(text))):
                    labelled = outer
                if label and "\n" not in text and not self._stands_alone(text, following):
                    led = labelled.within(text, range(block.first, block.stop))
                else:
                    self._add(block.first, block.stop, text, labelled)
                    leads = label or (following and following.kind != "paragraph" and not text.startswith("|"))
                    led = labelled.within(text) if leads else labelled
                labelled, listed, after_label = led if label else labelled, led, label
            elif block.kind == "list_item":
                before_code = bool(following and following.kind in _CODE)
                listed, above_code = self._item(block, led, listed, before_code)
                neighbours = (self._lines[block.first], *self._lines[block.stop : block.stop + 1])
                if top and not before_code and not any(line[:1].isspace() and line.strip() for line in neighbours):
                    self._offer(block.stop, listed)
            elif block.kind in _CODE:
                above_code = above_code if previous in ("list_item", *_CODE) else listed
                self._add(block.first, block.stop, self._text(block), above_code)
            elif block.kind == "hr":
                if not (previous == "paragraph" and after_label):
                    labelled = led = listed = above_code = outer
                continue
            elif block.kind == "heading":
                labelled = led = listed = outer.within(block.title, range(block.first, block.stop))
            previous = block.kind

    def _stands_alone(self, label: str, following: MarkdownBlock | None) -> bool:
        """A bold line with nothing under it is a statement."""
        if needs_what_follows(label):
            return False
        return following is None or (following.kind == "paragraph" and bool(BOLD.fullmatch(self._text(following))))

    def _item(
        self, item: MarkdownBlock, led: _Context, listed: _Context, before_code: bool
    ) -> tuple[_Context, _Context]:
        """Gives what the next item stands under, and what the code block next to this one does."""
        own = 0
        for block in item.children:
            signed = own and any(map(STAMP.search, self._lines[item.children[own - 1].first : block.first]))
            if signed or block.kind in ("list_item", "comment"):
                break
            own += 1
        rest = [block for block in item.children[own:] if block.kind != "comment"]
        if not (own and (bullet := BULLET.match(self._lines[item.first]))):
            self._read(rest, listed)
            return listed, listed
        stop = item.children[own - 1].stop
        text = self._item_text(item.first, stop, bullet.end())
        signed, announces = bool(STAMP.search(text)), STAMP.sub("", text).rstrip("*_ \t\n").endswith(COLONS)
        context = led if announces else listed
        number = bullet[1] or bullet[2]
        self._add(item.first, stop, text, context, bullet[0], int(number) if number else None)
        if rest:
            self._read(rest, context.within(text))
        elif before_code and (announces or not signed):
            return context, context.within(text)
        elif announces and not signed:  # "- Never:" with its items beside it, and not in it.
            return context.within(text), context
        return context, context

    def _item_text(self, first: int, stop: int, width: int) -> str:
        later = self._lines[first + 1 : stop]
        typed = [line for line in later if line.strip()]
        margin = min((len(line) - len(line.lstrip()) for line in typed), default=0)
        return "\n".join([self._lines[first][width:], *(line[min(margin, width) :] for line in later)])

    def _text(self, block: MarkdownBlock) -> str:
        return textwrap.dedent("\n".join(self._lines[block.first : block.stop])).strip()

    def _add(
        self, first: int, stop: int, text: str, context: _Context, bullet: str = "", number: int | None = None
    ) -> None:
        statement = OutlineItem(first, stop, text, bullet, number, context.under, self._section, context.titled)
        self.outline.statements.append(statement)
        self.outline.lead_ins.update(*context.lines)

    def _offer(self, line: int, context: _Context) -> None:
        if not context.under:
            self.outline.free_line = line
        if not context.under or context.titled:
            self.outline.titled_line = line
