"""Field types that events and requests share."""

from contextlib import suppress
from datetime import date, datetime, time
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, BeforeValidator, StringConstraints, WithJsonSchema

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


def _plausible(moment: datetime) -> datetime:
    if not 1900 <= moment.year <= 9000:
        raise ValueError("must lie between the years 1900 and 9000")
    return moment


def moment_of(text: object, time_of_day: time) -> datetime:
    """A date alone, or a time without an offset, is in this machine's zone."""
    with suppress(ValueError, OverflowError):
        return datetime.combine(date.fromisoformat(str(text).strip()), time_of_day).astimezone()
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(str(text).strip()).astimezone()
    raise ValueError("must be a date such as 2026-03-01, or a time such as 2026-03-01T09:30")


Name = Annotated[str, StringConstraints(min_length=1, max_length=1024), BeforeValidator(_number_as_text)]
OptionalName = Annotated[Name | None, BeforeValidator(_blank_as_absent)]
OptionalLabel = Annotated[Label | None, BeforeValidator(_blank_as_absent)]
Folder = Annotated[str, StringConstraints(max_length=4096), AfterValidator(_absolute)]
OptionalFolder = Annotated[Folder | None, BeforeValidator(_blank_as_absent)]
# Unknown fields are ignored, so a later one that comes in another shape must be too.
LenientFlag = Annotated[bool, BeforeValidator(lambda value: value is True)]
Time = Annotated[AwareDatetime, BeforeValidator(_written_out), AfterValidator(_plausible)]
_TEXT = WithJsonSchema({"type": "string"})
Since = Annotated[datetime, BeforeValidator(lambda text: moment_of(text, time.min)), _TEXT]
Until = Annotated[datetime, BeforeValidator(lambda text: moment_of(text, time.max)), _TEXT]


def now() -> datetime:
    return datetime.now().astimezone()
