"""Set or remove one value in YAML text. Loading and dumping would re-indent the rest, and lose some comments."""

import json
import re
import textwrap
from collections.abc import Sequence
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

YamlPath = Sequence[str | int]

_TOO_INTRICATE = "its layout is too intricate to edit safely; write that part in plain block style, without aliases"
_BARE = re.compile(r"[a-z]{6,}|id|name|home|/[\w./-]*")


def parsed(text: str) -> Any:
    """Lists, dicts, None and strings. Tags are ignored, so a harness's own do no harm."""
    return _data(_root(text))


def put(text: str, keys: YamlPath, value: Any) -> str:
    """Missing mappings are made, and the index after a list's last appends to it."""
    expected = _with(parsed(text), keys, value)
    if expected == parsed(text):
        return text
    ended = text if text.endswith("\n") or not text else f"{text}\n"
    return _checked(_put(ended, keys, value), expected)


def remove(text: str, keys: YamlPath) -> str:
    """The value must be there. A collection that this would leave empty goes too."""
    node, expected = _root(text), parsed(text)
    parent = expected
    for key in keys[:-1]:
        node, parent = _entries(node)[key][1], parent[key]
    if len(parent) == 1 and len(keys) > 1:
        return remove(text, keys[:-1])
    del parent[keys[-1]]
    start, end = _span(text, node, keys[-1])
    if not (expected or node.flow_style):
        return f"{text[:start]}{json.dumps(expected)}\n{text[end:]}"
    return _checked(text[:start] + text[end:], expected)


def _root(text: str) -> Any:
    try:
        return YAML(typ="safe", pure=True).compose(text)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = " (YAML allows no tabs there)" if mark and text.startswith("\t", mark.index) else ""
        raise ValueError(f"{f'line {mark.line + 1}' if mark else 'it'} is not valid YAML{cause}") from None


def _data(node: Node | None) -> Any:
    if isinstance(node, MappingNode):
        return {str(key.value): _data(value) for key, value in node.value}
    if isinstance(node, SequenceNode):
        return [_data(item) for item in node.value]
    return None if node is None or node.tag == "tag:yaml.org,2002:null" else node.value


def _with(data: Any, keys: YamlPath, value: Any) -> Any:
    if not keys:
        return value
    if isinstance(key := keys[0], int):
        items = data or []
        return [*items[:key], _with(items[key] if key < len(items) else None, keys[1:], value), *items[key + 1 :]]
    if not isinstance(entries := data or {}, dict):
        raise ValueError(f"`{key}` has no mapping to go in")
    return entries | {key: _with(entries.get(key), keys[1:], value)}


def _checked(text: str, expected: Any) -> str:
    try:
        if parsed(text) == expected:
            return text
    except ValueError:
        pass
    raise ValueError(_TOO_INTRICATE)


def _entries(node: Any) -> dict[str | int, tuple[Any, Any]]:
    """The first node and the value of each entry."""
    if isinstance(node, MappingNode):
        return {str(key.value): (key, value) for key, value in node.value}
    return {i: (item, item) for i, item in enumerate(node.value)} if isinstance(node, SequenceNode) else {}


def _put(text: str, keys: YamlPath, value: Any) -> str:
    first, node = None, _root(text)
    while keys and keys[0] in _entries(node):
        (first, node), keys = _entries(node)[keys[0]], keys[1:]
    new = _with(None, keys, value)
    if first is None and not _data(node):
        return (text[: node.start_mark.index] + text[node.end_mark.index :].removeprefix("\n") if node else text) + (
            _block(new)
        )
    if first and isinstance(node, ScalarNode) and not node.value and not node.style:
        after_colon = text.index(":", first.end_mark.index) + 1
        return f"{text[:after_colon]} {_flow(new)}{text[after_colon:]}"
    if not keys or not _entries(node):
        return text[: node.start_mark.index] + _flow(new) + text[node.end_mark.index :]
    if node.flow_style:
        end = node.value[-1].end_mark.index if isinstance(new, list) else node.value[-1][1].end_mark.index
        return f"{text[:end]}, {_flow(new)[1:-1]}{text[end:]}"
    end = _end_of_content(text, node.end_mark.index)
    return text[:end] + textwrap.indent(_block(new), " " * node.start_mark.column) + text[end:]


def _span(text: str, node: Any, key: str | int) -> tuple[int, int]:
    entries = _entries(node)
    first, value = entries[key]
    if node.flow_style:
        start, end = first.start_mark.index, value.end_mark.index
        comma = re.match(r"\s*,\s*", text[end:])
        return (start, end + comma.end()) if comma else (len(text[:start].rstrip().removesuffix(",")), end)
    later = [entry.start_mark.index for entry, _ in entries.values() if entry.start_mark.line > first.start_mark.line]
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
    return value if isinstance(value, str) and _BARE.fullmatch(value) else json.dumps(value, ensure_ascii=False)


def _block(value: Any) -> str:
    if isinstance(value, list):
        return "".join(f"- {textwrap.indent(_block(item), '  ')[2:]}" for item in value)
    return "".join(
        f"{key}: {_flow(part)}\n" if isinstance(part, str) else f"{key}:\n{textwrap.indent(_block(part), '  ')}"
        for key, part in value.items()
    )
