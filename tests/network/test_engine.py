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
from systolith.sim.network.framing import inference
from systolith.sim.network.graph import (
    Conv,
    Depthwise,
    Window,
)
from systolith.sim.network.program import compile_network
from systolith.sim.network.samples import RandomNetwork

ENGINE = EngineParams(rows=4, cols=8, weight_kib=128, activation_kib=24, depth=24, axi_bits=64, networks=True)
SQUARE = replace(ENGINE, rows=8, depth=256, axi_bits=128)
COMPACT = replace(ENGINE, rows=2, cols=4, weight_kib=192, axi_bits=0)
OPTIONS = "--rows 4 --cols 8 --weight-kib 128 --activation-kib 24 --depth 24 --axi-bits 64"
EXAMPLE = Path(__file__).parents[2] / "examples" / "mnist"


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
    builder = RandomNetwork(seed, shape)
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
    builder = RandomNetwork(1, (3, 3, 2)).conv(Window((3, 3, 2), (2, 2), padding=(1, 0, 0, 1)), 3)
    builder.residual().maximum().dense(9)
    check(builder.network(), builder.inputs(1), replace(ENGINE, weight_kib=4, activation_kib=1, **changes), "icarus")


@pytest.mark.parametrize("engine", [ENGINE, COMPACT], ids=["full", "compact"])
def test_every_shift_rounds_as_tflite_at_the_ties_and_the_limits(engine):
    """Each channel has its own scale, and a bias that puts its 256 sums around a step of the output."""
    builder = RandomNetwork(0, (1, 64, 1)).conv(Window((1, 64, 1)), 37 * 8)
    (layer,), rng = builder.layers, builder.rng
    by, shift = layer.requantiser, np.arange(-31, 6).repeat(8)
    by.shift[:], by.multiplier[:], layer.weights[:] = shift, rng.integers(2**30, 2**31, len(shift)), 1
    by.multiplier[::4], by.multiplier[1::8] = 2**30, 2**31 - 1
    step = (rng.integers(150, size=len(shift)) % 2.0 ** (30 + shift).clip(0, 9) + 0.5) * rng.choice([-1, 1], len(shift))
    layer.bias[:] = (step * 2.0 ** (31 - shift) / by.multiplier).clip(256 - 2**31, 2**31 - 257)
    check(builder.network(), np.arange(-128, 128).astype(np.int8).reshape(4, 1, 64, 1), engine)


def test_a_zero_costs_no_cycle_in_a_fully_connected_layer():
    builder = RandomNetwork(2, (1, 1, 400)).dense(32)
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
    builder = RandomNetwork(6, (6, 24, 8))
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
    builder = RandomNetwork(seed, (7, 23, channels))
    builder.conv(outputs=int(builder.rng.choice([2, 3, 4, 8, 9]))).layers[0].bias[:] = 0
    for kind in ("conv", *kinds):
        getattr(builder, kind)()
    blank = builder.rng.random((3, 2, 4, 1)) < 0.7
    blank = blank.repeat(4, axis=1).repeat(6, axis=2)[:, :7, :23]
    inputs = np.where(blank, np.int8(builder.tensors["x"].zero_point), builder.inputs(3, zeros=0.6))
    check(builder.network(), inputs, SQUARE if seed % 2 else ENGINE)


def test_the_counter_of_still_multipliers():
    builder = RandomNetwork(7, (1, 20, 4)).conv(Window((1, 20, 4)), 4)
    inputs = builder.inputs(1, zeros=0.8)
    zeros = (inputs == builder.tensors["x"].zero_point).reshape(20, ENGINE.mesh.element_rows, -1).all(2)
    # One pass over 20 windows, whose first meets new weights. The copy of the 80 outputs then takes 20 more visits.
    expected = (zeros[1:] & zeros[:-1]).mean(1).sum() / 40
    assert expected > 0 and check(builder.network(), inputs)["multipliers_still"] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(4))
def test_an_add_runs_inside_the_convolution_before_it(seed):
    builder = RandomNetwork(seed, (24, 32, 8)).residual(Window((24, 32, 8), (3, 3), padding=(1, 1, 1, 1)))
    (layer,) = check(builder.network(), builder.inputs(), SQUARE)["layers"]
    assert layer["name"] == "Conv 0 + Add 1"


def test_an_add_that_no_model_gives_is_refused():
    network = RandomNetwork(10, (2, 2, 4)).residual().network()
    network.layers[-1].tables[:, 0] += 1
    with pytest.raises(SystolithError, match="'Add 1' does not scale its inputs as an add does"):
        compile_network(network, ENGINE)


def test_a_network_too_big_is_told_the_bytes_that_it_needs():
    network = RandomNetwork(3, (40, 40, 16)).dense(8).network()
    with pytest.raises(
        SystolithError, match=r"204,9\d\d bytes of weight .* 25,608 bytes .* --weight-kib 201 --activation-kib 26"
    ):
        compile_network(network, ENGINE)
    with pytest.raises(SystolithError, match="--networks"):
        compile_network(network, replace(ENGINE, networks=False))


def test_a_window_too_large_for_the_compact_engine_is_refused():
    network = RandomNetwork(3, (64, 64, 1)).maximum(Window((64, 64, 1), (64, 64))).network()
    with pytest.raises(SystolithError, match="'MaxPool 0' has 4096 taps or more"):
        compile_network(network, COMPACT)


def test_compile_then_infer_from_the_command_line(cli):
    builder = RandomNetwork(4, (5, 5, 3)).conv().dense(6)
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
    cli("infer net x.npy --family ice40").refused("does not run networks", "--rows 2 --cols 4")


@pytest.mark.skipif(not DATA.exists(), reason="the public models are not beside the project")
@pytest.mark.parametrize("engine", [ENGINE, COMPACT], ids=["full", "compact"])
def test_keyword_spotting_equals_tflite_micro(engine):
    vectors = np.load(DATA / "tflite" / "kws_ref_model.vectors.npz")
    outputs = systolith.infer(DATA / "tflite" / "kws_ref_model.tflite", vectors["inputs"][:2], **engine.changed())
    assert outputs.report["matches_model"] and outputs.tobytes() == vectors["outputs"][:2].tobytes()


def test_the_example_classifies_its_picture(capsys):
    runpy.run_path(EXAMPLE / "classify.py")["main"](EXAMPLE / "digit.png", **ENGINE.changed())
    assert capsys.readouterr().out.startswith("The digit is 7.")


def test_infer_on_a_virtual_board(tmp_path):
    builder = RandomNetwork(5, (4, 4, 2)).conv().dense(5)
    save_network(builder.network(), tmp_path / "net.npz")
    inputs = builder.inputs()
    with systolith.virtual("engine", board="icebreaker") as board:
        outputs = systolith.infer(tmp_path / "net.npz", inputs, on=board.port)
    assert outputs.report["matches_model"]
    assert np.array_equal(outputs, systolith.infer(tmp_path / "net.npz", inputs, on="model"))
