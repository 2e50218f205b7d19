import json
from dataclasses import replace

import numpy as np
import pytest

from systolith.network import load_network, save_network
from systolith.sim.network.model import run_layer, run_tensors
from systolith.sim.network.saved import network_bytes
from tests.network.helpers import infer, kinds, refusal
from tests.network.tflite_models import SAME, SHAPE, Model, conv, dense, pool, residual, softmax


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    m = Model(SHAPE)
    x = conv(m, residual(m, m.input), SHAPE, (3, 3), depthwise=True)
    for operator in ("MAX_POOL_2D", "AVERAGE_POOL_2D"):
        x = pool(m, operator, x, SHAPE, (2, 2), 1, SAME)
    softmax(m, dense(m, x, 5))
    return load_network(m.write(tmp_path_factory.mktemp("model") / "m.tflite"))


@pytest.fixture
def saved(network, tmp_path):
    save_network(network, tmp_path / "network")
    return tmp_path / "network"


def test_every_kind_of_layer_comes_back(network, saved):
    again, x = load_network(saved), Model(SHAPE).samples()
    assert kinds(again) == ["Conv", "Add", "Depthwise", "MaxPool", "AveragePool", "Conv"]
    assert np.array_equal(infer(again, x), infer(network, x))
    assert network_bytes(again) == saved.read_bytes()


def test_every_tensor_of_a_batch_that_spans_chunks(network):
    tensors = run_tensors(network, Model(SHAPE).samples(1000))
    assert list(tensors) == list(network.tensors)
    for layer in network.layers:
        assert np.array_equal(tensors[layer.name], run_layer(network, layer, *(tensors[x] for x in layer.inputs)))
    assert "give a batch of int8 (7, 6, 4)" in refusal(run_tensors, network, np.zeros((1, 7, 6, 4)))


def test_truncated_and_foreign_files(saved):
    whole = saved.read_bytes()
    for damaged in (whole[:4], whole[:-30], whole[:200] + bytes(9) + whole[209:]):
        saved.write_bytes(damaged)
        assert "damaged" in refusal(load_network, saved)
    with saved.open("wb") as file:
        np.savez(file, weights=np.ones(3))
    assert "an archive of something else" in refusal(load_network, saved)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda d, _: d.update(version=2), "version 2 of the format, not 1"),
        (lambda d, _: d["network"].pop("layers"), "incomplete"),
        (lambda d, _: d["network"]["layers"][0].update(kind="Popen"), "incomplete"),
        (lambda d, _: d["network"]["layers"][0]["window"].update(stride=[1.5, 1]), "incomplete"),
        (lambda d, _: d["network"]["layers"][0]["window"].update(stride=[2, 1]), "its output is misshapen"),
        (lambda d, _: d["network"]["layers"].reverse(), "nothing has written"),
        (lambda d, _: d["network"]["tensors"]["input"].update(scale=0), "impossible"),
        (lambda _, arrays: arrays.update(array0=arrays["array0"][1:]), "its weights do not fit"),
        (lambda _, arrays: arrays.update(array0=np.array([print], object)), "damaged"),
    ],
)
def test_inconsistent_files(edit, words, saved):
    arrays = dict(np.load(saved))
    document = json.loads(arrays["network.json"].tobytes())
    edit(document, arrays)
    with saved.open("wb") as file:
        np.savez(file, **arrays | {"network.json": np.frombuffer(json.dumps(document).encode(), np.uint8)})
    assert words in refusal(load_network, saved)


def test_a_saved_network_cannot_overflow(network, saved):
    first = replace(network.layers[0], bias=np.full(4, 2**31 - 9, np.int32))
    save_network(replace(network, layers=(first, *network.layers[1:])), saved)
    assert "could overflow" in refusal(load_network, saved)
