import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from systolith.hdl.integers import Int
from systolith.hdl.stream.port import Port, UserField
from systolith.sim.beats import Beats, from_words, to_words


def port_of(kind, lanes):
    return Port(name="x", direction="out", lanes=lanes, element=kind, meaning="", user=(UserField("tag", "", 9),))


def test_lane_zero_is_lowest_and_padded_with_its_sign():
    beats = Beats.of(np.array([[-2, 3]]), True, 300)
    assert to_words(port_of(Int(12), 2), beats) == [(0x0003_FFFE, 1, 300)]


def test_a_wrong_extension_shows():
    assert from_words(port_of(Int(12), 1), [(0x0FFE, 0, 0)]).data.tolist() == [[4094]]


@given(st.integers(1, 130), st.booleans(), st.data())
def test_beats_survive_the_wires(bits, signed, data):
    kind = Int(bits, signed)
    values = data.draw(st.lists(st.lists(st.integers(kind.low, kind.high), min_size=2, max_size=2), min_size=1))
    beats = Beats.packets(np.array(values, object), 257)
    back = from_words(port_of(kind, 2), to_words(port_of(kind, 2), beats))
    assert back.data.tolist() == values and back.difference(beats) is None


def test_each_kind_of_difference_is_named():
    good = Beats.packets(np.array([[1], [2]]))
    assert "beat 1 is [3]" in Beats.packets(np.array([[1], [3]])).difference(good)
    assert "last=0" in Beats.of(good.data, False).difference(good)
    assert "user=1" in Beats.packets(good.data, 1).difference(good)
    assert "1 beats came" in good[:1].difference(good)
