"""The fields that every harness's history has, as they are checked on reading."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, StringConstraints


def _local(time: datetime) -> datetime:
    """Harnesses write UTC or a bare number, but an evening's work should be remembered as an evening's."""
    return time.astimezone() if not time.utcoffset() else time


def _as_blocks(content: Any) -> Any:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


class ContentBlock(BaseModel):
    """One part of a message, such as its text or a tool call."""

    type: str = ""
    text: str = ""


def _plausible(time: datetime) -> datetime:
    if not 1970 <= time.year < 9000:
        raise ValueError("not a plausible time")
    return time


Blocks = Annotated[list[ContentBlock], BeforeValidator(_as_blocks)]
HistoryId = Annotated[str, StringConstraints(pattern=r"[^\s\x1c-\x1f]", max_length=500)]
HistoryTime = Annotated[datetime, AfterValidator(_plausible), AfterValidator(_local)]


def text_of(blocks: list[ContentBlock]) -> str:
    return "\n\n".join(block.text for block in blocks if block.type == "text").strip()
