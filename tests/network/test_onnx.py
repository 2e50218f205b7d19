import sys

import numpy as np
import onnx
import pytest
from onnxruntime.quantization import QuantFormat, QuantType

from systolith.network import load_network
from tests.network.helpers import infer, kinds, refusal
from tests.network.onnx_models import Graph, quantised, runtime


def assert_near(network, path, x, share=0.03):
    got, expected = infer(network, x), runtime(path, x)
    assert got.shape == expected.shape
    assert abs(got - expected.astype(float)).max() <= share * np.ptp(expected.astype(float))


def conv(g, x="x", outputs=4, kernel=(3, 3), depth=4, **attributes):
    return g.Conv(x, g.random(outputs, depth, *kernel), g.random(outputs) / 4, **attributes)


def pre_activation(g):
    x = conv(g)
    return g.Sub(conv(g, g.Relu(g.batch_norm(x, 4)), pads=[1] * 4), x)


def pool(g, operator, x="x", **attributes):
    return getattr(g, operator)(x, kernel_shape=[3, 2], strides=[2, 2], **attributes)


BORDER = [0, 0, 1, 0, 0, 0, 2, 1]
SHAPE = (4, 8, 7)

FLOAT_CASES = {
    "uneven padding": ("C", lambda g: conv(g, kernel=(2, 3), pads=[0, 2, 1, 0], strides=[2, 1], dilations=[3, 1])),
    "same upper": ("C", lambda g: conv(g, kernel=(4, 2), auto_pad="SAME_UPPER")),
    "same lower": ("C", lambda g: conv(g, auto_pad="SAME_LOWER", strides=[2, 3])),
    "depthwise": ("D", lambda g: g.Clip(conv(g, outputs=12, depth=1, group=4), 0.0, 3.0)),
    "grouped": ("C", lambda g: conv(g, outputs=6, depth=2, group=2)),
    "one dimension": ("CM", lambda g: g.MaxPool(conv(g, g.Reshape("x", [0, 4, -1]), kernel=[5]), kernel_shape=[3])),
    "pad": ("C", lambda g: conv(g, g.Pad("x", BORDER))),
    "zeros win a maximum": ("DM", lambda g: pool(g, "MaxPool", g.Pad("x", BORDER))),
    "padding does not": ("M", lambda g: pool(g, "MaxPool", pads=[1, 1, 1, 0], ceil_mode=1)),
    "average without padding": ("A", lambda g: pool(g, "AveragePool", pads=[1, 1, 1, 0])),
    "average with padding": ("D", lambda g: pool(g, "AveragePool", pads=[1, 1, 1, 0], count_include_pad=1)),
    "average that overhangs": (
        "A",
        lambda g: pool(g, "AveragePool", pads=[1, 0, 1, 0], count_include_pad=1, ceil_mode=1),
    ),
    "means": ("CDD", lambda g: g.ReduceMean(g.ReduceMean(conv(g), [-1], keepdims=0), [2])),
    "mean of channels": ("CD", lambda g: g.ReduceMean(conv(g), [1])),
    "global maximum": ("CM", lambda g: g.GlobalMaxPool(conv(g))),
    "relu after pool": ("CM", lambda g: g.Relu(pool(g, "MaxPool", conv(g)))),
    "batch norm": ("C", lambda g: g.Max(g.batch_norm(conv(g), 4), 0.0)),
    "batch norm after relu": ("CC", lambda g: conv(g, g.batch_norm(g.Relu(conv(g)), 4))),
    "batch norm before padding": ("CDC", lambda g: conv(g, g.batch_norm(g.Relu(conv(g)), 4), pads=[1] * 4)),
    "pre-activation": ("CDCA", pre_activation),
    "normalised input": ("C", lambda g: conv(g, g.Div(g.Sub("x", g.random(4, 1, 1)), 2.0), pads=[1] * 4)),
    "scaled gemm": (
        "C",
        lambda g: g.Gemm(g.Flatten("x"), g.random(5, 224), g.random(5), transB=1, alpha=-2.0, beta=3.0),
    ),
    "weights first": ("C", lambda g: g.MatMul(g.random(5, 224), g.Reshape("x", [-1, 224, 1]))),
    "dense on each pixel": ("CC", lambda g: g.MatMul(g.Transpose(conv(g), perm=[0, 2, 3, 1]), g.random(4, 3))),
    "dense into a map": (
        "CC",
        lambda g: conv(g, g.Reshape(g.MatMul(g.Flatten("x"), g.random(224, 80)), [-1, 4, 5, 4])),
    ),
    "softmax over channels": ("C", lambda g: g.Softmax(conv(g), axis=1)),
    "log softmax": ("C", lambda g: g.Log(g.Softmax(g.Flatten(conv(g))))),
}


@pytest.mark.parametrize("name", FLOAT_CASES)
def test_calibrated_models_follow_onnx_runtime(name, tmp_path):
    g, (layers, build) = Graph(SHAPE), FLOAT_CASES[name]
    build(g)
    network = load_network(path := g.write(tmp_path / "m.onnx"), x := g.samples())
    assert "".join(kind[0] for kind in kinds(network)) == layers
    assert_near(network, path, x)


