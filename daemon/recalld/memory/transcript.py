"""Read the transcripts that omp writes, and that a Hindsight server without an LLM keeps as they are."""

import contextlib
import re
from dataclasses import dataclass
from datetime import datetime

from pydantic import TypeAdapter

from recalld.memory.fields import Time
from recalld.memory.types import Role

_OPENING = r"\[role: (user|assistant|pasted)\]\r?\n(?:\[timestamp: ([^\]\n]{0,64})\]\r?\n)?"
# Nothing is escaped, so a message can quote the marks. An opening counts only at the start or after a closing.
_JOINT = re.compile(rf"(?:\A\s*|^\[(?:user|assistant|pasted):end\]\s*\n){_OPENING}", re.MULTILINE)
_LAST_CLOSING = re.compile(r"^\[(?:user|assistant|pasted):end\]\Z", re.MULTILINE)
_TIME: TypeAdapter[datetime] = TypeAdapter(Time)


@dataclass(frozen=True)
class TranscriptPart:
    """One message of a transcript."""

    text: str
    role: Role | None = None
    """None for text before the first opening: all of it, if it is no transcript."""
    time: datetime | None = None
    pasted: bool = False
    """Only recalld frames a paste as one. Its role is the user's."""

    @property
    def frame(self) -> str | None:
        return "pasted" if self.pasted else self.role


def split(transcript: str) -> list[TranscriptPart]:
    lead, *framed = _JOINT.split(_LAST_CLOSING.sub("", transcript.strip()))
    messages = [
        TranscriptPart(text.strip(), "assistant" if role == "assistant" else "user", _time_of(time), role == "pasted")
        for role, time, text in zip(framed[::3], framed[1::3], framed[2::3], strict=True)
    ]
    return [said for said in (TranscriptPart(lead.strip()), *messages) if said.text]


def _time_of(text: str | None) -> datetime | None:
    with contextlib.suppress(ValueError):
        return _TIME.validate_python(text)
    return None
