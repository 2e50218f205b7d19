"""The RTL against the golden model: the bench, every size, and proof that the bench can fail."""

import json
from pathlib import Path

import numpy as np
import pytest

import systolith
from systolith import FFTParams
from systolith.cocotb_tests.brief import Brief
from systolith.cocotb_tests.launch import run_bench
from systolith.hdl.fft import finish
from systolith.hdl.stream.axis import AxisTop
from systolith.registry import CORES
from systolith.sim import selftest
from systolith.sim.fft.framing import drawn_transform
from systolith.sim.fft.signals import loud
from systolith.toolchain.sources import TOP, simulation_sources
from systolith.toolchain.verilog import command_line, convert
from tests.test_export import lint

BENCHED = [
    (FFTParams(points=8, lanes=4, bits=8, index=True, switchable=True), "icarus"),
    (FFTParams(points=16, lanes=2, bits=32, scaling="full", inverse=True, family="ice40"), "icarus"),
    (FFTParams(points=32, bits=11, schedule="10110", out_bits=12, order="reversed", family="gowin"), "icarus"),
    (FFTParams(points=64, family="ice40", order="reversed", index=True, switchable=True), "icarus"),
    (FFTParams(points=128, family="ecp5", switchable=True), "verilator"),
]


@pytest.mark.parametrize("params, sim", BENCHED, ids=lambda value: value if isinstance(value, str) else value.points)
def test_bench(params, sim):
    assert len(systolith.verify(params, sim=sim)["tests"]) == 7


@pytest.mark.parametrize(
    "params, on",
    [
        (FFTParams(points=16, lanes=4, family="ecp5"), "amaranth"),
        (FFTParams(points=128, lanes=4, inverse=True, out_bits=20), "icarus"),
        (FFTParams(points=512, bits=24, twiddle_bits=9, family="ice40"), "icarus"),
        (FFTParams(points=65536), "verilator"),
    ],
    ids=lambda value: value if isinstance(value, str) else command_line(value),
)
def test_loud_frames_match_the_model_on_time(params, on):
    frames = loud(np.random.default_rng(0), params)[-3:]
    report = systolith.run(params, frames, on=on).report
    assert report["matches_model"] and report["cycles"] == params.latency + 3 * params.beats


@pytest.mark.parametrize(
    "owner, name, fault, failing",
    [
        (finish, "saturate", lambda value, kind: value, "nothing_wraps"),
        (FFTParams, "overrun", 4, "full_queue"),
    ],
    ids=["wrapping", "a short queue"],
)
def test_the_bench_catches(owner, name, fault, failing, monkeypatch):
    params = FFTParams(points=8, bits=8, order="reversed")
    with monkeypatch.context() as patch:
        patch.setattr(owner, name, fault)
        sources = {"core.v": convert(AxisTop(params), TOP)}
    outcome, _ = run_bench(CORES["fft"].bench_module, Brief(params=params), "icarus", sources)
    assert outcome.tests[failing] and not outcome.tests["known_transforms"]


@pytest.mark.parametrize("params", [params for params, _ in BENCHED[:2]], ids=command_line)
def test_exports_with_lanes_pass_lint(params, tmp_path):
    for name, text in (sources := simulation_sources(params)).items():
        (tmp_path / name).write_text(text)
    lint(tmp_path, *sources, "--top-module", TOP)


def test_the_self_test_passes():
    params = FFTParams(points=16, lanes=2, index=True, switchable=True)
    assert selftest.passes(selftest.plan(params, lambda draw: drawn_transform(params, draw)), "icarus")


def test_a_core_with_too_many_multipliers_shrinks_by_its_options():
    params = FFTParams(points=1024, schedule="1" * 10, family="ice40")
    smaller = params.smaller(8 / params.dsp_blocks)
    assert smaller.dsp_blocks <= 8 < params.dsp_blocks
    assert {name for name, value in vars(smaller).items() if value != getattr(params, name)} == {"points", "schedule"}


def test_the_datasheet_states_the_scale(cli):
    assert cli("generate fft --points 8 --schedule 1,0,1 --index -o out").status == 0
    derived = json.loads(Path("out/fft.json").read_text())["derived"]
    assert (derived["scale"], derived["result"], derived["can_saturate"]) == ("1/4", "int18", False)
    assert "times 1/4" in (sheet := Path("out/fft.md").read_text()) and "`m_axis_tuser[4:2]` | bin" in sheet


@pytest.mark.parametrize(
    "options, words",
    [
        ("--points 1000", ["power of two", "1024"]),
        ("--points 131072", ["--points", "65536"]),
        ("--lanes 3", ["1, 2 or 4"]),
        ("--points 8 --schedule 11", ["3 stages", "110"]),
        ("--points 8 --schedule 121", ["0 or 1"]),
        ("--points 8 --schedule 110 --scaling full", ["give one"]),
        ("--inverse --switchable", ["give one"]),
    ],
)
def test_impossible_parameters_are_refused(cli, options, words):
    cli(f"generate fft {options} -o out").refused(*words)
    assert not Path("out").exists()
