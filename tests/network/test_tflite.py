import numpy as np
import pytest

from systolith import SystolithError
from systolith.network import load_network
from tests.network.helpers import infer, kinds, refusal
from tests.network.tflite_models import CASES, SAME, SHAPE, Model, Tensor, case, conv, dense, integers, softmax


def slide(x, kernel, fields, shape):
    """Every window, (H, W, kh, kw, C), with NaN for padding."""
    stride = fields["StrideH"], fields["StrideW"]
    dilation = fields.get("DilationHFactor", 1), fields.get("DilationWFactor", 1)
    spare = [(shape[1 + a] - 1) * stride[a] + (kernel[a] - 1) * dilation[a] + 1 - x.shape[1 + a] for a in (0, 1)]
    before = np.maximum(spare, 0) // 2 * (fields["Padding"] == SAME)
    seen = np.full((len(x), *shape[1:3], *kernel, x.shape[3]), np.nan)
    for index in np.ndindex(*shape[1:3], *kernel):
        row, column = (index[a] * stride[a] + index[2 + a] * dilation[a] - before[a] for a in (0, 1))
        if 0 <= row < x.shape[1] and 0 <= column < x.shape[2]:
            seen[:, *index] = x[:, row, column]
    return seen


def in_floats(operator, x, more, fields, shape):
    match operator:
        case "CONV_2D":
            seen = np.nan_to_num(slide(x, more[0].shape[1:3], fields, shape))
            return np.einsum("nhwijc,oijc->nhwo", seen, more[0]) + more[1]
        case "DEPTHWISE_CONV_2D":
            seen = np.nan_to_num(slide(x, more[0].shape[1:3], fields, shape))
            return (seen.repeat(fields["DepthMultiplier"], -1) * more[0]).sum((3, 4)) + more[1]
        case "MAX_POOL_2D" | "AVERAGE_POOL_2D":
            seen = slide(x, (fields["FilterHeight"], fields["FilterWidth"]), fields, shape)
            return (np.nanmax if "MAX" in operator else np.nanmean)(seen, (3, 4))
        case "MEAN" | "REDUCE_MAX":
            return (np.mean if operator == "MEAN" else np.max)(x, tuple(more[0])).reshape(shape)
        case "FULLY_CONNECTED":
            return x.reshape(1, -1) @ more[0].T + more[1]
        case "ADD" | "SUB" | "MUL":
            return {"ADD": np.add, "SUB": np.subtract, "MUL": np.multiply}[operator](x, more[0])
        case "RELU" | "RELU6":
            return x.clip(0, 6 if operator == "RELU6" else None)
        case "SOFTMAX":
            return np.exp(fields["Beta"] * x) / np.exp(fields["Beta"] * x).sum(-1, keepdims=True)
        case "PAD":
            return np.pad(x, more[0])
        case "TRANSPOSE":
            return x.transpose(more[0])
        case "RESHAPE" | "QUANTIZE":
            return x.reshape(shape)
        case "SPACE_TO_BATCH_ND":
            padded = np.pad(x[0], [*more[1], (0, 0)])
            return np.stack([padded[row::2, column::2] for row, column in np.ndindex(2, 2)])
        case "BATCH_TO_SPACE_ND":
            woven = x.reshape(2, 2, *x.shape[1:]).transpose(2, 0, 3, 1, 4).reshape(1, 2 * x.shape[1], -1, x.shape[3])
            return woven[:, : shape[1], : shape[2]]


def reference(m, sample):
    """The model in floating point, rounded after each operator."""
    real = {m.input: m.input.real(sample[None])}
    for operator, inputs, output, _, fields in m.nodes:
        x, *more = (real[t] if t in real else np.array(t.data) if t.scale is None else t.real() for t in inputs)
        y = in_floats(operator, x, more, fields, output.shape)
        y = y.clip(0, 6) if fields.get("FusedActivationFunction") else y
        levels = np.clip(np.rint(y / output.scale) + output.zero_point, -128, 127)
        real[output] = output.real(levels)
    return levels[0]


@pytest.mark.parametrize("name", CASES)
def test_each_operator_is_within_its_rounding_of_real_arithmetic(name, tmp_path):
    m = case(name)
    x = m.samples(6)
    got, expected = infer(load_network(m.write(tmp_path / "m")), x), np.array([reference(m, sample) for sample in x])
    assert (got.dtype, got.shape) == (np.int8, expected.shape) and len(np.unique(got)) > 5
    assert abs(got - expected).max() <= (4 if "softmax" in name or name == "requantise" else 1)
    assert np.mean(got == expected) > 0.7


