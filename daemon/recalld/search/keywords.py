"""An inverted index over several collections. Terms are kept apart by collection, so that one's size
affects neither the cost nor the weights of a search in another."""

import errno
import json
import math
import re
import shutil
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import tantivy
from numpy.typing import NDArray
from tantivy import Occur, Query

from recalld.errors import TryLater
from recalld.language import terms as terms_module
from recalld.language.rarity import rarity
from recalld.search.lookup import positions_of

# An item's id, its collection and its terms; None removes it.
KeywordUpdate = tuple[int, int, Sequence[str] | None]
# Some of the terms, by their columns; items; and a bit for each of those terms that an item holds.
_Holders = tuple[list[int], NDArray[np.int64], NDArray[np.float32]]

_MARK_FILE = "mark.json"
_WRITER_BYTES = 20_000_000
_HOLDERS_LISTED = 5000  # About as long as the encoder takes over a query.
_EXACT_BITS = 23  # Of a float32 score.
_UNWRITTEN = re.compile(r"No space left|File too large|uota exceeded|writer was killed")
_SCHEMA = (
    tantivy.SchemaBuilder()
    .add_integer_field("id", indexed=True, fast=True)
    .add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    .build()
)


class IndexDamaged(TryLater):
    """A keyword index that cannot be used until it is rebuilt."""

    code = "index_damaged"


@contextmanager
def _library_faults() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # A Rust panic is a BaseException of a class that cannot be imported.
        if isinstance(error, ValueError | KeyError | TypeError | OSError) or type(error).__name__ == "PanicException":
            message = f"The keyword index is not usable ({type(error).__name__}), and is being rebuilt."
            raise IndexDamaged(message) from error
        raise


class KeywordIndex:
    """An index that one thread updates while others search. `mark` says how far it has followed its source."""

    def __init__(self, folder: Path, source: str) -> None:
        """An index that is damaged, or was made from another source or other terms, starts again empty."""
        self._folder = folder
        self._made_from = f"{source}/{terms_module.VERSION}"
        self._writer: tantivy.IndexWriter | None = None
        self.mark = 0
        try:
            self._open()
        except IndexDamaged:
            self.clear()

    def clear(self) -> None:
        self.close()
        with _library_faults():
            shutil.rmtree(self._folder, ignore_errors=True)
            self._folder.mkdir(parents=True)
            self._attach()
            self._save_mark(0)

    def close(self) -> None:
        writer, self._writer = self._writer, None
        try:
            with _library_faults():
                if writer:
                    writer.wait_merging_threads()
        except IndexDamaged:
            self.mark = 0

    def update(self, changes: Iterable[KeywordUpdate], mark: int) -> None:
        try:
            self._write(changes, mark)
        except IndexDamaged as error:
            self._writer = None  # After a failure it blocks for ever.
            with _library_faults():
                _verify(self._folder)
            if not _UNWRITTEN.search(str(error.__cause__)):
                raise
            # What was committed is sound, and a rebuild would leave nothing to search until there is room.
            raise OSError(errno.ENOSPC, "The disk takes no more writes") from error

    def _write(self, changes: Iterable[KeywordUpdate], mark: int) -> None:
        with _library_faults():
            self._writer = self._writer or self._index.writer(_WRITER_BYTES, 1)
            for item, collection, terms in changes:
                self._writer.delete_documents_by_term("id", item)
                if terms is not None:
                    document = tantivy.Document()
                    document.add_integer("id", item)
                    document.add_text("terms", " ".join([f"{collection}:{term}" for term in terms]))
                    self._writer.add_document(document)
            self._writer.commit()
            self._index.reload()
            self._save_mark(mark)

    def search(self, sizes: Mapping[int, int]) -> "Search":
        """Of the collections with these ids and sizes."""
        with _library_faults():
            return Search(self._index.searcher(), sizes)

    def _open(self) -> None:
        with _library_faults():
            match json.loads((self._folder / _MARK_FILE).read_bytes()):
                case {"made_from": self._made_from, "mark": int(mark)} if tantivy.Index.exists(str(self._folder)):
                    _verify(self._folder)
                    self._attach()
                    self.mark = mark
                    return
        raise IndexDamaged("The keyword index does not match its record.")

    def _attach(self) -> None:
        index = tantivy.Index(_SCHEMA, str(self._folder))
        index.config_reader("manual")
        self._index = index

    def _save_mark(self, mark: int) -> None:
        """Without a sync, which would slow every commit. A mark that is lost only has work done again."""
        draft = self._folder / f"{_MARK_FILE}.draft"
        draft.write_text(json.dumps({"made_from": self._made_from, "mark": mark}))
        draft.replace(self._folder / _MARK_FILE)
        self.mark = mark


