"""The user's groups of words that mean the same. The file is read again whenever it changes."""

import asyncio
import re
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from recalld import edited_json
from recalld.health import Finding
from recalld.language.terms import query_terms

SYNONYMS_FILE = "synonyms.json"
WEIGHT = 0.5

_MOST_BYTES = 1024 * 1024
_MOST_VARIANTS = 64
_COMMA = re.compile("[,，、]")
_SHAPE = '{"groups": [["deploy", "ship"], ["部署", "上线"]]}'


def parsed(text: str) -> dict[str, Any]:
    """A file's content, with sound `groups`, or else a ValueError. dsh-memory-beta also allows the bare list."""
    content = edited_json.loads(text) if text.strip() else []
    table = content if isinstance(content, dict) else {"groups": content}
    if not isinstance(table.get("groups"), list):
        raise ValueError("it has no list called `groups`")
    for number, group in enumerate(table["groups"], 1):
        if not (isinstance(group, list) and all(isinstance(phrase, str) for phrase in group)):
            raise ValueError(f"group {number} is not a list of quoted words")
        if len(group) == 1 and _COMMA.search(group[0]):  # It would do nothing, and no one would know why.
            raise ValueError(f"group {number} has its words in one pair of quotes, and each needs its own")
    return table


@dataclass(frozen=True)
class Variant:
    """A phrase that may stand for one in the query."""

    asked: str
    phrase: str


# A phrase, its terms and its group.
_Member = tuple[str, frozenset[str], list[str]]


@dataclass(frozen=True)
class _Reading:
    stamp: tuple[int, ...] | None = None
    by_term: dict[str, list[_Member]] = field(default_factory=dict)
    """Each phrase, filed under one of its terms."""
    error: str | None = None


class Synonyms:
    """The user's synonyms, for any thread. A call blocks for one `stat`, and for a read if the file has changed."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._reading = _Reading()

    def extra_terms(self, query: str) -> dict[str, float]:
        """Terms to search for besides `query_terms(query)`, each at half the weight that it would have there."""
        own = query_terms(query)
        extra: dict[str, float] = {}
        for variant in self.variants(query):
            for term, weight in query_terms(variant.phrase).items():
                if term not in own:
                    extra[term] = max(weight * WEIGHT, extra.get(term, 0))
        return extra

    def variants(self, query: str) -> list[Variant]:
        """A phrase is in the query when all of its terms are, so case and word endings do not matter."""
        by_term = self._current().by_term
        own = query_terms(query) if by_term else {}
        members = (member for term in own for member in by_term.get(term, ()))
        asked = [(phrase, group) for phrase, terms, group in members if terms <= own.keys()]
        found = (Variant(phrase, other) for phrase, group in asked for other in group if other != phrase)
        return list(dict.fromkeys(islice(found, _MOST_VARIANTS)))

    def error(self) -> str | None:
        """Why the file is being ignored, if it is."""
        return self._current().error

    async def findings(self) -> list[Finding]:
        error = await asyncio.to_thread(self.error)
        return [Finding("synonyms_broken", error, f"Correct it. It should look like {_SHAPE}.")] if error else []

    def _current(self) -> _Reading:
        stamp = None
        try:
            status = self._file.stat()
            stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            if stamp != self._reading.stamp:
                self._reading = _Reading(stamp, self._read(status.st_size))
        except FileNotFoundError:
            self._reading = _Reading()
        except OSError as error:
            self._ignore(None, error.strerror)
        except ValueError as error:
            self._ignore(stamp, "it is not UTF-8" if isinstance(error, UnicodeDecodeError) else error)
        return self._reading

    def _read(self, size: int) -> dict[str, list[_Member]]:
        if size > _MOST_BYTES:
            raise ValueError("it is larger than 1 MB")
        by_term: dict[str, list[_Member]] = {}
        for group in parsed(self._file.read_text("utf-8-sig"))["groups"]:
            for phrase in group:
                if terms := query_terms(phrase):
                    by_term.setdefault(next(iter(terms)), []).append((phrase, frozenset(terms), group))
        return by_term

    def _ignore(self, stamp: tuple[int, ...] | None, cause: object) -> None:
        self._reading = _Reading(stamp, error=f"{self._file} is ignored: {cause}.")
