"""The daemon's own publish-only MQTT endpoint.

A connection is not read while its last packets wait for their commit. That is the back-pressure,
and what arrives meanwhile makes up the next group.
"""

import asyncio
import contextlib
import os
import socket
import time
from dataclasses import dataclass

import structlog

from recalld.capture import mqtt
from recalld.capture.events import Event, received
from recalld.capture.journal import GROUP_EVENTS, Journal
from recalld.capture.mqtt import Packet, PacketKind, ProtocolError
from recalld.capture.refusals import Refusal
from recalld.client import limits
from recalld.errors import StorageError
from recalld.store.database import persistently

log = structlog.get_logger()

_CHANNEL = "bus"
_CONNECTIONS = 256
_READ_BYTES = 128 * 1024
_LARGE_PACKETS_AT_ONCE = 4
_STALL_SECONDS = 10
_CROWDED = f"A publisher was turned away: the bus has {_CONNECTIONS} connections. Close those that are not needed."
_CROWDED_REPORT_SECONDS = 60
_TURNED_AWAY = {
    mqtt.UNSUPPORTED_VERSION: "A publisher was turned away for its protocol version. Set it to MQTT 3.1.1.",
    mqtt.IDENTIFIER_REJECTED: "A publisher was turned away: without a client id, it must ask for a clean session.",
}


class Bus:
    """The server of the daemon's own MQTT endpoint."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._large_packets = asyncio.Semaphore(_LARGE_PACKETS_AT_ONCE)
        self._connections: set[asyncio.Task[None]] = set()
        self._crowded = asyncio.Event()

    async def serve(self, listener: socket.socket) -> None:
        server = await asyncio.get_running_loop().create_unix_server(
            lambda: _ReadToTheEnd(asyncio.StreamReader(), self._accept), sock=listener, backlog=4 * _CONNECTIONS
        )
        try:
            while True:
                await self._crowded.wait()
                await persistently(lambda: self._journal.append([Refusal(_CHANNEL, _CROWDED, b"")]))
                self._crowded.clear()
                await asyncio.sleep(_CROWDED_REPORT_SECONDS)
        finally:
            server.close()
            for connection in self._connections:
                connection.cancel()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._connections) >= _CONNECTIONS:
            writer.write(mqtt.connack(mqtt.SERVER_UNAVAILABLE))
            writer.close()
            self._crowded.set()
            return
        task = asyncio.create_task(_Connection(self._journal, self._large_packets, reader, writer).run())
        self._connections.add(task)
        task.add_done_callback(self._connections.discard)


class _ReadToTheEnd(asyncio.StreamReaderProtocol):
    """A publisher that hangs up without reading its answers resets the connection. asyncio would drop what it sent."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._descriptor: int = transport.get_extra_info("socket").fileno()
        super().connection_made(transport)

    def connection_lost(self, error: Exception | None) -> None:
        with contextlib.suppress(OSError):  # The socket is closed only after this call.
            if error and (rest := os.read(self._descriptor, limits.REQUEST_BYTES)):
                self.data_received(rest)
        super().connection_lost(None)


@dataclass
class _Connection:
    _journal: Journal
    _large_packets: asyncio.Semaphore
    _reader: asyncio.StreamReader
    _writer: asyncio.StreamWriter

    def __post_init__(self) -> None:
        self._framer = mqtt.Framer(limits.REQUEST_BYTES)
        self._connect: mqtt.Connect | None = None
        self._finished = False
        self._unreleased: set[bytes] = set()
        self._items: list[Event | Refusal] = []
        self._answers = bytearray()

    async def run(self) -> None:
        try:
            with contextlib.suppress(OSError, EOFError):  # The peer left, or went quiet.
                await self._converse()
        finally:
            self._writer.close()
        if self._connect and self._connect.will and not self._finished:
            with contextlib.suppress(StorageError):
                will = self._connect.will
                await self._journal.append([await received(_CHANNEL, will.topic, will.payload)])

    async def _converse(self) -> None:
        try:
            while not self._finished:
                if self._framer.buffered < _READ_BYTES:
                    await self._take_in(self._patience())
                    continue
                async with self._large_packets:  # Bounds the memory that all connections hold together.
                    deadline = time.monotonic() + _STALL_SECONDS  # A trickle must not keep the slot.
                    while self._framer.buffered >= _READ_BYTES and not self._finished:
                        await self._take_in(deadline - time.monotonic())
        except ProtocolError as error:
            self._items.append(Refusal(_CHANNEL, f"{error} The connection was closed.", b""))
            await self._commit_and_answer()

    async def _take_in(self, patience: float | None) -> None:
        async with asyncio.timeout(patience):
            data = await self._reader.read(_READ_BYTES)
        if not data:
            raise EOFError
        for count, packet in enumerate(self._framer.feed(data), 1):
            self._answers += await self._answer(packet) if self._connect else self._greet(packet)
            if self._finished:
                break
            if count % GROUP_EVENTS == 0:  # One read can hold tens of thousands of packets.
                await self._commit_and_answer()
                await asyncio.sleep(0)
        await self._commit_and_answer()

    def _patience(self) -> float | None:
        if self._connect is None or self._framer.buffered:
            return _STALL_SECONDS
        return self._connect.keepalive * 1.5 or None

    async def _commit_and_answer(self) -> None:
        if self._items:
            await persistently(lambda: self._journal.append(self._items))
        answers = bytes(self._answers)
        self._items, self._answers = [], bytearray()
        if answers and not self._writer.is_closing():
            self._writer.write(answers)
            with contextlib.suppress(ConnectionError):  # The peer left, but more of its packets may be waiting.
                async with asyncio.timeout(_STALL_SECONDS):
                    await self._writer.drain()

    def _greet(self, packet: Packet) -> bytes:
        self._connect = mqtt.read_connect(packet)
        if self._connect.verdict != mqtt.ACCEPTED:
            log.warning("bus_connection_refused", code=self._connect.verdict, needs="MQTT 3.1.1")
            self._items.append(Refusal(_CHANNEL, _TURNED_AWAY[self._connect.verdict], b""))
            self._finished = True
        return mqtt.connack(self._connect.verdict)

    async def _answer(self, packet: Packet) -> bytes:
        match packet.kind:
            case PacketKind.PUBLISH:
                return await self._receive(mqtt.read_publish(packet))
            case PacketKind.PUBREL:
                self._unreleased.discard(mqtt.packet_id(packet))
                return mqtt.encode(PacketKind.PUBCOMP, mqtt.packet_id(packet))
            case PacketKind.SUBSCRIBE:
                return mqtt.refuse_subscription(packet)
            case PacketKind.UNSUBSCRIBE:
                return mqtt.encode(PacketKind.UNSUBACK, mqtt.packet_id(packet))
            case PacketKind.PINGREQ:
                return mqtt.encode(PacketKind.PINGRESP)
            case PacketKind.DISCONNECT:
                self._finished = True
                return b""
        raise ProtocolError(f"A publisher has no use for a packet of type {packet.kind}.")

    async def _receive(self, publish: mqtt.Publish) -> bytes:
        if publish.qos != 2 or publish.packet_id not in self._unreleased:
            self._items.append(await received(_CHANNEL, publish.topic, publish.payload))
        if publish.qos == 2:
            self._unreleased.add(publish.packet_id)
            return mqtt.encode(PacketKind.PUBREC, publish.packet_id)
        return mqtt.encode(PacketKind.PUBACK, publish.packet_id) if publish.qos else b""
