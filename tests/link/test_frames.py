import zlib

from hypothesis import given
from hypothesis import strategies as st

from systolith.host.frames import END, Frame, Parser, encode

awkward = st.lists(st.sampled_from([0x7E, 0x7D, 0x5E, 0x5D, 0x0A, 0]) | st.integers(0, 255), max_size=40).map(bytes)
frames = st.builds(Frame, st.integers(0, 255), st.integers(0, 65535), awkward)


def wire(frame):
    return encode(frame.address, frame.position, frame.payload)


def test_the_bytes_of_a_frame():
    crc = zlib.crc32(b"\x10\x34\x12\x7e\x7d").to_bytes(4, "little")
    assert encode(16, 0x11234, b"\x7e\x7d") == b"\x10\x34\x12\x7d\x5e\x7d\x5d" + crc + b"\x7e"


@given(st.lists(frames), st.integers(1, 50))
def test_frames_survive_being_read_in_pieces(sent, size):
    data, parser = b"".join(map(wire, sent)), Parser()
    assert [frame for at in range(0, len(data), size) for frame in parser.feed(data[at : at + size])] == sent


@given(awkward, frames)
def test_noise_gives_no_frame_and_spoils_none_after_a_flag(noise, frame):
    assert [got for got in Parser().feed(noise + END + wire(frame)) if got.intact] == [frame]


@given(frames, st.integers(0, 100), st.integers(0, 3), awkward)
def test_an_edited_frame_is_itself_or_is_refused(frame, at, cut, inserted):
    data = wire(frame)
    at %= len(data)
    assert {got for got in Parser().feed(data[:at] + inserted + data[at + cut :] + END) if got.intact} <= {frame}
