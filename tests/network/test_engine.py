"""Networks on the engine's RTL, against the golden model."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import systolith
from benchmarks.measure import DATA
from systolith import EngineParams, SystolithError
from systolith.network import save_network
from systolith.sim.backends.choose import play
from systolith.sim.network.arithmetic import fixed_point
from systolith.sim.network.framing import inference
from systolith.sim.network.graph import (
    Add,
    AveragePool,
    Conv,
    Depthwise,
    Input,
    MaxPool,
    Network,
    Port,
    Requantiser,
    Tensor,
    Window,
)
from systolith.sim.network.program import compile_network

ENGINE = EngineParams(rows=4, cols=8, weight_kib=128, activation_kib=24, depth=24, axi_bits=64, networks=True)
SQUARE = replace(ENGINE, rows=8, depth=256, axi_bits=128)
COMPACT = replace(ENGINE, rows=2, cols=4, weight_kib=192, axi_bits=0)
OPTIONS = "--rows 4 --cols 8 --weight-kib 128 --activation-kib 24 --depth 24 --axi-bits 64"
EXAMPLE = Path(__file__).parents[2] / "examples" / "mnist"


class Builder:
    """A network of random layers, scaled so that their outputs are neither all alike nor all clamped."""

    def __init__(self, seed, shape):
        self.rng, self.layers = np.random.default_rng(seed), []
        self.tensors, self.last = {"x": Tensor(shape, 1.0, self.zero())}, "x"

    def zero(self):
        return int(self.rng.choice([-128, -128, 0, 17]))

    @property
    def shape(self):
        return self.tensors[self.last].shape

    def requantiser(self, shape, ratio):
        ratios = ratio * (self.rng.uniform(0.5, 2, shape) if self.rng.random() < 0.7 else np.ones(shape))
        low = int(self.rng.choice([-128, -128, -100]))
        return Requantiser(*(part.astype(np.int32) for part in fixed_point(ratios)), self.zero(), low, 120)

    def window(self):
        kernel, stride, dilation = (
            tuple(self.rng.choice(choices, 2).tolist()) for choices in ([1, 2, 3, 5], [1, 1, 2, 3], [1, 1, 1, 2])
        )
        window = Window(
            self.shape, kernel, stride, dilation, tuple(int(self.rng.integers(kernel[i // 2])) for i in range(4))
        )
        return window if min(window.positions) > 0 else Window(self.shape)

    def add_layer(self, kind, shape, *arguments, inputs=None, zero=None):
        name = f"{kind.__name__} {len(self.layers)}"
        self.layers.append(layer := kind(name, inputs or (self.last,), *arguments))
        self.tensors[name], self.last = Tensor(shape, 1.0, layer.requantiser.zero_point if zero is None else zero), name
        return self

    def weighted(self, kind, window, outputs, depth):
        weights = self.rng.integers(-128, 128, (outputs, *window.kernel, depth), np.int8)
        bias, by = (
            self.rng.integers(-5000, 5000, outputs, np.int32),
            self.requantiser(outputs, 0.007 / weights[0].size ** 0.5),
        )
        return self.add_layer(kind, (*window.positions, outputs), window, weights, bias, by)

    def conv(self, window=None, outputs=None):
        window = window or self.window()
        return self.weighted(Conv, window, outputs or int(self.rng.integers(1, 20)), window.view[2])

    def dense(self, outputs=None):
        return self.conv(Window((1, 1, self.tensors[self.last].size)), outputs)

    def depthwise(self):
        return self.weighted(Depthwise, self.window(), self.shape[2] * int(self.rng.choice([1, 1, 2, 3])), 1)

    def maximum(self, window=None):
        window = window or replace(self.window(), dilation=(1, 1))
        return self.add_layer(
            MaxPool, (*window.positions, self.shape[2]), window, -110, 127, zero=self.tensors[self.last].zero_point
        )

    def pooled(self):
        self.conv(replace(self.window(), dilation=(1, 1)))
        return self.maximum(Window(self.shape, (2, 2), (2, 2))) if min(self.shape[:2]) > 1 else self

    def average(self):
        window = self.window()
        bias, by = (
            self.rng.integers(2, size=(*window.positions, 1), dtype=np.int32),
            self.requantiser((*window.positions, 1), 0.5 / window.taps),
        )
        return self.add_layer(AveragePool, (*window.positions, self.shape[2]), window, bias, by)

    def mean(self):
        self.conv(outputs=16)
        window = Window(self.shape, self.shape[:2])
        by = Requantiser(*(np.full(16, part, np.int32) for part in fixed_point(1 / window.taps)), 0)
        return self.add_layer(
            Depthwise, (1, 1, 16), window, np.ones((16, *window.kernel, 1), np.int8), np.zeros(16, np.int32), by
        )

    def amplify(self):
        ones = np.ones((self.shape[2], 1, 1, 1), np.int8)
        return self.add_layer(
            Depthwise,
            self.shape,
            Window(self.shape),
            ones,
            -ones.ravel().astype(np.int32),
            self.requantiser(self.shape[2], 1.5),
        )

    def residual(self, window=None):
        earlier = self.last
        self.conv(window or Window(self.shape), self.shape[2])
        tables = self.rng.integers(-(2**26), 2**26, (2, 256), np.int32)
        tables[self.rng.integers(2)] = self.rng.choice([-1, 1]) * (np.arange(-128, 128) - self.zero() << 19)
        by = Requantiser(*(np.full(self.shape[2], part, np.int32) for part in fixed_point(1.3 * 2**-20)), self.zero())
        return self.add_layer(
            Add, self.shape, tables, by, inputs=tuple(self.rng.choice([earlier, self.last], 2).tolist())
        )

    def network(self):
        def port(name):
            tensor = self.tensors[name]
            return name, tensor.shape, "int8", np.arange(tensor.size).reshape(tensor.shape)

        source = Input(*port("x"), *(np.full(self.tensors["x"].shape, x, np.float32) for x in (1, 0)), False)
        return Network(self.tensors, tuple(self.layers), source, Port(*port(self.last)))

    def inputs(self, count=2, zeros=0.3):
        tensor = self.tensors["x"]
        values = self.rng.integers(-128, 128, (count, *tensor.shape), np.int8)
        return np.where(self.rng.random(values.shape) < zeros, np.int8(tensor.zero_point), values)


def check(network, inputs, engine=ENGINE, on="verilator", **options):
    job = inference(compile_network(network, engine, **options), inputs)
    recording = play(job, on)
    assert recording.difference(job.expected()) is None
    assert np.array_equal(job.result(recording.outputs), job.golden)
    return job.measured(recording.outputs)


KINDS = ["conv", "dense", "depthwise", "maximum", "pooled", "average", "mean", "amplify", "residual"]
SHAPES = st.tuples(st.integers(1, 9), st.one_of(st.integers(1, 9), st.just(30)), st.integers(1, 11))


@pytest.mark.parametrize("engine", [ENGINE, COMPACT], ids=["full", "compact"])
@settings(max_examples=100)
@given(st.integers(0, 2**20), SHAPES, st.lists(st.sampled_from(KINDS), min_size=1, max_size=3))
def test_random_networks(engine, seed, shape, kinds):
    builder = Builder(seed, shape)
    for kind in kinds:
        getattr(builder, kind)()
    check(builder.network(), builder.inputs(), engine)


@pytest.mark.parametrize(
    "changes",
    [
        {"rows": 8, "cols": 4, "axi_bits": 0, "family": "ecp5", "a_unsigned": True},
        {"rows": 1, "cols": 4, "axi_bits": 256, "family": "gowin", "multiplier": "lut"},
        {"rows": 2, "cols": 4, "axi_bits": 0, "family": "ice40"},
        {"rows": 2, "cols": 4, "axi_bits": 32, "family": "ecp5", "a_unsigned": True},
    ],
)
def test_other_engines_with_their_primitives_on_icarus(changes):
    builder = (
        Builder(1, (3, 3, 2)).conv(Window((3, 3, 2), (2, 2), padding=(1, 0, 0, 1)), 3).residual().maximum().dense(9)
    )
    check(builder.network(), builder.inputs(1), replace(ENGINE, weight_kib=4, activation_kib=1, **changes), "icarus")


def test_a_zero_costs_no_cycle_in_a_fully_connected_layer():
    builder = Builder(2, (1, 1, 400)).dense(32)
    network, dense = builder.network(), builder.inputs(1, zeros=0) | 1 ^ (builder.tensors["x"].zero_point & 1)
    sparse = np.where(np.arange(400) % 2 == 0, dense, np.int8(builder.tensors["x"].zero_point))
    full, skipped, unskipped = (
        check(network, x, zero_skip=on)["layers"][0]["cycles"]
        for x, on in [(dense, True), (sparse, True), (sparse, False)]
    )
    assert full - skipped == pytest.approx(full * 200 / 400, rel=0.06) and full <= 1.02 * unskipped
    check(network, builder.inputs(1, zeros=1))


@pytest.mark.parametrize("kind", [Conv, Depthwise])
def test_a_zero_vector_costs_no_cycle_in_a_convolution(kind):
    builder = Builder(6, (6, 24, 8))
    builder.weighted(kind, Window((6, 24, 8), (3, 3)), 8, 8 if kind is Conv else 1)
    zero, dense = builder.tensors["x"].zero_point, builder.inputs(1, zeros=0)
    dense[dense == zero] = zero + 1
    sparse = np.where(np.arange(24)[:, None] // 4 == 3, np.int8(zero), dense)
    full, skipped, unskipped = (
        check(builder.network(), x, zero_skip=on)["layers"][0]["cycles"]
        for x, on in [(dense, True), (sparse, True), (sparse, False)]
    )
    # Each of 4 rows of windows has 18 passes, and all but the last meet 4 zero vectors.
    assert full == unskipped and full - skipped == pytest.approx(4 * 17 * 4, abs=4)


@settings(max_examples=40)
@given(st.integers(0, 2**20), st.sampled_from([1, 2, 3, 4, 8]), st.lists(st.sampled_from(KINDS), max_size=2))
def test_zero_vectors_between_layers(seed, channels, kinds):
    """Blank patches stay blank through an unbiased layer, and each input finds the last one's flags in the map."""
    builder = Builder(seed, (7, 23, channels))
    builder.conv(outputs=int(builder.rng.choice([2, 3, 4, 8, 9]))).layers[0].bias[:] = 0
    for kind in ("conv", *kinds):
        getattr(builder, kind)()
    blank = builder.rng.random((3, 2, 4, 1)) < 0.7
    blank = blank.repeat(4, axis=1).repeat(6, axis=2)[:, :7, :23]
    inputs = np.where(blank, np.int8(builder.tensors["x"].zero_point), builder.inputs(3, zeros=0.6))
    check(builder.network(), inputs, SQUARE if seed % 2 else ENGINE)


