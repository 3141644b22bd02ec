"""Change JSON that has // and /* */ comments. Only what differs is written, so comments and layout stay."""

import json
import re
from typing import Any, NamedTuple

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*+"|(//[^\n]*|/\*[\s\S]*?\*/)')
_STRING_OR_LAST_COMMA = re.compile(r'"(?:[^"\\\n]|\\.)*+"|(,)(?=\s*+[]}])')
_SEPARATORS = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Item(NamedTuple):
    """Where a member of an object or a list lies. `start` is that of its key, if it has one."""

    start: int
    value_start: int
    end: int


def blanked(text: str) -> str:
    """With spaces in place of comments and of a comma after a last member, so that offsets and line numbers hold."""
    return _blanked(_STRING_OR_LAST_COMMA, _blanked(_STRING_OR_COMMENT, text))


def rewritten(text: str, wanted: Any, indent: str) -> str:
    """The text, changed one place at a time until it holds the wanted value. Commas after last members go."""
    for found in reversed([*_STRING_OR_LAST_COMMA.finditer(_blanked(_STRING_OR_COMMENT, text))]):
        text = text[: found.start()] + text[found.end() :] if found[1] else text
    if not blanked(text).strip():
        text = f"{text.rstrip()}\n{{}}\n".lstrip()
    while _differ(json.loads(bare := blanked(text)), wanted):
        text = _Editor(text, bare, indent).changed(len(bare) - len(bare.lstrip()), wanted, 0)
    return text


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: re.sub(r".", " ", found[0]) if found[1] else found[0], text)


def _differ(one: Any, other: Any) -> bool:
    return json.dumps(one, sort_keys=True) != json.dumps(other, sort_keys=True)


class _Editor:
    """Makes one change to a text. `bare` is that text, blanked."""

    def __init__(self, text: str, bare: str, indent: str) -> None:
        self._text, self._bare, self._indent = text, bare, indent

    def changed(self, start: int, wanted: Any, depth: int) -> str:
        """With the first difference removed from the value at `start`."""
        old, end = _DECODER.raw_decode(self._bare, start)
        if not (isinstance(old, dict | list) and type(old) is type(wanted)):
            return self._replaced(start, end, self._dumped(wanted, depth))
        items = self._items(start, end)
        members = wanted if isinstance(wanted, dict) else dict(enumerate(wanted))
        is_shorter = isinstance(old, list) and len(wanted) < len(old)
        for key, item in items.items():
            if key not in members or (is_shorter and _differ(old[key], members[key])):
                return self._without(item)
            if _differ(old[key], members[key]):
                return self.changed(item.value_start, members[key], depth + 1)
        key = next(key for key in members if key not in items)
        label = f"{json.dumps(key, ensure_ascii=False)}: " if isinstance(old, dict) else ""
        return self._appended(end - 1, label + self._dumped(members[key], depth + 1), depth, is_first=not items)

    def _items(self, start: int, end: int) -> dict[Any, _Item]:
        items: dict[Any, _Item] = {}
        position = start + 1
        while (position := self._next_token(position)) < end - 1:
            key, value_start = len(items), position
            if self._bare[start] == "{":
                key, after_key = _DECODER.raw_decode(self._bare, position)
                value_start = self._next_token(after_key)
            items[key] = _Item(position, value_start, _DECODER.raw_decode(self._bare, value_start)[1])
            position = items[key].end
        return items

    def _next_token(self, position: int) -> int:
        return found.end() if (found := _SEPARATORS.match(self._bare, position)) else position

    def _dumped(self, value: Any, depth: int) -> str:
        return json.dumps(value, indent=self._indent, ensure_ascii=False).replace("\n", "\n" + self._indent * depth)

    def _replaced(self, start: int, end: int, new: str) -> str:
        comments = (found[1] for found in _STRING_OR_COMMENT.finditer(self._text, start, end) if found[1])
        before, after = self._text[:start] + "".join(f"{comment}\n" for comment in comments), self._text[end:]
        if not new and after.lstrip(" \t").startswith("\n"):
            before = before.rstrip()
        return before + new + after

    def _without(self, item: _Item) -> str:
        """A comma goes with it: the next, or else the one before."""
        if (comma := self._bare.find(",", item.end, self._next_token(item.end))) >= 0:
            return self._replaced(item.start, comma + 1, "")
        text, previous = self._replaced(item.start, item.end, ""), len(self._bare[: item.start].rstrip()) - 1
        return text[:previous] + text[previous + 1 :] if self._bare[previous] == "," else text

    def _appended(self, closing: int, member: str, depth: int, *, is_first: bool) -> str:
        """The comma comes before any comment on the last member, and the new member after it."""
        last = len(self._bare[:closing].rstrip())
        before = self._text[:last] + ("" if is_first else ",") + self._text[last:closing].rstrip()
        margin = "\n" + self._indent * depth
        return f"{before}{margin}{self._indent}{member}{margin}{self._text[closing:]}"
