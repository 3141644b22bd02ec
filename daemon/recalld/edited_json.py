"""Parse JSON that a person has edited, and name the usual slips."""

import json
from typing import Any


def loads(text: str) -> Any:
    """Raises ValueError with the line and the cause. It quotes nothing, since the file may hold keys."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno} is not valid JSON ({_slip(error)})") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _slip(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if after.startswith(("//", "/*", "#")):
        return "JSON allows no comments"
    if before.endswith(",") and after.startswith(("]", "}")):
        return "JSON allows no comma after the last item"
    if after.startswith(tuple("'‘’“”")):
        return "JSON needs straight double quotes"
    if after and not after[0].isascii():
        return f"{after[0]!r} is outside quotes; use ASCII punctuation and spaces"
    return error.msg
