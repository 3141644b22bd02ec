"""The part of MQTT 3.1.1's wire format that a publish-only endpoint needs."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

PROTOCOL_LEVEL = 4
ACCEPTED = 0x00
UNSUPPORTED_VERSION = 0x01
IDENTIFIER_REJECTED = 0x02
SERVER_UNAVAILABLE = 0x03
_SUBSCRIPTION_FAILED = 0x80


class PacketKind(IntEnum):
    """The type of an MQTT packet."""

    CONNECT = 1
    CONNACK = 2
    PUBLISH = 3
    PUBACK = 4
    PUBREC = 5
    PUBREL = 6
    PUBCOMP = 7
    SUBSCRIBE = 8
    SUBACK = 9
    UNSUBSCRIBE = 10
    UNSUBACK = 11
    PINGREQ = 12
    PINGRESP = 13
    DISCONNECT = 14


class ProtocolError(Exception):
    """A fault after which the stream cannot be followed. MQTT's answer is to close the connection."""


@dataclass(frozen=True)
class Packet:
    """An MQTT packet whose body has not been parsed."""

    kind: int
    flags: int
    body: bytes


@dataclass(frozen=True)
class Publish:
    """A published message."""

    topic: str
    payload: bytes
    qos: int = 0
    packet_id: bytes = b""


@dataclass(frozen=True)
class Connect:
    """A client's request to connect, with the verdict on it."""

    verdict: int
    keepalive: int = 0
    will: Publish | None = None


class Framer:
    """A buffer that cuts a byte stream into packets, and refuses an oversize one on seeing its header."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._buffer = bytearray()

    @property
    def buffered(self) -> int:
        return len(self._buffer)

    def feed(self, data: bytes) -> Iterator[Packet]:
        self._buffer += data
        while (span := self._next_span()) and span.stop <= len(self._buffer):
            packet = Packet(self._buffer[0] >> 4, self._buffer[0] & 0x0F, bytes(self._buffer[span]))
            del self._buffer[: span.stop]
            yield packet

    def _next_span(self) -> slice | None:
        length = 0
        for at, byte in enumerate(self._buffer[1:5]):
            length |= (byte & 0x7F) << (7 * at)
            if byte < 0x80:
                if length > self._limit:
                    raise ProtocolError(
                        f"A packet of {length:,} bytes is past the limit of {self._limit:,}, and was not "
                        "acknowledged. Its publisher must shorten it, or drop it."
                    )
                return slice(at + 2, at + 2 + length)
        if len(self._buffer) >= 5:
            raise ProtocolError("A packet's length is malformed.")
        return None


class _Fields:
    def __init__(self, body: bytes) -> None:
        self._body = body
        self._at = 0

    def __bool__(self) -> bool:
        return self._at < len(self._body)

    def take(self, count: int) -> bytes:
        if self._at + count > len(self._body):
            raise ProtocolError("A packet ends in the middle of a field.")
        self._at += count
        return self._body[self._at - count : self._at]

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size))

    def sized(self) -> bytes:
        return self.take(self.number(2))

    def text(self) -> str:
        return self.sized().decode(errors="replace")

    def rest(self) -> bytes:
        return self._body[self._at :]


def read_connect(packet: Packet) -> Connect:
    fields = _Fields(packet.body)
    if packet.kind != PacketKind.CONNECT or (name := fields.text()) not in ("MQTT", "MQIsdp"):
        raise ProtocolError("The stream does not open with an MQTT CONNECT.")
    if (name, fields.number(1)) != ("MQTT", PROTOCOL_LEVEL):
        return Connect(UNSUPPORTED_VERSION)
    flags, keepalive, client = fields.number(1), fields.number(2), fields.sized()
    if flags & 0x01:
        raise ProtocolError("A CONNECT has its reserved flag set.")
    if not client and not flags & 0x02:
        return Connect(IDENTIFIER_REJECTED)
    return Connect(ACCEPTED, keepalive, Publish(fields.text(), fields.sized()) if flags & 0x04 else None)


def read_publish(packet: Packet) -> Publish:
    if (qos := packet.flags >> 1 & 0x03) == 3:
        raise ProtocolError("A PUBLISH has QoS 3, which does not exist.")
    fields = _Fields(packet.body)
    topic, packet_id = fields.text(), fields.take(2 if qos else 0)
    return Publish(topic, fields.rest(), qos, packet_id)


def packet_id(packet: Packet) -> bytes:
    return _Fields(packet.body).take(2)


def encode(kind: PacketKind, body: bytes = b"") -> bytes:
    head, length = bytearray([kind << 4]), len(body)
    while length >= 0x80:
        length, low = divmod(length, 0x80)
        head.append(low | 0x80)
    return bytes([*head, length]) + body


def connack(verdict: int) -> bytes:
    return encode(PacketKind.CONNACK, bytes([0, verdict]))


def refuse_subscription(packet: Packet) -> bytes:
    fields = _Fields(packet.body)
    body = bytearray(fields.take(2))
    while fields:
        fields.sized()
        fields.take(1)
        body.append(_SUBSCRIPTION_FAILED)
    return encode(PacketKind.SUBACK, bytes(body))
