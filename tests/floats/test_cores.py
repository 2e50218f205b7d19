"""`--format` on the PE, the mesh and the tree."""

import math
import struct

import ml_dtypes
import numpy as np
import pytest

import systolith
from systolith import ChainParams, MeshParams, PEParams, SystolithError, TreeParams
from systolith.host.identity import shell_for
from systolith.sim import selftest
from systolith.sim.backends.choose import simulate, stimulus_of
from systolith.sim.systolic.framing import mesh_product
from systolith.toolchain.verilog import command_line

DTYPES = {"bf16": ml_dtypes.bfloat16, "fp16": np.float16, "fp32": np.float32}


@pytest.mark.parametrize(
    "params",
    [
        PEParams(format="fp32", family="ecp5"),
        MeshParams(format="bf16", rows=3, cols=2, family="ice40", depth=12),
        TreeParams(format="fp16", size=3, depth=5),
    ],
    ids=command_line,
)
def test_bench(params):
    assert len(systolith.verify(params, sim="icarus")["tests"]) == 11


def single(value):
    return struct.unpack("f", struct.pack("f", value))[0]


def halves(terms):
    half = 1 << (len(terms) - 1).bit_length() >> 1
    return single(halves(terms[:half]) + halves(terms[half:])) if half else terms[0]


def reference(row, column, lanes, beats):
    """The documented order, in Python's own floats."""
    sums = [single(float(x) * float(y)) for x, y in zip(row, column, strict=True)]
    for size in (lanes, beats):
        sums = [halves(sums[start : start + size]) for start in range(0, len(sums), size)]
    total = sums[0]
    for term in sums[1:]:
        total = single(total + term)
    return total


@pytest.mark.parametrize("format", DTYPES)
@pytest.mark.parametrize(
    "core, options, lanes, beats",
    [
        ("pe", {}, 1, 8),
        ("mesh", {"rows": 5, "cols": 2}, 5, 1),
        ("tree", {"size": 6}, 6, 1),
        ("tree", {"size": 3, "vector": "broadcast"}, 3, 8),
    ],
)
def test_the_model_adds_in_the_documented_order(format, core, options, lanes, beats):
    rng = np.random.default_rng(0)
    a, b = (rng.standard_normal(shape).astype(DTYPES[format]) for shape in ((4, 101), (101, 3)))
    c = systolith.run(core, a, b, format=format, on="model", **options)
    assert c.dtype == np.float32
    assert c.tolist() == [[reference(row, column, lanes, beats) for column in b.T] for row in a]
    assert np.allclose(c, a.astype(float) @ b.astype(float), atol=1e-5, rtol=0)


def test_the_model_is_the_same_when_it_works_in_pieces():
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((700, 20), np.float32), rng.standard_normal((20, 100), np.float32)
    c = systolith.run("mesh", a, b, format="fp32", on="model")
    assert c[::233, 99].tolist() == [reference(row, b[:, 99], 8, 1) for row in a[::233]]


def test_lanes_past_k_are_ignored_even_if_they_hold_nan():
    job = mesh_product(MeshParams(format="fp16", rows=3, cols=1), np.array([[2.0], [-0.0]]), np.array([[3.0]]))
    stimulus = stimulus_of(job)
    stimulus.inputs["a"].data.setflags(write=True)
    stimulus.inputs["a"].data[:, 1:] = [0x7E00, 0xFC00]
    c = job.result(simulate(stimulus, "amaranth").outputs)
    assert [repr(value) for value in c.ravel().tolist()] == ["6.0", "-0.0"]


def test_files_in_and_out(cli, tmp_path):
    (tmp_path / "a.csv").write_text("x;y\n0,5;-1.25e1\ninf;1\n0.1;0\n")
    np.save("x.npy", np.array([1, 2], ml_dtypes.bfloat16))
    report = cli("run tree a.csv x.npy --format bf16 --size 2 --vector broadcast --on icarus -o y.csv --json").json
    assert report["matches_model"] and report["macs"] == 6
    assert np.loadtxt("y.csv", np.float32).tolist() == [-24.5, math.inf, 0.10009765625]


@pytest.mark.parametrize(
    "content, options, words",
    [
        ("1,70000", "--format fp16", ["70000", "too large for fp16"]),
        ("1,1e999", "--format fp32", ["1e999", "too large"]),
        ("1,2\n3", "--format fp32", ["line 2, column 2"]),
        ("1,250;2", "--format fp32", ["thousands or a decimal"]),
        ("1,2,3", "--format fp32", ["needs 3 rows"]),
        ("1,2", "--format fp32 --multiplier winograd", ["winograd is inexact"]),
        ("1,2", "--format fp32 --dataflow os", ["weight-stationary"]),
        ("1,2", "--format bf16 --acc-bits 40", ["--acc-bits", "--format bf16"]),
        ("1,2", "--format int8 --a-bits 4", ["--a-bits", "--format int8"]),
    ],
)
def test_refusals(cli, tmp_path, content, options, words):
    (tmp_path / "a.csv").write_text(content)
    np.save("b.npy", np.ones(2))
    cli(f"run mesh a.csv b.npy --on model {options}").refused(*words)


def test_the_chain_and_complex_numbers_are_refused():
    with pytest.raises(SystolithError, match="use the tree"):
        ChainParams(format="fp32")
    with pytest.raises(SystolithError, match="complex128"):
        systolith.run("pe", [1j], [1], format="fp32")


@pytest.mark.parametrize(
    "core, options", [("mesh", {"rows": 3, "cols": 2}), ("tree", {"size": 2, "vector": "broadcast"})]
)
def test_show_draws_values_and_finds_no_fault(core, options):
    view = systolith.show(core, [[0.5, -1.5, 2, 1]], [3, 0.25, 1, 0.125], format="bf16", **options)
    assert view.report["matches_model"] and view.result.tolist() == [3.25]
    assert "-0.375" in "".join(str(view.frame(cycle)) for cycle in range(view.report["cycles"]))


def test_a_boards_self_test_passes():
    assert selftest.passes(shell_for(PEParams(format="bf16"), 12_000_000, board="virtual", baud=1_000_000), "icarus")