def residual_classifier(g):
    x = g.Relu(conv(g, pads=[1] * 4))
    x = g.Clip(g.Add(x, conv(g, x, depth=1, group=4, pads=[1] * 4)), 0.0, 6.0)
    x = pool(g, "AveragePool", pool(g, "MaxPool", g.batch_norm(x, 4)), pads=[1, 0, 0, 1])
    x = g.Relu(g.Gemm(g.Flatten(g.GlobalAveragePool(conv(g, x, 16, (1, 1)))), g.random(9, 16), g.random(9), transB=1))
    return g.Softmax(g.Add(g.MatMul(x, g.random(5, 9).T), g.random(5)))


UNSIGNED = {"activation_type": QuantType.QUInt8}
QUANTISERS = {
    "QDQ": {},
    "QDQ by channel": {"per_channel": True, **UNSIGNED},
    "QDQ, symmetric": {
        "extra_options": {"ActivationSymmetric": True, "AddQDQPairToWeight": True, "DedicatedQDQPair": True}
    },
    "QLinear": {"quant_format": QuantFormat.QOperator, "per_channel": True, **UNSIGNED},
    "QLinear, weights with zero points": {
        "quant_format": QuantFormat.QOperator,
        "weight_type": QuantType.QUInt8,
        **UNSIGNED,
    },
}


@pytest.mark.parametrize("name", QUANTISERS)
def test_quantised_models_follow_onnx_runtime(name, tmp_path):
    residual_classifier(g := Graph(SHAPE))
    path = quantised(g.write(tmp_path / "m.onnx"), x := g.samples(), **QUANTISERS[name])
    assert_near(load_network(path), path, x)


