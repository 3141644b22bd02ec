"""Read config.yaml, and say on which line a fault is."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml.nodes import Node, ScalarNode, SequenceNode

from recalld import edited_yaml, textfile
from recalld.edited_yaml import YamlFault, YamlPath
from recalld.errors import SetupError

MOST_BYTES = 256 * 1024


@dataclass(frozen=True)
class ConfigFile:
    """The text of config.yaml."""

    file: Path
    text: str

    @classmethod
    def read(cls, file: Path) -> "ConfigFile":
        with textfile.reading(file):
            if len(content := textfile.content_of(file, MOST_BYTES + 1) or b"") > MOST_BYTES:
                raise SetupError(f"{file} can hold at most {MOST_BYTES // 1024} KiB.")
            return cls(file, textfile.decoded(content, json.detect_encoding(content)))

    def values(self) -> dict[str, Any]:
        try:
            values = edited_yaml.parsed(self.text, edited_yaml.unique_keys, _read_as_meant)
        except YamlFault as fault:
            raise SetupError(f"{self.file}, {fault}") from None
        if not isinstance(values, dict | None):
            raise SetupError(self.explained([], "expected lines of the form `key: value`"))
        return values or {}

    def at(self, keys: YamlPath) -> str:
        """The file, and the line of an entry."""
        return f"{self.file}, line {edited_yaml.descend(self.text, keys)[0].start_mark.line + 1}"

    def explained(self, keys: YamlPath, cause: str) -> str:
        """The file, an entry's line and the cause, unless a slip explains it. A value may have run on from a slip."""
        first, value, _ = edited_yaml.descend(self.text, keys)
        line = (first or value).start_mark.line
        last = value.end_mark.line if isinstance(value, ScalarNode) and value.value and not value.style else line
        return f"{self.file}, {edited_yaml.fault_in(self.text, range(line, last + 1), line, cause)}"


def _read_as_meant(node: Node) -> None:
    """Valid YAML that would quietly give another value than the person meant."""
    line, is_plain = node.start_mark.line, isinstance(node, ScalarNode) and not node.style
    if is_plain and re.fullmatch("[“”][^“”]*[“”]|[‘’][^‘’]*[‘’]", node.value):
        raise YamlFault(line, "curly quotes would become part of the value; use straight ones")
    if is_plain and node.anchor and not node.value:
        raise YamlFault(line, edited_yaml.NEEDS_QUOTES)
    for item in node.value if isinstance(node, SequenceNode) and node.flow_style else ():
        if isinstance(item, ScalarNode) and not item.style and "，" in item.value:
            raise YamlFault(item.start_mark.line, "a full-width comma does not separate items; use `,`")
