"""Field types that events and requests share."""

from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, BeforeValidator, StringConstraints

from recalld.config.section import Label


def _number_as_text(value: object) -> object:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value) if type(value) in (int, float) else value


def _blank_as_absent(value: object) -> object:
    return None if isinstance(value, str) and not value.strip() else _number_as_text(value)


def _absolute(folder: str) -> str:
    if not folder.startswith("/") or "\0" in folder:
        raise ValueError("must be an absolute path")
    return folder


def _written_out(value: object) -> object:
    """A bare number could be seconds or milliseconds."""
    if isinstance(value, datetime) or (isinstance(value, str) and "-" in value[1:]):
        return value
    raise ValueError("must be an RFC 3339 time, such as 2026-03-01T09:30:00+08:00")


def _plausible(time: datetime) -> datetime:
    if not 1900 <= time.year <= 9000:
        raise ValueError("must lie between the years 1900 and 9000")
    return time


Name = Annotated[str, StringConstraints(min_length=1, max_length=1024), BeforeValidator(_number_as_text)]
OptionalName = Annotated[Name | None, BeforeValidator(_blank_as_absent)]
OptionalLabel = Annotated[Label | None, BeforeValidator(_blank_as_absent)]
Folder = Annotated[str, StringConstraints(max_length=4096), AfterValidator(_absolute)]
OptionalFolder = Annotated[Folder | None, BeforeValidator(_blank_as_absent)]
# Unknown fields are ignored, so a later one that comes in another shape must be too.
LenientFlag = Annotated[bool, BeforeValidator(lambda value: value is True)]
Time = Annotated[AwareDatetime, BeforeValidator(_written_out), AfterValidator(_plausible)]


def now() -> datetime:
    return datetime.now().astimezone()