def test_a_padded_average_rounds_the_bytes_it_covers_away_from_zero(tmp_path):
    m = case("padded average")
    x, network = m.samples(), load_network(m.write(tmp_path / "m"))
    means = np.nanmean(slide(x, (3, 3), m.nodes[0][4], (1, 4, 3, 4)), (3, 4))
    assert kinds(network) == ["AveragePool"] and (means % 1 == 0.5).any()
    assert np.array_equal(infer(network, x), np.trunc(means + np.copysign(0.5, means)))


@pytest.mark.parametrize(
    ("name", "layers"),
    [("transpose, dense", "CC"), ("pad, conv", "C"), ("relu6", "C"), ("average", "D"), ("mean", "D"), ("softmax", "C")],
)
def test_what_folds_away(name, layers, tmp_path):
    assert "".join(kind[0] for kind in kinds(load_network(case(name).write(tmp_path / "m")))) == layers


def test_uint8_and_float_ends_give_the_int8_answer(tmp_path):
    def network(dtype, scale, zero_point):
        m = Model(SHAPE, scale, zero_point, dtype)
        x = m.input if dtype == "int8" else m.node("QUANTIZE", [m.input], SHAPE, 0.05, -7)
        y = softmax(m, dense(m, x, 5))
        if dtype != "int8":
            m.node("QUANTIZE" if dtype == "uint8" else "DEQUANTIZE", [y], y.shape, 1 / 256, 0, dtype)
        return load_network(m.write(tmp_path / dtype))

    x = Model(SHAPE).samples().astype(int)
    expected = infer(network("int8", 0.05, -7), x.astype(np.int8)).astype(int) + 128
    assert np.array_equal(infer(network("uint8", 0.05, 121), (x + 128).astype(np.uint8)), expected)
    assert np.array_equal(infer(network("float32", None, 0), (x + 7) * 0.05), expected / 256)


def test_a_shape_worked_out_at_run_time_and_a_fixed_batch(tmp_path):
    plain, m = Model(SHAPE), Model((3, *SHAPE[1:]))
    dense(plain, plain.input, 5)
    shape = m.node("SHAPE", [m.input], (4,), dtype="int32")
    ends = [integers([0]), integers([1]), integers([1])]
    batch = m.node("STRIDED_SLICE", [shape, *ends], (), dtype="int32", options="StridedSlice", ShrinkAxisMask=1)
    flat = m.node("RESHAPE", [m.input, m.node("PACK", [batch, integers(168)], (2,), dtype="int32")], (1, 168))
    dense(m, flat, 5)
    x = plain.samples()
    assert np.array_equal(*(infer(load_network(model.write(tmp_path / "m")), x) for model in (m, plain)))


def test_every_unsupported_node_is_named(tmp_path):
    m = Model(SHAPE)
    x = m.node("LOGISTIC", [conv(m, m.input, SHAPE, (3, 3))], SHAPE)
    x = conv(m, m.node("MUL", [x, x], SHAPE), SHAPE, (1, 1), activation=4)
    dense(m, softmax(m, m.node("LOGISTIC", [x], SHAPE)), 3)
    line = refusal(load_network, m.write(tmp_path / "m"))
    assert "LOGISTIC 'logistic1', 'logistic4'; MUL 'mul2' (it multiplies two" in line and "conv_2d0" not in line
    assert "'conv_2d3' (a fused TANH)" in line and "'fully_connected6' (it follows the softmax)" in line


def test_a_float_model_is_refused(tmp_path):
    m = Model((1, 4), dtype="float32")
    m.node("FULLY_CONNECTED", [m.input, Tensor("w", (2, 4), "float32", data=np.ones((2, 4)))], (1, 2), dtype="float32")
    assert "full int8 quantisation" in refusal(load_network, m.write(tmp_path / "m"))


def test_sums_that_could_overflow_are_refused(tmp_path):
    m = Model((1, 70000), zero_point=-128)
    dense(m, m.input, 1)
    m.nodes[0][1][1].data[:] = 127
    assert "could overflow 32 bits" in refusal(load_network, m.write(tmp_path / "m"))


def test_a_damaged_file_never_gives_a_traceback(tmp_path):
    path = case("add").write(tmp_path / "m")
    whole, refused = path.read_bytes(), 0
    for length in range(8, len(whole) - 16, 41):
        path.write_bytes(whole[:length])
        assert "cut short" in refusal(load_network, path)
    for position in range(8, len(whole), 7):
        path.write_bytes(whole[:position] + b"\xf3" + whole[position + 1 :])
        try:
            load_network(path)
        except SystolithError:
            refused += 1
    assert refused > 20
