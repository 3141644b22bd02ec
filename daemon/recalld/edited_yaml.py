"""Parse YAML that a person has edited, and name the usual slips. No message quotes a value, which may be a key."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

YamlPath = Sequence[str | int]

NEEDS_QUOTES = "a value that starts with *, &, !, @, % or ` needs quotes"
_SLIPS = {
    r"^[^#\"']*\t": "YAML allows no tab here; use spaces",
    r"^ *([\w.-]+: *)?[\u3000\xa0\u200b\ufeff]": "a full-width or invisible space; use plain spaces",
    r"^ *[\w.~/-]+ *：": "a full-width colon; use `:` and a space",
    r"^ *[\w.-]+ *=": "write `key: value`, not `key = value`",
    r"^ *＃": "a full-width ＃; a comment starts with `#`",
    r"(^|\{) *[\w.-]+:[^\s/]": "the colon needs a space after it",
    r"^ *[\w.-]+: +[*&!@%`]": NEEDS_QUOTES,
    r"^--- *$": "a second `---`; remove it",
}


class YamlFault(ValueError):
    """A fault in a YAML text, with its line. Lines count from 0 here, as the parser's do."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line + 1}: {cause}")


@dataclass(frozen=True)
class Tagged:
    """A value that only its own program can work out, such as dsh's `!!js`."""

    source: str


def parsed(text: str, *checks: Callable[[Node], None]) -> Any:
    """Plain values, with text for keys. Each check sees every node. Raises YamlFault."""

    @cache  # Aliases of aliases would otherwise multiply.
    def data(node: Node) -> Any:
        for check in checks:
            check(node)
        if not isinstance(node, MappingNode):
            return _scalar(node) if isinstance(node, ScalarNode) else list(map(data, node.value))
        own = {str(key.value): data(value) for key, value in node.value}
        merged = bases if isinstance(bases := own.pop("<<", []), list) else [bases]
        return {key: base[key] for base in reversed(merged) if isinstance(base, dict) for key in base} | own

    try:
        return data(root) if (root := _root(text)) else None
    except RecursionError:
        raise YamlFault(0, "it is nested too deeply") from None


def value_at(text: str, keys: YamlPath) -> Any:
    """None if the text has no such value."""
    found = parsed(text)
    for key in keys:
        found = found[key] if isinstance(key, int) else found.get(key) if isinstance(found, dict) else None
    return found


def unique_keys(node: Node) -> None:
    """A check, since the later of two entries would quietly replace the earlier."""
    seen: dict[str, Node] = {}
    for key, _ in node.value if isinstance(node, MappingNode) else ():
        if seen.setdefault(str(key.value), key) is not key:
            raise YamlFault(key.start_mark.line, f"not valid YAML: a duplicate key, `{key.value}`")


@lru_cache(2)  # An edit asks for the same text several times.
def _root(text: str) -> Any:
    try:
        return YAML(typ="safe", pure=True).compose(text)
    except ReaderError as error:
        raise YamlFault(text.count("\n", 0, error.position), "a control character; remove it") from None
    except MarkedYAMLError as error:
        line, problem = error.problem_mark.line, re.sub("(?<=undefined alias).*", "", str(error.problem))
        # A line without its colon runs on, so the parser stumbles only on the next one.
        runs_on = "expected ':'" in problem or "mapping values" in problem
        before = [at for at, words in enumerate(_lines(text)[:line]) if runs_on and words.strip()[:1] not in "#"]
        raise fault_in(text, [*before[-1:], line], line, f"not valid YAML: {problem}") from None


def entries(node: Any) -> dict[str | int, tuple[Any, Any]]:
    """The first node and the value of each entry."""
    if isinstance(node, MappingNode):
        return {str(key.value): (key, value) for key, value in node.value}
    return {i: (item, item) for i, item in enumerate(node.value)} if isinstance(node, SequenceNode) else {}


def descend(text: str, keys: YamlPath) -> tuple[Any, Any, YamlPath]:
    """The first node and the value of the deepest entry on the path, and the keys that the text lacks below it."""
    first, node = None, _root(text)
    while keys and keys[0] in entries(node):
        (first, node), keys = entries(node)[keys[0]], keys[1:]
    return first, node, keys


def fault_in(text: str, suspects: Iterable[int], line: int, cause: str) -> YamlFault:
    """The first known slip in the suspect lines, or else the given fault."""
    lines = _lines(text)
    slips = ((at, slip) for at in suspects for pattern, slip in _SLIPS.items() if re.search(pattern, lines[at]))
    return YamlFault(*next(slips, (line, cause)))


def _lines(text: str) -> list[str]:
    return re.split("[\r\n]", f"{text}\n")


def _scalar(node: ScalarNode) -> object:
    """A number only if it is spelled as one is printed, so that the password 0123 or the label 1.10 stays as typed."""
    match str(node.tag).removeprefix("tag:yaml.org,2002:"):
        case "null":
            return None
        case "bool":
            return node.value.lower() in ("true", "yes", "y", "on")
        case "int" | "float":
            for kind in (int, float):
                with suppress(ValueError):
                    if str(kind(node.value)) == node.value:
                        return kind(node.value)
            return node.value
        case "str" | "timestamp" | "value":
            return node.value
    return Tagged(node.value)
