"""Subscribe to a broker that the user runs, and acknowledge each message only after its commit."""

import asyncio
import contextlib
import ssl
from urllib.parse import unquote, urlsplit

import aiomqtt
import structlog

from recalld.capture.events import TOPIC_ROOT, Event, received
from recalld.capture.journal import GROUP_EVENTS, Journal
from recalld.capture.refusals import Refusal
from recalld.config.settings import BrokerSettings
from recalld.errors import SetupError
from recalld.health import Finding
from recalld.store.database import persistently

log = structlog.get_logger()

_LONGEST_PAUSE_SECONDS = 15


class Subscriber:
    """A subscription to the user's MQTT broker."""

    def __init__(self, broker: BrokerSettings, journal: Journal) -> None:
        self._broker = broker
        self._journal = journal
        self._url = urlsplit(broker.url or "")
        self._tls = _tls_context(broker) if self._url.scheme == "mqtts" else None
        self._trouble: str | None = "no answer yet"
        self._pause = 0.0

    async def run(self) -> None:
        while True:
            try:
                await self._listen()
            except (aiomqtt.MqttError, UnicodeError) as error:  # The second is a malformed host name.
                if self._trouble != str(error):
                    log.warning("broker_unavailable", cause=str(error))
                self._trouble = str(error)
            self._pause = min(self._pause * 2 or 0.25, _LONGEST_PAUSE_SECONDS)
            await asyncio.sleep(self._pause)

    async def findings(self) -> list[Finding]:
        if self._trouble is None:
            return []
        message = f"Not subscribed to the broker at {self._broker.url}: {self._trouble}"
        remedy = "Start the broker, or check the `broker` settings. recalld keeps trying."
        return [Finding("broker_unavailable", message, remedy)]

    async def _listen(self) -> None:
        # A new client each time: an old one still holds messages whose packet ids died with its connection.
        client = self._new_client()
        paho = client._client  # aiomqtt 2 has no public way to acknowledge by hand.
        paho.manual_ack_set(True)
        async with contextlib.AsyncExitStack() as leaving:
            leaving.callback(paho.disconnect)  # aiomqtt leaves the socket open if no CONNACK comes.
            await leaving.enter_async_context(client)
            (granted,) = await client.subscribe(f"{TOPIC_ROOT}/#", qos=1)
            if granted != 1:
                raise aiomqtt.MqttError(f"it did not grant {TOPIC_ROOT}/# at QoS 1")
            self._trouble, self._pause = None, 0
            log.info("broker_subscribed")
            async for first in client.messages:
                group = [first]
                while len(client.messages) and len(group) < GROUP_EVENTS:
                    group.append(await anext(client.messages))
                await self._commit(group)
                for message in group:
                    paho.ack(message.mid, message.qos)

    async def _commit(self, group: list[aiomqtt.Message]) -> None:
        items: list[Event | Refusal] = []
        for message in group:
            item = await received("broker", message.topic.value, message.payload)
            # A retained message is replayed at each subscription, and only an id keeps it from counting again.
            if not message.retain or (isinstance(item, Event) and item.id):
                items.append(item)
        await persistently(lambda: self._journal.append(items))

    def _new_client(self) -> aiomqtt.Client:
        on_socket = self._url.scheme == "unix"
        return aiomqtt.Client(
            unquote(self._url.path) if on_socket else self._url.hostname or "",
            self._url.port or (8883 if self._tls else 1883),
            transport="unix" if on_socket else "tcp",
            identifier=self._broker.client_id,
            clean_session=False,
            username=self._broker.username,
            password=self._broker.password.get_secret_value() if self._broker.password else None,
            tls_context=self._tls,
        )


def _tls_context(broker: BrokerSettings) -> ssl.SSLContext:
    setting = f"broker.ca_file ({broker.ca_file})"
    try:
        context = ssl.create_default_context(cafile=broker.ca_file)
        if broker.cert_file:
            setting = f"broker.cert_file ({broker.cert_file}) or broker.key_file"
            context.load_cert_chain(broker.cert_file, broker.key_file, password="")
    except OSError as error:
        raise SetupError(f"{setting} cannot be used: {error.strerror}") from None
    return context
