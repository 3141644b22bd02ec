"""The events that harnesses publish. docs/events.md is their reference."""

import json
from functools import partial
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, WithJsonSchema, model_validator

from recalld.capture.payload import parsed_in_thread, read_json, validated
from recalld.capture.refusals import Refusal
from recalld.client import limits
from recalld.errors import RecalldError, TooLarge
from recalld.memory.fields import LenientFlag, Name, OptionalFolder, OptionalLabel, OptionalName, Time
from recalld.memory.turn_work import Branch, Commands, Files
from recalld.memory.types import Author, Role

TOPIC_ROOT = "recalld/events"
_QUICK_BYTES = 128 * 1024
_TOO_LARGE = f"is larger than {limits.EVENT_BYTES // limits.MIB} MiB. Shorten its text."


class Event(BaseModel):
    """One thing that a harness reports, such as a message or the end of a turn."""

    model_config = ConfigDict(frozen=True)

    type: Literal["turn/start", "message", "turn/end", "session/end"]
    session: Name
    id: OptionalName = None
    turn: Annotated[OptionalName, WithJsonSchema({"type": ["string", "number", "null"], "maxLength": 1024})] = None
    cwd: OptionalFolder = None
    project: OptionalLabel = None
    time: Time | None = None
    harness: OptionalName = None
    parent: OptionalName = None
    role: Role | None = None
    text: str | None = None
    synthetic: bool | None = None
    pasted: LenientFlag = False
    name: OptionalName = None
    reason: OptionalName = None
    undone: LenientFlag = False
    branch: Branch = None
    files: Files = ()
    commands: Commands = ()

    @model_validator(mode="after")
    def _message_is_whole(self) -> Self:
        if self.type == "message" and (self.role is None or self.text is None):
            raise ValueError("a message needs `role` and `text`")
        return self

    @property
    def author(self) -> Author:
        return "agent" if self.role == "assistant" else "unknown" if self.pasted else "person"


class AttributedEvent(Event):
    """A message whose author the daemon knows better than its role tells. No publisher can send one."""

    known_author: Author

    @property
    def author(self) -> Author:
        return self.known_author


def events_of(body: Any, size: int) -> list[Event]:
    """The event or list of events in a request of `size` bytes. One bad event refuses them all."""
    if not isinstance(body, list):
        return [event_of(body, size)]
    if len(body) > limits.REQUEST_EVENTS:
        raise TooLarge(f"A request holds at most {limits.REQUEST_EVENTS} events. Send several requests.")
    return [event_of(item, size, f"Event {number}") for number, item in enumerate(body, 1)]


def event_of(value: Any, size_at_most: int, subject: str = "The event") -> Event:
    if size_at_most > limits.EVENT_BYTES and len(encoded(value)) > limits.EVENT_BYTES:
        raise TooLarge(f"{subject} {_TOO_LARGE}")
    return validated(Event, value, subject)


def encoded(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


async def received(channel: str, topic: str, payload: bytes) -> Event | Refusal:
    """As `published`, without holding up the event loop."""
    read = partial(published, channel, topic)
    return read(payload) if len(payload) <= _QUICK_BYTES else await parsed_in_thread(read, payload)


def published(channel: str, topic: str, payload: bytes) -> Event | Refusal:
    """What an MQTT message amounts to. MQTT 3.1.1 cannot say no to a publisher, so a bad one is set aside."""
    if not f"{topic}/".startswith(f"{TOPIC_ROOT}/"):
        return Refusal(channel, f"The topic is not under {TOPIC_ROOT}/.", payload)
    if len(payload) > limits.EVENT_BYTES:
        return Refusal(channel, f"The event {_TOO_LARGE}", payload)
    try:
        return event_of(read_json(payload), len(payload))
    except RecalldError as error:
        return Refusal(channel, str(error), payload)