def test_the_counter_of_still_multipliers():
    builder = Builder(7, (1, 20, 4)).conv(Window((1, 20, 4)), 4)
    inputs = builder.inputs(1, zeros=0.8)
    zeros = (inputs == builder.tensors["x"].zero_point).reshape(20, ENGINE.mesh.element_rows, -1).all(2)
    # One pass over 20 windows, whose first meets new weights. The copy of the 80 outputs then takes 20 more visits.
    expected = (zeros[1:] & zeros[:-1]).mean(1).sum() / 40
    assert expected > 0 and check(builder.network(), inputs)["multipliers_still"] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(4))
def test_an_add_runs_inside_the_convolution_before_it(seed):
    builder = Builder(seed, (24, 32, 8)).residual(Window((24, 32, 8), (3, 3), padding=(1, 1, 1, 1)))
    (layer,) = check(builder.network(), builder.inputs(), SQUARE)["layers"]
    assert layer["name"] == "Conv 0 + Add 1"


def test_an_add_that_no_model_gives_is_refused():
    network = Builder(10, (2, 2, 4)).residual().network()
    network.layers[-1].tables[:, 0] += 1
    with pytest.raises(SystolithError, match="'Add 1' does not scale its inputs as an add does"):
        compile_network(network, ENGINE)


