"""The ids that 0.1.0 gave to Hermes's messages, and what it took for prompts. Stores depend on both staying so."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from recalld.harnesses.adapters.hermes.words import HermesRow
from recalld.harnesses.history.earlier_reading import earlier_text

_SUMMARIES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]", "[PRIOR CONTEXT")
_NUDGES = ("[System:", "[Your active task list")
_SKILL_WORDS = (
    ("alongside the skill invocation: ", "\n\n[Runtime note:"),
    ("\nUser instruction: ", "\n\n[Loaded as part of the "),
)


class EarlierMessage(NamedTuple):
    """A message as 0.1.0 stored it."""

    id: str
    text: str


def wording_of(role: str, text: str) -> str:
    return hashlib.blake2b(f"{role}\n{text}".encode(errors="replace"), digest_size=8).hexdigest()


def earlier_messages(rows: Iterable[HermesRow], parent: Iterable[HermesRow]) -> dict[int, EarlierMessage]:
    """By row. A turn without an answer was not stored, but its prompt counted as an occurrence."""
    copied = {tuple(text for _, text in turn) for turn in _turns(parent)}
    occurrences: Counter[str] = Counter()
    stored = {}
    for turn in _turns(rows):
        if (texts := tuple(text for _, text in turn)) not in copied:
            for row, text in turn:
                occurrences[wording := wording_of(row.role, text)] += 1
                if len(turn) > 1:
                    stored[row.number] = EarlierMessage(f"{wording}.{occurrences[wording]}", text)
        if turn[0][0].compacted:
            copied.add(texts)
    return stored


def _turns(rows: Iterable[HermesRow]) -> Iterator[list[tuple[HermesRow, str]]]:
    turn: list[tuple[HermesRow, str]] = []
    for row in rows:
        if row.role not in ("user", "assistant") or row.text.startswith(_NUDGES):
            continue
        if row.text.startswith(_SUMMARIES) or row.role == "user":
            if turn:
                yield turn
            text = "" if row.text.startswith(_SUMMARIES) else _typed(row.text)
            turn = [(row, text)] if text else []
        elif turn:
            del turn[1:]
            if row.text.strip() and not row.calls_tools and not row.text.startswith("Operation interrupted"):
                turn.append((row, row.text))
    if turn:
        yield turn


def _typed(text: str) -> str:
    if text.startswith("[IMPORTANT: The user has invoked the "):
        words = (text.rpartition(before)[2].partition(after)[0] for before, after in _SKILL_WORDS if before in text)
        text = next(words, "")
    return earlier_text(text)
