"""Find JSON Lines files, plain or compressed, and stream their records, stepping over whatever is damaged."""

import json
import os
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import zstandard

from recalld.client.limits import MIB
from recalld.harnesses.history.records import Damage

T = TypeVar("T")

LINE_BYTES = 64 * MIB
COMPRESSED = (".zst", ".zstd")
_CHUNK_BYTES = 64 * 1024
_FEED_BYTES = 1024  # This much can unpack to 32 MiB.
_UNCHECKED_BYTES = 4 * MIB


def files_under(folder: Path, depth: int, pattern: str, damage: Damage) -> list[Path]:
    """The matching files at most `depth` folders down. A glob would hide a folder that it cannot read."""

    def note(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            damage.unreadable[Path(error.filename)] = error.strerror or str(error)

    found = []
    for parent, folders, names in os.walk(folder, onerror=note, followlinks=True):
        if len(Path(parent).relative_to(folder).parts) == depth:
            folders.clear()
        found += [file for name in names if (file := Path(parent, name)).match(pattern) and file.is_file()]
    return sorted(found)


def records(file: Path, damage: Damage, parse: Callable[[dict[str, Any]], T | None]) -> Generator[T, None, None]:
    """`parse` gives None for a line of no interest, and raises ValueError for one of the wrong shape."""
    with file.open("rb") as stream:
        chunks = _unpacked(stream) if file.suffix in COMPRESSED else iter(partial(stream.read, _CHUNK_BYTES), b"")
        for line in _lines(chunks):
            try:
                if (record := parse(_object(line))) is not None:
                    yield record
            except (ValueError, RecursionError):
                damage.lines[file] += 1


def _object(line: bytes | None) -> dict[str, Any]:
    value = json.loads(line.decode("utf-8-sig")) if line else None
    if not isinstance(value, dict):
        raise ValueError("not a JSON object")
    return value


def _lines(chunks: Iterable[bytes | None]) -> Iterator[bytes | None]:
    """The lines that are not blank. None, in and out, stands for something lost."""
    line = bytearray()
    for chunk in chunks:
        if chunk is None:
            line.clear()
            yield None
            continue
        for number, piece in enumerate(chunk.split(b"\n")):
            if number:
                yield from _finished(line)
                line.clear()
            if len(line) <= LINE_BYTES:
                line += piece
    yield from _finished(line)


def _finished(line: bytearray) -> Iterator[bytes | None]:
    if len(line) > LINE_BYTES:
        yield None
    elif line and not line.isspace():
        yield bytes(line)


def _unpacked(stream: BinaryIO) -> Iterator[bytes | None]:
    """dsh appends a frame for each write, so the frames after a damaged one are still good."""
    decompressor = zstandard.ZstdDecompressor()
    start: int | None = 0
    while start is not None and start < os.fstat(stream.fileno()).st_size:
        stream.seek(start)
        end = yield from _frame(stream, decompressor)
        if end is None:
            yield None
        start = end or _next_frame(stream, start + 1)


def _frame(stream: BinaryIO, decompressor: zstandard.ZstdDecompressor) -> Generator[bytes, None, int | None]:
    """Gives the position of the frame's end, if it is whole. Output is held back, as the checksum comes last."""
    frame, unchecked = decompressor.decompressobj(), bytearray()
    while not frame.eof and (packed := stream.read(_FEED_BYTES)):
        try:
            unchecked += frame.decompress(packed)
        except zstandard.ZstdError:
            return None
        if len(unchecked) > _UNCHECKED_BYTES:
            yield bytes(unchecked)
            unchecked.clear()
    yield bytes(unchecked)
    return stream.tell() - len(frame.unused_data) if frame.eof else None


def _next_frame(stream: BinaryIO, position: int) -> int | None:
    magic = zstandard.FRAME_HEADER
    while True:
        stream.seek(position)
        window = stream.read(_FEED_BYTES + len(magic))
        if (at := window.find(magic)) >= 0:
            return position + at
        if len(window) <= _FEED_BYTES:
            return None
        position += _FEED_BYTES
