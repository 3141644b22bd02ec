"""Read a JSON payload within the limits. No error quotes the payload, since errors are logged and kept."""

import asyncio
import json
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NoReturn, TypeVar

from pydantic import BaseModel, ValidationError

from recalld.client import limits
from recalld.errors import Invalid, RecalldError, TooLarge, Unreadable

Payload = TypeVar("Payload", bound=BaseModel)
T = TypeVar("T")

_TOO_DEEP = f"The JSON is nested more than {limits.REQUEST_DEPTH} levels deep. Send a flatter value."
_FAULTS_NAMED = 5
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_HALF_PAIR = re.compile("[\ud800-\udfff]")
_parsing = ThreadPoolExecutor(1, "parser")


async def parsed_in_thread(parse: Callable[[bytes], T], payload: bytes) -> T:
    """Parse a large payload off the event loop, one at a time, since it takes several times its size."""

    def attempt() -> T:
        try:
            return parse(payload)
        except RecalldError as error:
            raise error.without_traceback() from None

    return await asyncio.wrap_future(_parsing.submit(attempt))


def read_json(payload: bytes) -> Any:
    if _is_crowded(payload):
        raise TooLarge(f"The JSON holds more than {limits.REQUEST_VALUES:,} values. Send several smaller requests.")
    try:
        return _checked(json.loads(payload, parse_constant=_refuse_constant), 1)
    except RecursionError:
        raise TooLarge(_TOO_DEEP) from None
    except UnicodeDecodeError as error:
        raise Unreadable(f"The payload is not UTF-8 text (at byte {error.start}). Send UTF-8 JSON.") from None
    except ValueError as error:
        raise Unreadable(f"The payload is not valid JSON: {error}.") from None


def validated(schema: type[Payload], value: object, subject: str = "The request") -> Payload:
    if not isinstance(value, dict):
        raise Invalid(f"{subject} must be a JSON object.")
    try:
        return schema.model_validate(value)
    except ValidationError as error:
        faults = (
            ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")]))
            for fault in error.errors(include_input=False)[:_FAULTS_NAMED]
        )
        raise Invalid(f"{subject} is invalid. {'; '.join(faults)}.") from None


def _is_crowded(payload: bytes) -> bool:
    """Once parsed, a payload of tiny values takes up to a hundred times its size."""

    def marks(text: bytes) -> int:
        return sum(map(text.count, b",[{"))

    most = limits.REQUEST_VALUES
    return marks(payload) > most and marks(_STRING.sub(b"", payload, count=most)) > most


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number")


def _checked(value: Any, depth: int) -> Any:
    if isinstance(value, str):
        # JavaScript can cut a string in the middle of an emoji, and half of one cannot be stored.
        return value if value.isascii() else _HALF_PAIR.sub("\ufffd", value)
    if not isinstance(value, dict | list):
        return value
    if depth > limits.REQUEST_DEPTH:
        raise TooLarge(_TOO_DEEP)
    if isinstance(value, list):
        return [_checked(item, depth + 1) for item in value]
    return {_checked(key, depth): _checked(item, depth + 1) for key, item in value.items()}