def test_a_network_too_big_is_told_the_bytes_that_it_needs():
    network = Builder(3, (40, 40, 16)).dense(8).network()
    with pytest.raises(
        SystolithError, match=r"204,9\d\d bytes of weight .* 25,608 bytes .* --weight-kib 201 --activation-kib 26"
    ):
        compile_network(network, ENGINE)
    with pytest.raises(SystolithError, match="--networks"):
        compile_network(network, replace(ENGINE, networks=False))


def test_compile_then_infer_from_the_command_line(cli):
    builder = Builder(4, (5, 5, 3)).conv().dense(6)
    save_network(builder.network(), "model.npz")
    np.save("x.npy", builder.inputs(5))
    compiled = cli(f"compile model.npz -o net {OPTIONS} --json").json
    assert cli("infer net x.npy -o model.npy --on model").status == 0
    np.save("labels.npy", np.load("model.npy").reshape(5, 6).argmax(1))
    report = cli(f"infer net x.npy -o y.npy --labels labels.npy --no-zero-skip {OPTIONS} --json").json
    assert (
        np.array_equal(np.load("y.npy"), np.load("model.npy")) and report["matches_model"] and report["accuracy"] == 1
    )
    for predicted, measured in zip(compiled["layers"], report["layers"], strict=True):
        assert predicted["name"] == measured["name"] and predicted["predicted_cycles"] == pytest.approx(
            measured["cycles"], rel=0.2
        )
    cli("infer x.npy x.npy -o z.npy").refused("x.npy")
    cli("infer net x.npy --family ice40").refused("does not run networks")


@pytest.mark.skipif(not DATA.exists(), reason="the public models are not beside the project")
def test_keyword_spotting_equals_tflite_micro():
    vectors = np.load(DATA / "tflite" / "kws_ref_model.vectors.npz")
    outputs = systolith.infer(DATA / "tflite" / "kws_ref_model.tflite", vectors["inputs"][:2], **ENGINE.changed())
    assert outputs.report["matches_model"] and outputs.tobytes() == vectors["outputs"][:2].tobytes()


def test_the_example_classifies_its_picture(capsys):
    runpy.run_path(EXAMPLE / "classify.py")["main"](EXAMPLE / "digit.png", **ENGINE.changed())
    assert capsys.readouterr().out.startswith("The digit is 7.")


def test_infer_on_a_virtual_board(tmp_path):
    builder = Builder(5, (4, 4, 2)).conv().dense(5)
    save_network(builder.network(), tmp_path / "net.npz")
    inputs, sizes = builder.inputs(), {"rows": 2, "cols": 4, "weight_kib": 4, "activation_kib": 1, "depth": 16}
    with systolith.virtual("engine", family="generic", networks=True, **sizes) as board:
        outputs = systolith.infer(tmp_path / "net.npz", inputs, on=board.port)
    assert outputs.report["matches_model"]
    assert np.array_equal(outputs, systolith.infer(tmp_path / "net.npz", inputs, on="model"))
