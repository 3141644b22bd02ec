"""Open a harness's own database, which may be in use. A hook imports this, so it does without pathlib."""

import sqlite3
from contextlib import closing
from functools import partial

_URI_ESCAPES = str.maketrans({"%": "%25", "?": "%3f", "#": "%23"})


def connected(file: str, seconds: float) -> closing[sqlite3.Connection]:
    """`file` is absolute, and `seconds` is how long a lock is waited for."""
    db = sqlite3.connect(f"file://{file.translate(_URI_ESCAPES)}?mode=ro", uri=True, timeout=seconds)
    db.row_factory = sqlite3.Row
    db.text_factory = partial(bytes.decode, errors="replace")
    return closing(db)
