"""Seeded fuzzing of Systolith's own formats. Whatever comes in is used soundly, or refused in one line."""

import contextlib
import io
import json
import zipfile
from functools import reduce
from operator import getitem

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from systolith import EngineParams, MeshParams, SystolithError
from systolith.host.frames import END, Frame, Parser, encode
from systolith.host.identity import read_identity, shell_for
from systolith.host.streams import Collector
from systolith.sim.beats import record_bytes
from systolith.sim.network import saved
from systolith.sim.network.program import compile_network
from systolith.sim.network.saved import network_bytes, network_from_bytes
from tests.network.helpers import infer, refusal
from tests.network.test_saved import network  # noqa: F401  (a network with every kind of layer)

EDGES = [0, 1, -1, 2, 3, 127, 128, -129, 255, 2**15, 2**24, 2**31, -(2**31), 2**63, 10**400]
values = st.sampled_from([*EDGES, 0.5, 1e-320, 1e-45, 1e39, 1e308, float("nan"), None, True, "", "array0", [], {}])


def paths(node, path=()):
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield (*path, key)
        yield from paths(node[key], (*path, key))


def edit(document, data):
    *parents, key = data.draw(st.sampled_from(list(paths(document))))
    reduce(getitem, parents, document)[key] = data.draw(values)


@contextlib.contextmanager
def may_refuse():
    try:
        yield
    except SystolithError as error:
        assert len(str(error).splitlines()) == 1


def opened(network):  # noqa: F811
    arrays = dict(np.load(io.BytesIO(network_bytes(network))))
    return json.loads(arrays.pop("network.json").tobytes()), arrays


def archive(document, arrays):
    content = io.BytesIO()
    np.savez(content, **arrays, **{"network.json": np.frombuffer(json.dumps(document).encode(), np.uint8)})
    return content.getvalue()


def use(content):
    with may_refuse():
        loaded = network_from_bytes(content, "file")
        outputs = infer(loaded, np.linspace(-1, 1, loaded.input.places.size).reshape(1, *loaded.input.shape))
        assert outputs.shape == (1, *loaded.output.shape) and np.isfinite(outputs).all()
        compile_network(loaded, EngineParams(networks=True))


@pytest.mark.filterwarnings("error")
@settings(max_examples=200)
@given(st.data())
def test_a_network_with_any_value_in_any_field(network, data):  # noqa: F811
    document, arrays = opened(network)
    edit(document, data)
    use(archive(document, arrays))


@pytest.mark.filterwarnings("error")
@given(st.data())
def test_a_network_with_a_damaged_array(network, data):  # noqa: F811
    document, arrays = opened(network)
    name = data.draw(st.sampled_from(sorted(arrays)))
    array, edge = arrays[name], np.array(data.draw(st.sampled_from(EDGES[:-1])))
    filled, spotted = np.full(array.shape, edge).astype(array.dtype), array.copy()
    spotted.flat[0] = filled.flat[0]
    retyped = (array.astype(kind) for kind in (">i4", "i1", "u1", "f8", "c8", "U3"))
    arrays[name] = data.draw(st.sampled_from([filled, spotted, array.ravel(), array[None], array[:0], edge, *retyped]))
    use(archive(document, arrays))


@given(st.data())
def test_a_network_with_damaged_bytes_is_itself_or_is_refused(network, data):  # noqa: F811
    whole = network_bytes(network)
    at = data.draw(st.integers(0, len(whole) - 1) | st.integers(len(whole) - 400, len(whole) - 1))
    damaged = whole[:at] + data.draw(st.binary(max_size=3)) + whole[at + data.draw(st.integers(0, 3)) :]
    with may_refuse():
        assert network_bytes(network_from_bytes(damaged, "file")) == whole


@pytest.mark.filterwarnings("ignore")
@given(st.integers(0, 127), st.sampled_from([b"(", b"'", b"9" * 12, b"\\", b"\0", b"{", b"-"]))
def test_a_network_with_a_damaged_array_header(network, at, text):  # noqa: F811
    content = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(network_bytes(network))) as old, zipfile.ZipFile(content, "w") as new:
        for name in old.namelist():
            member = old.read(name)
            new.writestr(name, member[:at] + text + member[at + len(text) :] if name == "array0.npy" else member)
    use(content.getvalue())


def test_a_small_file_cannot_ask_for_much_memory(network, monkeypatch):  # noqa: F811
    document, arrays = opened(network)
    window, far = document["network"]["layers"][0]["window"], 10**6
    window.update(dilation=[far, far], padding=[far] * 4)
    assert "limit" in refusal(network_from_bytes, archive(document, arrays), "file")
    monkeypatch.setattr(saved, "MAX_UNPACKED_BYTES", 1000)
    assert "limit" in refusal(network_from_bytes, network_bytes(network), "file")


@given(st.binary(max_size=300) | st.lists(st.sampled_from(b"\x7d\x7e\x5d\x5e\0")).map(bytes), st.integers(1, 9))
def test_the_link_parses_any_bytes_alike_in_any_pieces(noise, size):
    data, parser = noise + END + encode(16, 5, noise), Parser()
    frames = [frame for at in range(0, len(data), size) for frame in parser.feed(data[at : at + size])]
    assert frames == Parser().feed(data) and frames[-1] == Frame(16, 5, noise)


@given(st.lists(st.tuples(st.integers(0, 200), st.integers(0, 60))))
def test_lost_repeated_and_reordered_frames_give_a_prefix_of_the_stream(pieces):
    port, stream = MeshParams(cols=1).port("c"), bytes(range(256))
    collector = Collector(16, port, len(stream) // record_bytes(port))
    for start, length in pieces:
        collector.hear(Frame(16, start, stream[start : start + length]))
    whole = Collector(16, port, 0)
    whole.hear(Frame(16, 0, stream[: collector.progress]))
    assert collector.beats().difference(whole.beats()) is None


@pytest.fixture(scope="module")
def identity():
    return shell_for(MeshParams(rows=1, cols=1), 50_000_000, board="ulx3s-85f", baud=1_000_000).identity


@settings(max_examples=200)
@given(st.data())
def test_a_board_that_says_anything_of_itself(identity, data):
    fields = json.loads(identity)
    edit(fields, data)
    with may_refuse():
        told = read_identity(json.dumps(fields).encode(), "port")
        assert told.params.facts() and told.buffer_bytes > 0 and 0 < told.clock_hz / told.baud < 2**32
