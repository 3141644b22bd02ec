"""The order in which a workspace's passages get their vectors."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import get_args

from recalld.kb.file_kinds import FileKind


class EmbeddingQueue:
    """The ids of passages without a vector: those that searches came upon, then the rest by their file's kind."""

    def __init__(self) -> None:
        self._wanted: dict[int, None] = {}
        self._by_kind: dict[FileKind, dict[int, None]] = {kind: {} for kind in get_args(FileKind)}
        self._lines = [self._wanted, *self._by_kind.values()]

    def __len__(self) -> int:
        return sum(map(len, self._lines))

    def __iter__(self) -> Iterator[int]:
        return chain(*self._lines)

    def __contains__(self, id: int) -> bool:
        return any(id in line for line in self._lines)

    def first(self, limit: int) -> list[int]:
        return list(islice(self, limit))

    def add(self, id: int, kind: FileKind) -> None:
        self._by_kind[kind][id] = None

    def discard(self, id: int) -> None:
        for line in self._lines:
            line.pop(id, None)

    def hasten(self, ids: Iterable[int]) -> None:
        for id in ids:
            if id in self:
                self.discard(id)
                self._wanted[id] = None
