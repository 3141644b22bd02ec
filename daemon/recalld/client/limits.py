"""The limits that the daemon enforces and that publishers keep to."""

MIB = 1024 * 1024
EVENT_BYTES = 4 * MIB
REQUEST_BYTES = 16 * MIB
REQUEST_EVENTS = 1000
REQUEST_DEPTH = 32
REQUEST_VALUES = 500_000
QUERY_CHARS = 800
# JSON can spell a character in twelve bytes, and the event's other fields need room too.
MESSAGE_CHARS = 300_000
# Redaction sees this much more of a message, so that the cut cannot leave half of a secret behind.
MARGIN_CHARS = 100_000
BRANCH_CHARS = 255
PATH_CHARS = 1024
COMMAND_CHARS = 500
# The last of an event's files and commands. The daemon keeps fewer, once it has left out those that tell nothing.
SENT_FILES = 200
SENT_COMMANDS = 200
CUT_MARK = "\n[… shortened by recalld …]\n"
PASTE_MARK = "[pasted text]"
"""Stands where a paste was, which is a message of its own."""


def shorten(text: str, limit: int, mark: str = " … ") -> str:
    """Cut the middle out of a text that is longer than the limit, since both ends tend to matter."""
    if len(text) <= limit:
        return text
    tail = (limit - len(mark)) // 2
    return text[: limit - len(mark) - tail] + mark + text[len(text) - tail :]
