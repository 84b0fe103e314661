from contextlib import suppress
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kube_vitals.kube import protobuf
from kube_vitals.kube.codecs import DECODE_ERRORS, MetadataCodec, error_message
from kube_vitals.kube.errors import StreamError, TooLargeError
from kube_vitals.kube.framing import LengthFramer, LineFramer

ENCODINGS = {LineFramer: lambda frame: frame + b"\n", LengthFramer: lambda frame: len(frame).to_bytes(4) + frame}
frame_lists = st.lists(st.binary(min_size=1, max_size=40).filter(lambda frame: b"\n" not in frame), max_size=8)
framers = pytest.mark.parametrize("framer_type", ENCODINGS)


def fed(framer, stream, cuts):
    return [
        frame for start, end in pairwise([0, *sorted(cuts), len(stream)]) for frame in framer.feed(stream[start:end])
    ]


@framers
@given(frames=frame_lists, cuts=st.lists(st.integers(0, 350)))
def test_frames_survive_any_chunking(framer_type, frames, cuts):
    stream = b"".join(map(ENCODINGS[framer_type], frames))
    for chunking in ([], cuts, range(len(stream))):
        framer = framer_type()
        assert fed(framer, stream, chunking) == frames
        assert not framer.mid_frame


@framers
def test_a_stream_cut_at_any_byte_yields_only_whole_frames(framer_type):
    first, second = map(ENCODINGS[framer_type], (b"first", b"second"))
    for length in range(1, len(second)):
        framer = framer_type()
        assert (framer.feed(first + second[:length]), framer.mid_frame) == ([b"first"], True)


@framers
def test_the_limit_is_exact_and_a_longer_frame_is_refused_before_its_end(framer_type):
    assert framer_type(10).feed(ENCODINGS[framer_type](b"x" * 10)) == [b"x" * 10]
    with pytest.raises(TooLargeError):
        framer_type(10).feed(ENCODINGS[framer_type](b"x" * 1000)[:11])


@framers
@settings(max_examples=300)
@given(
    stream=st.binary(max_size=60) | st.lists(st.sampled_from(b"\0\0\0\1\2\nx")).map(bytes),
    cuts=st.lists(st.integers(0, 60)),
)
def test_noise_frames_alike_however_it_is_chunked(framer_type, stream, cuts):
    def outcome(chunking):
        try:
            return fed(framer_type(20), stream, chunking)
        except TooLargeError:
            return "refused"

    assert outcome(cuts) == outcome([])


def field(number, content):
    return bytes([number << 3 | 2, len(content)]) + content


METADATA = field(1, b"web") + field(3, b"shop") + field(6, b"7") + field(9, b"\x08\x05") + field(14, b"a/b")
EVENTS = {
    protobuf.CONTENT_TYPE: field(1, b"MODIFIED") + field(2, field(1, protobuf.MAGIC + field(2, field(1, METADATA)))),
    "application/json": b'{"type":"MODIFIED","object":{"metadata":{"name":"web","namespace":"shop",'
    b'"resourceVersion":"7","deletionTimestamp":"1970-01-01T00:00:05Z","finalizers":["a/b"]}}}',
}


@pytest.mark.parametrize("content_type", EVENTS)
def test_an_event_decodes(content_type):
    kind, version, key, item = MetadataCodec().stream(content_type)[1](EVENTS[content_type])
    assert (kind, version, key) == ("MODIFIED", "7", ("shop", "web"))
    assert (item.terminating.due, item.terminating.finalizers) == (5, ("a/b",))


@pytest.mark.parametrize("content_type", EVENTS)
@settings(max_examples=500)
@given(damage=st.lists(st.tuples(st.integers(0, 200), st.integers(0, 255)), min_size=1, max_size=4))
def test_a_damaged_event_raises_only_what_the_informer_expects(content_type, damage):
    frame = bytearray(EVENTS[content_type])
    for position, byte in damage:
        frame[position % len(frame)] = byte
    assert isinstance(error_message(bytes(frame)), str)
    with suppress(*DECODE_ERRORS, StreamError):
        _, _, (namespace, name), _ = MetadataCodec(locks=True).stream(content_type)[1](bytes(frame))
        assert len(namespace) + len(name) < len(frame)
