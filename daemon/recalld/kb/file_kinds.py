"""What a file is for, as its path and its first lines show."""

import re
from pathlib import PurePosixPath
from typing import Literal

from recalld.kb.parsing import has_grammar

FileKind = Literal["guide", "source", "example", "other", "test", "history", "generated"]
"""The likeliest to answer a question comes first. `other` is configuration, and source without a grammar."""

MARKDOWN = {".md", ".markdown", ".mdx", ".mdc"}
_PROSE = {*MARKDOWN, ".rst", ".txt", ".adoc", ".rdoc", ".org"}
_PROSE_NAMES = {"readme", "changelog", "changes", "news", "install", "contributing", "license", "faq"}
_LISTS = re.compile(r"cmakelists|requirements.*|constraints")

_TEST = re.compile(
    r"(?:^|/)(?:(?i:tests?|specs?|__tests__|__mocks__|test-?data|fixtures?|e2e|bench(?:es|marks?)?)|\w+\.Tests?)/"
    r"|(?:^|/)(?:test[-_]|conftest\.)[^/]*$|(?:[._-](?:tests?|spec)|[a-z]Tests?)\.\w+$|\.feature$"
)
_HISTORY = re.compile(
    r"(?:^|/)(?:change-?logs?|changes|history|news|releases|release[-_]?notes|whats-?new|\.changeset)(?:[-_.][^/]*)?(?:/|$)"
    r"|(?:^|/)(?:_posts|blog)/"
)
_GENERATED = re.compile(
    r"\.(?:jsonl|ndjson|csv|tsv|svg|snap|log|po|pot|map|[1-8]|pb\.\w+|g\.\w+)$|_pb2\.pyi?$|(?:^|[/._])generated[/._]"
    r"|(?:^|/)(?:(?:un)?licen[cs]e|copying|authors|contributors|backers|notice|pkg-info|\.mailmap)(?:-\w+)?(?:\.(?:md|rst|txt))?$"
)
_GENERATED_MARK = re.compile(r"@generated|(?:auto-?|automatically |code )generated (?:by|from)|do not edit")
_EXAMPLE = re.compile(r"(?:^|/)_?(?:examples?|samples?|demos?)/")
_HEAD_CHARS = 400
_LONGEST_MEAN_LINE = 300


def is_prose(path: str) -> bool:
    name = PurePosixPath(path.lower())
    return name.name in _PROSE_NAMES or (name.suffix in _PROSE and not _LISTS.fullmatch(name.stem))


def kind_of(path: str, text: str) -> FileKind:
    lowered, prose = path.lower(), is_prose(path)
    if _TEST.search(path) and not (prose and lowered.startswith(("doc", "spec"))):
        return "test"
    if _HISTORY.search(lowered) and (prose or not PurePosixPath(path).suffix):
        return "history"
    if _GENERATED.search(lowered) or (not prose and _looks_generated(text)):
        return "generated"
    if prose:
        return "guide"
    return "example" if _EXAMPLE.search(lowered) else "source" if has_grammar(path) else "other"


def _looks_generated(text: str) -> bool:
    return len(text) > _LONGEST_MEAN_LINE * (text.count("\n") + 5) or bool(
        _GENERATED_MARK.search(text[:_HEAD_CHARS].lower())
    )
