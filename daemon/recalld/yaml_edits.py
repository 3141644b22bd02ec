"""Set or remove one value in YAML text. Loading and dumping would re-indent the rest, and lose some comments."""

import json
import re
import textwrap
from contextlib import suppress
from typing import Any

from recalld.edited_yaml import YamlFault, YamlPath, descend, entries, parsed, value_at

_TOO_INTRICATE = "its layout is too intricate to edit safely; write that part in plain block style, without aliases"
# What YAML 1.1 and 1.2 both read as text without quotes.
_BARE = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)(?!\d)[\w/][\w./-]*")
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def put(text: str, keys: YamlPath, value: Any) -> str:
    """Missing mappings are made, and the index after a list's last appends to it."""
    expected = _with(parsed(text), keys, value)
    if expected == parsed(text):
        return text
    ended = text if text.endswith("\n") or not text else f"{text}\n"
    text = _checked(_put(ended, keys, value), expected)
    if value is None and not descend(text, keys[:-1])[1].flow_style:  # People write `key:`, not `key: null`.
        null = descend(text, keys)[1]
        return _checked(text[: null.start_mark.index].rstrip(" ") + text[null.end_mark.index :], expected)
    return text


def remove(text: str, keys: YamlPath) -> str:
    """The value must be there. A collection that this would leave empty goes too."""
    rest = value_at(text, keys[:-1]).copy()
    del rest[keys[-1]]
    if not rest and len(keys) > 1:
        return remove(text, keys[:-1])
    if keys[-1] not in entries(parent := descend(text, keys[:-1])[1]):  # It comes from a merge key.
        raise ValueError(_TOO_INTRICATE)
    start, end = _span(text, parent, keys[-1])
    emptied = "" if rest or parent.flow_style else f"{_flow(rest)}\n"
    return _checked(text[:start] + emptied + text[end:], _with(parsed(text), keys[:-1], rest))


def _with(data: Any, keys: YamlPath, value: Any) -> Any:
    if not keys:
        return value
    if isinstance(key := keys[0], int):
        items = data or []
        return [*items[:key], _with(items[key] if key < len(items) else None, keys[1:], value), *items[key + 1 :]]
    if not isinstance(mapping := data or {}, dict):
        raise ValueError(f"`{key}` has no mapping to go in")
    return mapping | {key: _with(mapping.get(key), keys[1:], value)}


def _checked(text: str, expected: Any) -> str:
    with suppress(YamlFault):
        if parsed(text) == expected:
            return text
    raise ValueError(_TOO_INTRICATE)


def _put(text: str, keys: YamlPath, value: Any) -> str:
    first, node, missing = descend(text, keys)
    new = _with(None, missing, value)
    start, end = (node.start_mark.index, node.end_mark.index) if node else (len(text), len(text))
    if first is None and not entries(node):
        return text[:start] + text[end:].removeprefix("\n") + _block(new)
    if missing and entries(node) and node.flow_style:
        end = [*entries(node).values()][-1][1].end_mark.index
        return f"{text[:end]}, {_flow(new)[1:-1]}{text[end:]}"
    if missing and entries(node):
        end = _end_of_content(text, end)
        return text[:end] + textwrap.indent(_block(new), " " * node.start_mark.column) + text[end:]
    is_block = entries(node) and not node.flow_style
    if first is node or not (is_block or start == end):
        return text[:start] + _flow(new) + text[len(text[:end].rstrip()) :]
    start = text.index(":", first.end_mark.index) + 1
    if missing and not text[: first.start_mark.index].rpartition("\n")[2].strip(" -"):  # An empty section.
        end = text.index("\n", start) + 1
        return text[:end] + textwrap.indent(_block(new), " " * (first.start_mark.column + 2)) + text[end:]
    end = _end_of_content(text, end) if is_block else start
    comments = re.sub(r"\n *- .*?(?= +#|\n)", "", text[start:end])  # A list's items go, and its comments stay.
    return f"{text[:start]} {_flow(new)}{comments}{text[end:]}"


def _span(text: str, node: Any, key: str | int) -> tuple[int, int]:
    first, value = entries(node)[key]
    if node.flow_style:
        start, end = first.start_mark.index, value.end_mark.index
        comma = re.match(r"\s*,\s*", text[end:])
        return (start, end + comma.end()) if comma else (len(text[:start].rstrip().removesuffix(",")), end)
    later = [one.start_mark.index for one, _ in entries(node).values() if one.start_mark.line > first.start_mark.line]
    start = text.rfind("\n", 0, first.start_mark.index) + 1
    return start, _end_of_content(text, later[0] if later else node.end_mark.index)


def _end_of_content(text: str, following: int) -> int:
    """Where the last line before the following token ends, blank lines and comments aside."""
    before = text if following >= len(text) else text[: text.rfind("\n", 0, following) + 1]
    lines = before.splitlines(keepends=True)
    while lines and lines[-1].strip()[:1] in ("", "#"):
        lines.pop()
    return sum(map(len, lines))


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(part)}" for key, part in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, str) and _BARE.fullmatch(value):
        return value
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))


def _block(value: Any) -> str:
    if isinstance(value, list):
        return "".join(f"- {textwrap.indent(_block(item), '  ')[2:]}" for item in value)
    return "".join(f"{_flow(key)}:{_after_key(part)}" for key, part in value.items())


def _after_key(value: Any) -> str:
    items = value if isinstance(value, list) else [value]
    is_nested = any(isinstance(item, dict) and item for item in items)
    return f"\n{textwrap.indent(_block(value), '  ')}" if is_nested else f" {_flow(value)}\n"
