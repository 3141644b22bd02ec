"""MQTT by hand and through paho. The packets are built here, so that the daemon's code does not check itself."""

import json
from contextlib import contextmanager

import paho.mqtt.client as paho

TOPIC = "recalld/events/test"
ACCEPTED = b"\x20\x02\x00\x00"


def packet(first, body=b""):
    length, size = bytearray(), len(body)
    while True:
        length.append(size % 128 | (128 if size >= 128 else 0))
        if not (size := size // 128):
            return bytes([first, *length]) + body


def sized(data):
    return len(data).to_bytes(2) + data


def connect(keepalive=60, flags=0x02, client=b"test", rest=b""):
    return packet(0x10, sized(b"MQTT") + bytes([4, flags]) + keepalive.to_bytes(2) + sized(client) + rest)


def publish(payload, number=1, qos=1, topic=TOPIC):
    payload = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    return packet(0x30 | qos << 1, sized(topic.encode()) + (number.to_bytes(2) if qos else b"") + payload)


def puback(number):
    return b"\x40\x02" + number.to_bytes(2)


def receive(connection, size=2**30):
    """That many bytes, or all that come before the connection closes."""
    data = b""
    try:
        while len(data) < size and (chunk := connection.recv(min(size - len(data), 65536))):
            data += chunk
    except ConnectionResetError:
        pass
    return data


def greeted(daemon, **fields):
    connection = daemon.connect("bus.sock")
    connection.sendall(connect(**fields))
    assert receive(connection, 4) == ACCEPTED
    return connection


@contextmanager
def publisher(socket_path, credentials=None):
    client = paho.Client(paho.CallbackAPIVersion.VERSION2, transport="unix")
    if credentials:
        client.username_pw_set(*credentials)
    client.max_inflight_messages_set(100)
    client.connect(str(socket_path))
    client.loop_start()
    try:
        yield client
    finally:
        client.disconnect()
        client.loop_stop()


def send(socket_path, events, qos=1, credentials=None, **options):
    """Publish with paho, and wait for every acknowledgement."""
    with publisher(socket_path, credentials) as client:
        for sent in [client.publish(TOPIC, json.dumps(event), qos, **options) for event in events]:
            sent.wait_for_publish(60)
            assert sent.is_published()
