"""The RTL against the golden model, the commands, and proof that the bench can fail."""

import json
from pathlib import Path

import numpy as np
import pytest

import systolith
from systolith.cocotb_tests.brief import Brief
from systolith.cocotb_tests.launch import run_bench
from systolith.hdl.matrix_fft import operands
from systolith.hdl.matrix_fft.params import MatrixFFTParams
from systolith.hdl.stream.axis import AxisTop
from systolith.host.identity import shell_for
from systolith.registry import CORES
from systolith.sim import selftest
from systolith.sim.fft.signals import loud
from systolith.toolchain.sources import TOP
from systolith.toolchain.verilog import command_line, convert

TINY = MatrixFFTParams(radices="2x2", bits=8, twiddle_bits=4, word_bits=16)


def test_bench():
    params = MatrixFFTParams(radices="2x3x2", bits=8, twiddle_bits=5, word_bits=28, switchable=True, family="ecp5")
    assert params.fields == 2 and len(systolith.verify(params, sim="icarus")["tests"]) == 5


@pytest.mark.parametrize(
    "params, on",
    [
        (TINY, "amaranth"),
        (MatrixFFTParams(points=7, bits=8, twiddle_bits=4, word_bits=16, inverse=True), "icarus"),
        (MatrixFFTParams(radices="2x2x2x2", bits=8, twiddle_bits=8, word_bits=16, family="ice40"), "icarus"),
        (MatrixFFTParams(points=512, family="ecp5"), "verilator"),
    ],
    ids=lambda value: value if isinstance(value, str) else command_line(value),
)
def test_loud_frames_match_the_model_on_time(params, on):
    report = systolith.run(params, loud(np.random.default_rng(0), params)[-3:], on=on).report
    assert report["matches_model"] and report["cycles"] == params.latency + 2 * params.period + params.points


def test_the_bench_catches_a_wrong_coefficient(monkeypatch):
    roots = operands._roots
    with monkeypatch.context() as patch:
        patch.setattr(operands, "_roots", lambda *args: [*roots(*args)[:-1], 0])
        sources = {"core.v": convert(AxisTop(TINY), TOP)}
    outcome, _ = run_bench(CORES["matrix-fft"].bench_module, Brief(params=TINY), "icarus", sources)
    assert outcome.tests["nothing_wraps"] and not outcome.tests["known_transform"]


def test_the_self_test_passes():
    assert selftest.passes(shell_for(TINY, 8_000_000, board="virtual", baud=1_000_000), "icarus")


def test_run_takes_the_files_and_options_of_fft(cli):
    tone = np.rint(100 * np.exp(2j * np.pi * 5 * np.arange(100) / 60))
    tone.view(float).astype(np.int8).tofile("tone.iq")
    options = "--points 60 --format cs8 --gain 256 --switchable --directions fi --plot p.png --on model"
    report = cli(f"run matrix-fft tone.iq {options} -o bins.npy --json").json
    assert (report["zeros_added"], report["scale"], report["radices"]) == (20, "1/60", "2x30")
    assert np.abs(np.load("bins.npy")).argmax(axis=1).tolist() == [5, 55]
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


def test_an_array_of_frames_gives_the_points():
    assert systolith.run("matrix-fft", np.ones((3, 48)), on="model").shape == (3, 48)


def test_the_datasheet(cli):
    assert cli("generate matrix-fft --radices 2,2 --bits 8 --twiddle-bits 4 --word-bits 16 -o out").status == 0
    about = json.loads(Path("out/matrix_fft.json").read_text())
    assert (about["parameters"]["points"], about["derived"]["layers"]) == (4, "2x2")
    assert "times 1/4" in Path("out/matrix_fft.md").read_text()


def test_a_core_that_does_not_fit_shrinks_to_an_end():
    sizes = [MatrixFFTParams(points=4096)]
    while smaller := sizes[-1].smaller(0.5):
        sizes.append(smaller)
    assert [params.word_bits for params in sizes] == [64, 64, 44, 28, 20]


@pytest.mark.parametrize(
    "options, words",
    [
        ("--points 257", ["prime factor 257"]),
        ("--points 32768", ["--points", "16384"]),
        ("--points 256 --radices 16x8", ["128 points, not 256"]),
        ("--radices 16xx2", ["such as 2x16x16"]),
        ("--radices 1x16", ["from 2 to 256"]),
        ("--radices 256x256", ["65536", "16384"]),
        ("--word-bits 16", ["--word-bits 28"]),
        ("--bits 32 --twiddle-bits 32", ["68 bits", "lower --bits"]),
        ("--inverse --switchable", ["give one"]),
    ],
)
def test_impossible_parameters_are_refused(cli, options, words):
    cli(f"generate matrix-fft {options} -o out").refused(*words)
    assert not Path("out").exists()
