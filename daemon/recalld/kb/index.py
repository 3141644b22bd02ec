"""Keep a workspace's stored passages, its keyword index and its vectors in step."""

import shutil
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import structlog
from numpy.typing import NDArray

from recalld.kb.cutting import Passage, cut
from recalld.kb.embedding_queue import EmbeddingQueue
from recalld.kb.names import name_terms
from recalld.kb.parser_process import ParserProcess
from recalld.kb.parsing import Parsed
from recalld.kb.store import STORE_FILE, Store, key_of
from recalld.kb.survey import FileText, FileVersion
from recalld.language.terms import index_terms
from recalld.search.encoder import Floats
from recalld.search.keywords import KeywordIndex, KeywordUpdate, Search
from recalld.search.vectors import Quantised, quantise, unpack

log = structlog.get_logger()

_COLLECTION = 0


class Index:
    """A workspace's index, for one thread. After a failure it must be closed, since its parts may then disagree."""

    def __init__(self, folder: Path, root: Path, encoder: str) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder = folder
        self.store = Store(folder)
        facts = self.store.facts()
        if facts.get("model") != encoder:
            self.store.drop_vectors(used_too=True)
            self.store.note(model=encoder, root=str(root))
            self.store.commit()
        self.files = self.store.files()
        self.file_count = _searched_among(self.files)
        self.built = bool(facts.get("built"))
        """Whether it has ever held the whole workspace."""
        self._generation = int(facts.get("generation", 0))
        self._keywords = KeywordIndex(folder / "keywords", "workspace")
        self._ids, self._matrix = np.zeros(0, np.int64), unpack(b"")
        self._fresh: dict[int, bytes] = {}
        self.unembedded = EmbeddingQueue()
        self.size = 0
        self._untidy = False
        self._parser = ParserProcess()
        self._admit(after=0)
        if self._keywords.mark != self._generation:
            self._rebuild_keywords()

    def close(self) -> None:
        self._parser.close()
        self.store.close()
        self._keywords.close()

    def is_on_disk(self) -> bool:
        return (self._folder / STORE_FILE).exists() and (self._folder / "keywords").exists()

    def update(
        self,
        changed: Iterable[tuple[str, FileText]],
        removed: Sequence[str],
        restamped: Mapping[str, FileVersion | None],
    ) -> list[str]:
        """Takes files from `changed` for as long as it gives any, and returns their paths."""
        versions, gone = dict(restamped), [id for path in removed for id in self.store.remove_passages(path)]
        added: list[int] = []

        def changes() -> Iterator[KeywordUpdate]:
            for path, file in changed:
                gone.extend(self.store.remove_passages(path))
                versions[path] = file.version
                for passage in cut(path, file.text, self._parse):
                    added.append(self.store.add_passage(passage))
                    yield added[-1], _COLLECTION, _terms_of(passage)
            yield from ((id, _COLLECTION, None) for id in gone)

        if changed or removed:
            self._generation += 1
            self._keywords.update(changes(), self._generation)
            self.store.note(generation=self._generation)
        self.store.record(versions)
        self.store.commit()
        self.files = {path: version for path, version in (self.files | versions).items() if version}
        self.file_count = _searched_among(self.files)
        self._dismiss(gone)
        if added:
            self._admit(after=added[0] - 1)
        return [path for path in versions if path not in restamped]

    def mark_complete(self) -> None:
        """No file is waiting, so no passage will come back for an old vector."""
        if not self.built:
            self.store.note(built=1)
        if self._untidy:
            self.store.drop_vectors(used_too=False)
        self.store.commit()
        self.built, self._untidy = True, False

    def keywords(self) -> Search:
        return self._keywords.search({_COLLECTION: self.size})

    def vectors(self) -> tuple[NDArray[np.int64], Quantised]:
        if self._fresh:
            self._ids = np.concatenate([self._ids, list(self._fresh)])
            self._matrix = np.concatenate([self._matrix, unpack(b"".join(self._fresh.values()))])
            self._fresh = {}
        return self._ids, self._matrix

    def to_embed(self, limit: int) -> list[Passage]:
        passages = self.store.passages(self.unembedded.first(limit)).values()
        return list({key_of(passage): passage for passage in passages}.values())

    def add_vectors(self, passages: Sequence[Passage], vectors: Floats) -> None:
        served = self.store.add_vectors(zip(map(key_of, passages), map(bytes, quantise(vectors)), strict=True))
        self.store.commit()
        for id, vector in served.items():
            if id in self.unembedded:
                self.unembedded.discard(id)
                self._fresh[id] = vector

    def _parse(self, path: str, text: str) -> Parsed:
        """A file that defeats the parser is cut as plain text."""
        if (parsed := self._parser.parse(path, text)) is None:
            log.warning("workspace_file_not_parsed", path=path)
        return parsed or Parsed()

    def _admit(self, after: int) -> None:
        for id, kind, vector in self.store.vectors(after):
            self.size += 1
            if vector:
                self._fresh[id] = vector
            else:
                self.unembedded.add(id, kind)

    def _dismiss(self, gone: Sequence[int]) -> None:
        if gone:
            ids, matrix = self.vectors()
            kept = ~np.isin(ids, gone)
            self._ids, self._matrix = ids[kept], matrix[kept]
            for id in gone:
                self.unembedded.discard(id)
            self.size -= len(gone)
            self._untidy = True

    def _rebuild_keywords(self) -> None:
        self._keywords.clear()
        passages = self.store.passages([*self._fresh, *self.unembedded])
        changes = ((id, _COLLECTION, _terms_of(passage)) for id, passage in passages.items())
        self._keywords.update(changes, self._generation)


def _searched_among(files: Mapping[str, FileVersion]) -> int:
    return sum(not version.skipped for version in files.values())


def _terms_of(passage: Passage) -> list[str]:
    return [*index_terms(f"{passage.path}\n{passage.heading}\n{passage.text}"), *name_terms(passage.names)]


def delete_orphans(indexes: Path) -> None:
    """An index holds copies of text, so it goes when its workspace has gone."""
    for folder in indexes.glob("*"):
        with suppress(sqlite3.DatabaseError, OSError), closing(Store(folder, read_only=True)) as store:
            if (root := store.facts().get("root")) and not Path(str(root)).exists():
                shutil.rmtree(folder, ignore_errors=True)
