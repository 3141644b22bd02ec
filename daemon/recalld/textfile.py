"""Read and change text files that people edit. A changed file keeps its byte order mark and its line endings."""

import codecs
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from recalld.errors import SetupError

T = TypeVar("T")


def content_of(file: Path, most_bytes: int = -1) -> bytes | None:
    with suppress(FileNotFoundError), file.open("rb") as stream:
        return stream.read(most_bytes)
    return None


def decoded(content: bytes | None, encoding: str = "utf-8-sig") -> str:
    return (content or b"").decode(encoding).replace("\r\n", "\n")


def load(file: Path, parse: Callable[[str], T]) -> T:
    """A missing file is an empty text."""
    with reading(file):
        return parse(decoded(content_of(file)))


def edited(content: bytes | None, edit: Callable[[str], str]) -> bytes:
    content = content or b""
    if (new := edit(old := decoded(content))) == old:
        return content
    mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    # Half of a surrogate pair can only have come from a JSON escape, and becomes one again.
    return mark + new.replace("\n", "\r\n" if b"\r\n" in content else "\n").encode(errors="backslashreplace")


@contextmanager
def reading(file: Path) -> Iterator[None]:
    """Name the file and the cause if it cannot be read, or if a parser or an edit raises ValueError."""
    try:
        yield
    except OSError as error:
        raise SetupError(f"{file} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise SetupError(f"{file} is not UTF-8. Save it as that, and try again.") from None
    except ValueError as error:
        raise SetupError(f"{file} was left alone: {error}. Correct it, and try again.") from None
