"""Find each harness's history, and turn it into batches for the daemon."""

import hashlib
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, pairwise, repeat
from typing import Any

from recalld.capture import earlier_masks
from recalld.capture.past_turns import RUNNING
from recalld.capture.turns import UNDONE, UNENDED, UNENDED_AFTER_SECONDS
from recalld.client import masked_work, prepared
from recalld.harnesses.harness import Harness
from recalld.harnesses.history.records import Damage, HistoryMessage, SessionFile, Turn

# A batch is one transaction, for which a live event may have to wait.
BATCH_MESSAGES = 200
BATCH_CHARS = 200_000
_PATH_BYTES = 4096


def sources_of(harness: Harness, damage: Damage) -> list[SessionFile]:
    try:
        return harness.history(harness.history_folder(), damage)
    except OSError as error:
        damage.unreadable[harness.history_folder()] = str(error)
        return []


def turns_of(source: SessionFile, damage: Damage) -> Iterator[Turn]:
    """The turns that hold something, each with an outcome and with ids for its messages."""
    occurrences: Counter[str] = Counter()
    for turn, following in pairwise(chain(_until_unreadable(source, damage), [None])):
        if turn and (lines := turn.messages or turn.misread):
            recent = abs(time.time() - lines[-1].time.timestamp()) < UNENDED_AFTER_SECONDS
            turn.outcome = turn.outcome or (RUNNING if recent and following is None else UNENDED)
            turn.messages = [message if message.id else _named(message, occurrences) for message in turn.messages]
            turn.misread = [message if message.id else _named(message, occurrences) for message in turn.misread]
            yield turn


def _until_unreadable(source: SessionFile, damage: Damage) -> Iterator[Turn]:
    try:
        yield from source.turns
    except OSError as error:
        damage.unreadable[source.file] = error.strerror or str(error)


def _named(message: HistoryMessage, occurrences: Counter[str]) -> HistoryMessage:
    """By wording and occurrence, which last when a harness rewrites its history."""
    wording = hashlib.blake2b(f"{message.role}\n{message.text}".encode(errors="replace"), digest_size=8).hexdigest()
    occurrences[wording] += 1
    return replace(message, id=f"{wording}.{occurrences[wording]}")


def batches(harness: str, turns: Iterable[Turn]) -> Iterator[list[dict[str, Any]]]:
    """A batch ends between turns, unless one turn is several times the size of a batch."""
    batch: list[dict[str, Any]] = []
    fullness = 0.0
    for turn in turns:
        batch.append(_heading(harness, turn))
        for part, message in chain(zip(repeat("misread"), turn.misread), zip(repeat("messages"), turn.messages)):
            if fullness >= 4:
                yield batch
                batch, fullness = [_heading(harness, turn)], 0
            batch[-1][part].append(sent := _sent(message))
            size = len(sent["text"]) + len(sent.get("published_earlier", ""))
            fullness += max(1 / BATCH_MESSAGES, size / BATCH_CHARS)
        if fullness >= 1 and turn.outcome != UNDONE:  # Its retry must be there to claim what was heard live.
            yield batch
            batch, fullness = [], 0
    if batch:
        yield batch


def _sent(message: HistoryMessage) -> dict[str, Any]:
    sent = prepared(vars(message) | {"time": message.time.isoformat()})
    earlier = earlier_masks.published(message.text)
    return sent if earlier == sent["text"] else sent | {"published_earlier": earlier}


def _is_usable(folder: str | None) -> bool:
    """A folder of another system, such as C:\\work, names no project here."""
    return bool(folder and folder.startswith("/") and "\0" not in folder and len(folder) < _PATH_BYTES)


def _heading(harness: str, turn: Turn) -> dict[str, Any]:
    return {
        "harness": harness,
        "session": turn.session,
        "key": turn.id or turn.first.id,
        "cwd": turn.cwd if _is_usable(turn.cwd) else None,
        "visited": [folder for folder in turn.visited - {turn.cwd} if _is_usable(folder)],
        "parent": turn.parent,
        "outcome": turn.outcome,
        "messages": [],
        "misread": [],
        **masked_work(turn.tool_use.fields() | {"branch": turn.branch}),
    }
