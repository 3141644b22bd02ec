import contextlib
import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recalld.capture import mqtt
from recalld.capture.events import Event, published
from recalld.capture.refusals import Refusal
from tests.support import mqtt as by_hand

bodies = st.binary(max_size=40) | st.sampled_from([127, 128, 16383, 16384]).map(bytes)


@given(st.lists(st.tuples(st.integers(0, 255), bodies), max_size=6), st.lists(st.integers(0, 400)))
def test_packets_come_out_whole_wherever_the_stream_is_cut(packets, cuts):
    stream, framer = b"".join(by_hand.packet(*packet) for packet in packets), mqtt.Framer(20_000)
    chunks = [stream[start:end] for start, end in itertools.pairwise([0, *sorted(cuts), None])]
    found = [(packet.kind << 4 | packet.flags, packet.body) for chunk in chunks for packet in framer.feed(chunk)]
    assert (found, framer.buffered) == (packets, 0)


@given(st.text(max_size=30), st.binary(), st.integers(0, 2), st.integers(1, 65535))
def test_a_publish_is_read_as_it_was_written(topic, payload, qos, number):
    (packet,) = mqtt.Framer(10**6).feed(by_hand.publish(payload, number, qos, topic))
    assert mqtt.read_publish(packet) == mqtt.Publish(topic, payload, qos, number.to_bytes(2) if qos else b"")


@given(bodies)
def test_answers_are_framed_as_the_standard_says(body):
    assert mqtt.encode(mqtt.PacketKind.SUBACK, body) == by_hand.packet(0x90, body)


@settings(max_examples=300)
@given(st.sampled_from([by_hand.connect(), by_hand.connect(flags=6), by_hand.publish(b"{}")]), st.data())
def test_a_mangled_stream_raises_only_protocol_errors_and_holds_little(seed, data):
    stream, framer = bytearray(seed), mqtt.Framer(100)
    for place, byte in data.draw(st.dictionaries(st.integers(0, len(seed) - 1), st.integers(0, 255))).items():
        stream[place] = byte
    with contextlib.suppress(mqtt.ProtocolError):
        for packet in framer.feed(bytes(stream) + data.draw(st.binary(max_size=300))):
            for read in (mqtt.read_connect, mqtt.read_publish, mqtt.packet_id, mqtt.refuse_subscription):
                with contextlib.suppress(mqtt.ProtocolError):
                    read(packet)
        assert framer.buffered < 105


@pytest.mark.parametrize(("header", "cause"), [(b"\x30\x65", "past the limit"), (b"\x30\xff\xff\xff\xff", "malformed")])
def test_a_bad_length_is_refused_from_the_header_alone(header, cause):
    with pytest.raises(mqtt.ProtocolError, match=cause):
        list(mqtt.Framer(100).feed(header))


values = st.recursive(st.none() | st.booleans() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=3)


@settings(max_examples=300)
@given(st.dictionaries(st.sampled_from(list(Event.model_fields)), values, max_size=2))
def test_any_value_in_any_field_gives_an_event_or_a_refusal(fields):
    (packet,) = mqtt.Framer(10**6).feed(by_hand.publish({"type": "turn/end", "session": "s"} | fields))
    assert isinstance(published("bus", by_hand.TOPIC, mqtt.read_publish(packet).payload), Event | Refusal)
