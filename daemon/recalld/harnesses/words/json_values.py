"""Read JSON that a harness wrote, which may be damaged."""

import json


def parsed(text: object) -> object:
    """None for anything but valid JSON text."""
    try:
        return json.loads(text) if isinstance(text, str | bytes) else None
    except (ValueError, RecursionError):
        return None