@pytest.mark.parametrize("group", [1, 4])
@pytest.mark.parametrize("zero_points", [[0, 255, 100, 128], [90] * 4])
def test_weights_with_zero_points_are_exact(zero_points, group, tmp_path):
    g = Graph(SHAPE, dtype="uint8")
    weights = g.rng.integers(0, 256, (4, 4 // group, 3, 3), np.uint8)
    weights[:, 0, 0, :2] = 0, 255
    x = g.rng.integers(0, 3, (9, *SHAPE), np.uint8)
    g.QLinearConv("x", 1.0, np.uint8(1), weights, [1.0] * 4, np.uint8(zero_points), 7.0, np.uint8(128), group=group)
    path = g.write(tmp_path / "m.onnx", output_type="uint8")
    assert_near(load_network(path), path, x, share=1 / 200)


def exported(*, channels_last=False, batch="N", gemm=True, opset=19):
    """One network, in the ways that PyTorch and tf2onnx write it."""
    g = Graph((8, 7, 4) if channels_last else SHAPE, batch, opset=opset)
    kernels, bias, matrix, offset = g.random(3, 4, 3, 3), g.random(3), g.random(5, 3, 6, 5), g.random(5)
    if channels_last:
        x = g.Transpose(g.Conv(g.Transpose("x", perm=[0, 3, 1, 2]), kernels), perm=[0, 2, 3, 1])
        x, matrix = g.Relu(g.Add(x, bias)), matrix.transpose(0, 2, 3, 1)
    else:
        x = g.Dropout(g.Relu(g.Conv("x", kernels, bias)))
    shape = g.Concat(g.Gather(g.Shape(x), [0]), [-1], axis=0) if batch == "N" else [batch, 90]
    x, matrix = g.Reshape(x, shape), matrix.reshape(5, 90)
    g.Softmax(g.Gemm(x, matrix, offset, transB=1) if gemm else g.Add(offset, g.MatMul(x, g.Transpose(matrix))))
    return g


@pytest.mark.parametrize(
    "how", [{"channels_last": True}, {"batch": 10}, {"gemm": False, "opset": 9}, {"channels_last": True, "batch": 1}]
)
def test_the_same_bytes_however_it_was_exported(how, tmp_path):
    x = Graph(SHAPE).samples()
    turned = np.moveaxis(x, 1, 3) if how.get("channels_last") else x
    plain = load_network(exported().write(tmp_path / "plain.onnx"), x)
    other = load_network(exported(**how).write(tmp_path / "other.onnx"), turned)
    assert kinds(other) == ["Conv", "Conv"] and other.layers[1].fully_connected
    assert np.array_equal(infer(plain, x), infer(other, turned))


@pytest.mark.parametrize(("scale", "zero_point", "layers"), [(0.07, 3, 1), (0.03, -128, 2), (2 / 255, 0, 2)])
def test_a_batch_norm_never_folds_across_a_range_that_stands_for_a_clamp(scale, zero_point, layers, tmp_path):
    g = Graph(SHAPE)
    x = g.rounded(g.Conv(g.rounded("x", 0.04, 0), g.quantised_weights(4, 4, 2, 2)), scale, zero_point)
    g.rounded(g.batch_norm(x, 4), 0.05, 0)
    network = load_network(path := g.write(tmp_path / "m.onnx"))
    assert len(network.layers) == layers
    assert_near(network, path, g.samples())


def test_a_dead_channel_keeps_its_bias(tmp_path):
    g = Graph(SHAPE)
    x = g.Conv(g.rounded("x", 0.04, 0), g.quantised_weights(2, 4, 2, 2))
    g.rounded(g.BatchNormalization(x, [1e-12, 0.0], [1.5, -2.0], [0.0, 0.0], [1.0, 1.0]), 0.05, 0)
    path = g.write(tmp_path / "m.onnx")
    assert_near(load_network(path), path, g.samples(), share=1e-6)


def test_what_is_left_in_floats_needs_calibration(tmp_path):
    g = Graph(SHAPE)
    x = g.rounded(g.Conv(g.rounded("x", 0.03, 0), g.quantised_weights(4, 4, 2, 2)), 0.02, -128)
    g.Conv(x, g.quantised_weights(4, 4, 2, 2), name="head")
    path = g.write(tmp_path / "m.onnx")
    assert "leaves 'head' in floating point" in refusal(load_network, path)
    assert_near(load_network(path, g.samples()), path, g.samples())
    assert "is a float model: give some typical inputs with --calibrate" in refusal(
        load_network, exported().write(path)
    )


def test_pixels_cast_inside_the_model(tmp_path):
    g = Graph(SHAPE, dtype="uint8")
    conv(g, g.Div(g.Cast("x", to=onnx.TensorProto.FLOAT), 255.0))
    path, x = g.write(tmp_path / "m.onnx"), g.rng.integers(0, 256, (9, *SHAPE), np.uint8)
    assert_near(load_network(path, x), path, x)


def test_every_unsupported_node_is_named_before_any_calibration(tmp_path):
    g = Graph(SHAPE)
    x = g.Pad(g.Sigmoid(conv(g, name="fine"), name="gate\n\x1b[2J"), BORDER, mode="reflect", name="mirror")
    x = g.Mul(x, g.Sigmoid(x, name="second"), name="swish")
    x = conv(g, g.Transpose(conv(g, x), perm=[0, 2, 1, 3]), depth=7, name="sideways")
    g.Relu(g.Softmax(x), name="late")
    line = refusal(load_network, g.write(tmp_path / "m.onnx"), "no such file")
    assert r"Sigmoid 'gate\n\x1b[2J', 'second'; Pad 'mirror' (it pads with" in line and "fine" not in line
    assert "'swish' (it multiplies" in line and "'sideways' (a reshape" in line and "'late' (it follows" in line


def test_layer_names_are_printable_and_distinct(tmp_path):
    g = Graph(SHAPE)
    conv(g, conv(g, name="a\x1bb"), name="a\nb")
    first, second = (layer.name for layer in load_network(g.write(tmp_path / "m"), g.samples()).layers)
    assert first == "a?b" and second.removeprefix("a?b_").isdecimal()


@pytest.mark.parametrize(
    ("graph", "build", "words"),
    [
        ({"shape": (4, "H", "W")}, conv, "leaves its input's size open"),
        ({"shape": (4, 9000, 9000)}, conv, "324,000,000 bytes"),
        ({"shape": SHAPE, "batch": 2}, lambda g: g.Reshape("x", [1, -1]), "mixes the samples"),
        ({"shape": SHAPE}, lambda g: g.Flatten("x"), "has no layer"),
        ({"shape": SHAPE}, lambda g: conv(g, kernel=(9, 9)), "larger than its input"),
        ({"shape": SHAPE}, lambda g: g.Add("x", g.GlobalMaxPool("x")), "broadcasts"),
        ({"shape": SHAPE}, lambda g: g.Conv("x", g.random(1, 4, 1, 1) * np.nan), "not finite"),
        ({"shape": SHAPE}, lambda g: g.Relu("missing"), "damaged"),
    ],
)
def test_refusals(graph, build, words, tmp_path):
    build(g := Graph(**graph))
    assert words in refusal(load_network, g.write(tmp_path / "m.onnx"))


@pytest.mark.parametrize("content", [b"", b"hello, world", b"\x89PNG\r\n\x1a\n" + bytes(40), 300, -20])
def test_foreign_and_truncated_files(content, tmp_path):
    path = exported().write(tmp_path / "m.onnx")
    path.write_bytes(content if isinstance(content, bytes) else path.read_bytes()[:content])
    assert "give a whole .tflite or .onnx file" in refusal(load_network, path)


def test_weights_in_a_second_file(tmp_path):
    g, path = exported(), tmp_path / "m.onnx"
    onnx.save(g.model(), path, save_as_external_data=True, location="m.data")
    assert_near(load_network(path, g.samples()), path, g.samples(), share=0.05)
    (tmp_path / "m.data").unlink()
    assert "put that file beside it" in refusal(load_network, path)


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    path = exported().write(tmp_path / "m.onnx")
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, "systolith.network.from_onnx", raising=False)
    assert "needs onnx: run pip install 'systolith[models]'" in refusal(load_network, path)
