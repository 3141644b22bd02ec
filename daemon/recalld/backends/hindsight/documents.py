"""Write a document as the server takes it, and read the server's rows as memories."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, timezone
from typing import NamedTuple, get_args

from recalld.backends.hindsight.authors import AUTHORS, attribution, authors_of, frame_of
from recalld.backends.hindsight.banks import OWN_TAGS, BankLocation
from recalld.backends.hindsight.client import Json
from recalld.config.hindsight import HindsightSettings
from recalld.memory import transcript
from recalld.memory.facts import MemoryState
from recalld.memory.summaries import PAGE_LINK
from recalld.memory.types import Document, Memory, Message, Source

RETIRED: dict[str, MemoryState] = {state: state for state in get_args(MemoryState) if state not in ("active", "repeat")}
_ROLE = re.compile(r"^\[role: (\w+)\]$\n?", re.MULTILINE)
_FRAMING = re.compile(r"^\[(?:timestamp: [^\]\n]*|(?:user|assistant|pasted):end)\]$\n*", re.MULTILINE)
_CLOSING = re.compile(r"^\[(user|assistant|pasted):end\]$", re.MULTILINE)
_OFFSET = re.compile(r"-?\d{1,5}")
# omp names a document after its session, with the time in milliseconds after it in `last-turn` mode.
_EPOCH_SUFFIX = re.compile(r"-\d{13}$")
_MARKER = re.compile(rf"Initiative ({PAGE_LINK.pattern})")


class Said(NamedTuple):
    """One message of a stored transcript, or as much of it as a chunk holds."""

    role: str
    """Empty if the chunk does not show it."""
    text: str


def item_of(document: Document, location: BankLocation, settings: HindsightSettings) -> Json:
    first = document.messages[0]
    metadata = {
        "session_id": document.session,
        "event": first.event if len(document.messages) == 1 else None,
        AUTHORS: authors_of(document),
        # The server keeps the time in UTC alone.
        "utc_offset": str(int((first.time.utcoffset() or timedelta()).total_seconds())),
    }
    return {
        "document_id": document.id,
        "content": "\n\n".join(map(_written, document.messages)),
        "timestamp": first.time.isoformat(),
        "context": (first.role is None and marker_context(first.text)) or settings.retain_context,
        "metadata": {name: value for name, value in metadata.items() if value},
        "tags": [*location.tags, *settings.tags] if document.project.tier_name == "project" else [],
        "observation_scopes": OWN_TAGS,
    }


def marker_context(text: str) -> str | None:
    """The server's LLM may reword an initiative's marker, but not its context. dsh-hindsight-memory writes the same."""
    return f"initiative marker for {marker[1]}" if (marker := _MARKER.match(text)) else None


def memory_of(row: Json, location: BankLocation) -> Memory:
    metadata = row.get("metadata") or {}
    author, pasted = attribution(row, [part.frame for part in transcript.split(row["text"])])
    return Memory(
        id=row["id"],
        text=readable(row["text"]),
        type=row.get("fact_type") or row["type"],
        tier=location.tier,
        time=_said_at(row, metadata.get("utc_offset", "")),
        score=0,
        source=Source(session=metadata.get("session_id"), event=metadata.get("event")),
        author=author,
        pasted=pasted,
    )


def state_of(row: Json) -> MemoryState:
    retired = RETIRED.get((row.get("invalidation_reason") or "").partition(":")[0], "retracted")
    return retired if row.get("state") == "invalidated" else "active"


def chunk_order(row: Json) -> tuple[int, str]:
    chunk = row.get("chunk_id") or ""  # It ends in the chunk's number.
    return len(chunk), chunk


def session_of(document: Json) -> str:
    return str((document.get("document_metadata") or {}).get("session_id") or _EPOCH_SUFFIX.sub("", document["id"]))


def readable(text: str) -> str:
    """A server may store transcripts verbatim, cut into chunks. Some of those hold nothing but framing."""
    said = _said_in(text)
    return said[0].text if [one.role for one in said] in (["user"], ["pasted"]) else labelled(said)


def messages_in(text: str) -> list[Said]:
    """A chunk may begin within a message, whose closing mark then tells whose it is."""
    closing = _CLOSING.search(_ROLE.split(text)[0])
    return [Said(one.role or (closing[1] if closing else ""), one.text) for one in _said_in(text)]


def labelled(messages: Sequence[Said]) -> str:
    return "\n".join(f"{role}: {words}" if role else words for role, words in messages)


def time_of(value: str | None) -> datetime | None:
    return datetime.fromisoformat(value).astimezone() if value else None


def _said_in(text: str) -> list[Said]:
    pieces = ["", *map(str.strip, _ROLE.split(_FRAMING.sub("", text)))]
    return [Said(role, words) for role, words in zip(pieces[::2], pieces[1::2], strict=True) if words]


def _written(message: Message) -> str:
    """In the framing of omp's transcripts, so that the server reads both alike."""
    if message.role is None:
        return message.text
    text = f"{message.speaker}: {message.text}" if message.speaker else message.text
    role = frame_of(message)
    return f"[role: {role}]\n[timestamp: {message.time.isoformat()}]\n{text}\n[{role}:end]"


def _said_at(row: Json, offset: str) -> datetime:
    time = time_of(row.get("mentioned_at") or row.get("occurred_start") or row.get("updated_at"))
    known = _OFFSET.fullmatch(offset) and abs(int(offset)) < 86400
    return (time or datetime.now(UTC)).astimezone(timezone(timedelta(seconds=int(offset))) if known else None)