class Search:
    """A consistent view of some collections of a keyword index."""

    def __init__(self, searcher: tantivy.Searcher, sizes: Mapping[int, int]) -> None:
        self._searcher = searcher
        self._collections = [collection for collection, size in sizes.items() if size]
        self._frequencies: dict[str, dict[str, int]] = {}
        self._listed: dict[tuple[str, ...], list[_Holders]] = {}
        self.size = sum(sizes.values())

    def frequency(self, term: str) -> int:
        """How many items hold the term."""
        return min(sum(self._spellings(term).values()), self.size)

    def rarity(self, term: str) -> float:
        return rarity(self.frequency(term), self.size)

    def best(self, weights: Mapping[str, float], limit: int) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        """Ids and BM25 scores, best first. `weights` take the place of the index's own, which span collections."""
        everything = self._searcher.num_docs
        clauses = [
            (Occur.Should, Query.boost_query(_term(spelling), weight / _tantivy_weight(count, everything)))
            for term, weight in weights.items()
            for spelling, count in self._spellings(term).items()
        ]
        return self._run(Query.boolean_query(clauses), limit if clauses else 0)

    def prepare(self, terms: Sequence[str]) -> None:
        """With time to spare, list all who hold the terms, if they are few enough. `presence` then only looks."""
        if sum(map(self.frequency, terms)) <= _HOLDERS_LISTED:
            self._listed[tuple(terms)] = list(self._holders(terms, None))

    def presence(self, terms: Sequence[str], ids: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Which of the items, in ascending order of id, hold which of the terms."""
        held = np.zeros((len(ids), len(terms)), np.bool_)
        if not len(ids):
            return held
        for columns, found, flags in self._listed.get(tuple(terms)) or self._holders(terms, ids):
            at, wanted = positions_of(ids, found)
            held[at[:, None], columns] = flags[wanted, None].astype(np.int64) >> np.arange(len(columns)) & 1
        return held

    def _holders(self, terms: Sequence[str], among: NDArray[np.int64] | None) -> Iterator[_Holders]:
        known = [column for column, term in enumerate(terms) if self._spellings(term)]
        for at in range(0, len(known), _EXACT_BITS):
            columns = known[at : at + _EXACT_BITS]
            clauses = [  # Each term scores one bit, so that the score spells out which ones matched.
                (Occur.Should, Query.const_score_query(_term(spelling), 2**bit))
                for bit, column in enumerate(columns)
                for spelling in self._spellings(terms[column])
            ]
            limit = sum(sum(self._spellings(terms[column]).values()) for column in columns)
            if among is not None:
                only = Query.const_score_query(Query.term_set_query(_SCHEMA, "id", among.tolist()), 0)
                clauses, limit = [(Occur.Must, only), *clauses], len(among)
            yield columns, *self._run(Query.boolean_query(clauses), limit)

    def _spellings(self, term: str) -> dict[str, int]:
        if term not in self._frequencies:
            with _library_faults():
                spellings = (f"{collection}:{term}" for collection in self._collections)
                counts = {spelling: self._searcher.doc_freq("terms", spelling) for spelling in spellings}
            self._frequencies[term] = {spelling: count for spelling, count in counts.items() if count}
        return self._frequencies[term]

    def _run(self, query: Query, limit: int) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        with _library_faults():
            hits = self._searcher.search(query, limit, count=False).hits if limit else []
            ids = self._searcher.fast_field_values("id", [address for _, address in hits]) if hits else []
        return np.array(ids, np.int64), np.array([score for score, _ in hits], np.float32)


def _verify(folder: Path) -> None:
    """Tantivy ends each file with a checksum, but reads a damaged one without looking at it."""
    segments = json.loads((folder / "meta.json").read_bytes())["segments"]
    for file in (file for segment in segments for file in folder.glob(f"{segment['segment_id'].replace('-', '')}.*")):
        content = memoryview(file.read_bytes())
        footer_at = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
        if json.loads(bytes(content[footer_at:-8]))["crc"] != zlib.crc32(content[:footer_at]):
            raise IndexDamaged(f"{file} has the wrong checksum.")


def _term(spelling: str) -> Query:
    return Query.term_query(_SCHEMA, "terms", spelling, index_option="freq")


def _tantivy_weight(holders: int, size: int) -> float:
    """What tantivy multiplies a term's score by. It is worked out here only to be divided out again."""
    return math.log((size + 1) / (min(holders, size) + 0.5))
