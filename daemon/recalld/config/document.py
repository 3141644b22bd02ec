"""Parse config.yaml as a person typed it, and name the usual slips. No message quotes a value, which may be a key."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NoReturn

from ruamel.yaml import YAML
from ruamel.yaml.constructor import ConstructorError, RoundTripConstructor
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from recalld.errors import SetupError

MOST_BYTES = 256 * 1024
_NEEDS_QUOTES = "a value that starts with *, &, !, @, % or ` needs quotes"
_SLIPS = {
    r"^[^#\"']*\t": "YAML allows no tab here; use spaces",
    r"^ *([\w.-]+: *)?[\u3000\xa0\u200b\ufeff]": "a full-width or invisible space; use plain spaces",
    r"^ *[\w.~/-]+ *：": "a full-width colon; use `:` and a space",
    r"^ *＃": "a full-width ＃; a comment starts with `#`",
    r"(^|\{) *[\w.-]+:[^\s/]": "the colon needs a space after it",
    r"^ *[\w.-]+ *=": "write `key: value`, not `key = value`",
    r"^ *[\w.-]+: +[*&!@%`]": _NEEDS_QUOTES,
}


class _AsTyped(RoundTripConstructor):
    """Lets YAML change no value quietly, as it would the password 0123 or the label 1.10."""

    def number_or_text(self, node: ScalarNode) -> object:
        for kind in (int, float):
            with suppress(ValueError):
                if str(kind(node.value)) == node.value:
                    return kind(node.value)
        return node.value

    def text(self, node: ScalarNode) -> object:
        if not node.style and re.fullmatch("[“”][^“”]*[“”]|[‘’][^‘’]*[‘’]", node.value):
            _refuse(node, "curly quotes would become part of the value; use straight ones")
        return self.construct_scalar(node)

    def nothing(self, node: ScalarNode) -> None:
        if node.anchor:
            _refuse(node, _NEEDS_QUOTES)

    def items(self, node: SequenceNode) -> Iterator[object]:
        for item in node.value if node.flow_style else ():
            if isinstance(item, ScalarNode) and not item.style and "，" in item.value:
                _refuse(item, "a full-width comma does not separate items; use `,`")
        yield from self.construct_yaml_seq(node)


for _tag, _construct in {
    **dict.fromkeys(("int", "float", "timestamp"), _AsTyped.number_or_text),
    "str": _AsTyped.text,
    "null": _AsTyped.nothing,
    "seq": _AsTyped.items,
}.items():
    _AsTyped.add_constructor(f"tag:yaml.org,2002:{_tag}", _construct)


def _refuse(node: ScalarNode, problem: str) -> NoReturn:
    raise ConstructorError(problem=problem, problem_mark=node.start_mark)


def yaml_as_typed() -> YAML:
    yaml = YAML()
    yaml.Constructor = _AsTyped
    return yaml


@dataclass(frozen=True)
class ConfigFile:
    file: Path
    content: bytes

    @classmethod
    def read(cls, file: Path) -> "ConfigFile":
        try:
            with file.open("rb") as opened:
                return cls(file, opened.read(MOST_BYTES + 1))
        except FileNotFoundError:
            return cls(file, b"")
        except OSError as error:
            raise SetupError(f"{file} cannot be read: {error.strerror}") from None

    def values(self) -> Mapping[str, Any]:
        if len(self.content) > MOST_BYTES:
            raise SetupError(f"{self.file} can hold at most {MOST_BYTES // 1024} KiB.")
        try:
            values = yaml_as_typed().load(self.content)
        except MarkedYAMLError as error:
            raise SetupError(self._explained(error)) from None
        except ReaderError as error:
            fault = "holds a control character" if error.encoding == "unicode" else "is not UTF-8 text"
            raise SetupError(f"{self.file} {fault}. Save it as plain UTF-8 text.") from None
        except RecursionError:
            raise SetupError(f"{self.file} is nested too deeply.") from None
        if not isinstance(values, Mapping | None):
            raise SetupError(
                self.slip(self.lines_from(0, 1)) or f"{self.at(0)}: expected lines of the form `key: value`"
            )
        return values or {}

    def at(self, line: int) -> str:
        """Lines count from 0, as the parser's do."""
        return f"{self.file}, line {line + 1}"

    def lines_from(self, first: int, count: int) -> list[int]:
        """The next lines that are neither blank nor comments."""
        return [line for line in self._lines() if line >= first][:count]

    def slip(self, suspects: Iterable[int]) -> str | None:
        """A message for the first of these lines that holds a known slip."""
        lines = self._lines()
        for line, (pattern, cause) in product(suspects, _SLIPS.items()):
            if re.search(pattern, lines.get(line, "")):
                return f"{self.at(line)}: {cause}"
        return None

    def _lines(self) -> dict[int, str]:
        lines = re.split("\r\n?|\n", self.content.decode("utf-8-sig", "replace"))
        return {number: line for number, line in enumerate(lines) if line.lstrip(" ")[:1] not in ("", "#")}

    def _explained(self, error: MarkedYAMLError) -> str:
        line = error.problem_mark.line
        problem = str(error.problem).partition(" with value")[0]  # The rest quotes values.
        if "undefined alias" in problem:
            return f"{self.at(line)}: {_NEEDS_QUOTES}"
        if "another document" in problem:
            return f"{self.at(line)}: a second `---`; remove it"
        # A line without its colon runs on, so the parser stumbles only on the next one.
        runs_on = "expected ':'" in problem or "mapping values" in problem
        before = [earlier for earlier in self._lines() if earlier < line and runs_on][-1:]
        return self.slip([*before, line]) or f"{self.at(line)}: not valid YAML: {problem}"
