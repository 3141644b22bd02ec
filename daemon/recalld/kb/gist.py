"""What the encoder is given of a passage. Its time grows with the text, and a function's body says little to it."""

import re
from collections.abc import Iterable

from recalld.kb.file_kinds import FileKind

_BYTES: dict[FileKind, int] = {
    "guide": 700,
    "source": 260,
    "example": 200,
    "other": 200,
    "test": 100,
    "history": 200,
    "generated": 100,
}
_ADDRESS = re.compile(r"https?://\S+")
_MARKS = re.compile(r"[\s`*#=~^|/\\{}()\[\]<>;\"_$@&+-]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


def gist_of(kind: FileKind, pieces: Iterable[str]) -> str:
    """The start of the pieces, which come with the most telling first, as plain words."""
    limit = _BYTES[kind]
    text = _MARKS.sub(" ", _ADDRESS.sub("", "\n".join(pieces)[: 4 * limit])).strip()
    return _HUMP.sub(" ", text).encode()[:limit].decode(errors="ignore")
