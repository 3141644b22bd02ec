"""Tell whose words a server's memory is. It may come from a whole turn, so often nobody can say."""

from collections.abc import Collection, Sequence

from recalld.backends.hindsight.client import Json
from recalld.memory import transcript
from recalld.memory.corrections import authors_of_corrected
from recalld.memory.types import Author, Document, Message
from recalld.store.database import Connection

AUTHORS = "authors"
"""The key in a document's metadata that lists the authors of its messages, with `pasted` for a paste."""
PASTED = "pasted"

_NAMED: dict[str, Author] = {"person": "person", "agent": "agent"}


def authors_of(document: Document) -> str:
    listed = {PASTED if message.pasted else message.author for message in document.messages}
    if "person" in listed and any("[role: user]" in one.text for one in document.messages if one.author != "person"):
        listed.add("unknown")  # Nothing is escaped, so what stands under that role may be a quotation.
    return ",".join(sorted(listed))


def frame_of(message: Message) -> str:
    """The role under which the server is told of a message."""
    if message.pasted:
        return PASTED
    by_agent = message.author == "agent" or (message.author == "unknown" and message.type != "world")
    return "assistant" if by_agent else "user"


def attribution(row: Json, frames: Collection[str | None]) -> tuple[Author, bool]:
    """The author of text from a row, and whether it was pasted. `frames` are the roles that the text stands under."""
    listed = str((row.get("metadata") or {}).get(AUTHORS) or "").split(",")
    if len(listed) == 1 and listed[0]:
        return _NAMED.get(listed[0], "unknown"), listed[0] == PASTED
    if set(frames) == {"user"}:
        return "person" if listed == [""] or ("person" in listed and "unknown" not in listed) else "unknown", False
    return "agent" if set(frames) == {"assistant"} else "unknown", set(frames) == {PASTED}


def persons_messages(document: str, metadata: Json) -> list[str]:
    parts = transcript.split(document)
    return [part.text for part in parts if attribution({"metadata": metadata}, [part.frame])[0] == "person"]


def note_corrections(db: Connection, rows: Sequence[Json]) -> None:
    """A corrected row keeps its document's metadata on the server. Here it is given the author of its new text."""
    corrected = authors_of_corrected(db, [row["id"] for row in rows])
    for row in rows:
        if author := corrected.get(row["id"]):
            # An import files a message's history under the row that holds it, perhaps beside other messages.
            shared = len(transcript.split(row["text"])) > 1
            row["metadata"] = (row.get("metadata") or {}) | {AUTHORS: "unknown" if shared else author}
