import numpy as np
import pytest

import systolith
from systolith.cocotb_tests.systolic.products import random_operands
from systolith.hdl.cluster.params import ClusterParams
from systolith.sim.backends.choose import play
from systolith.sim.cluster.framing import cluster_product
from systolith.sim.cluster.timing import Timing
from systolith.toolchain.verilog import command_line


def small(**changes):
    return ClusterParams(**{"rows": 2, "cols": 2, "block": 4, "lanes": 2} | changes)


@pytest.mark.parametrize(
    "params, tests",
    [
        (small(rows=1, cols=3, family="ecp5", a_unsigned=True), 11),
        (small(cols=1, lanes=4, axi_bits=0, family="ice40", a_bits=5, acc_bits=12, overflow="saturate", max_k=40), 10),
        (small(rows=1, cols=1, block=2, lanes=1, cascade=2, axi_bits=64, format="bf16"), 12),
    ],
    ids=lambda value: value if isinstance(value, int) else command_line(value),
)
def test_bench(params, tests):
    assert len(systolith.verify(params, sim="icarus")["tests"]) == tests


@pytest.mark.parametrize(
    "params, shape",
    [
        (small(rows=3, cols=1, block=2, lanes=1, cascade=3, axi_bits=32), (7, 9, 3)),
        (small(rows=1, block=8, lanes=1, axi_bits=256), (9, 2, 17)),
    ],
)
def test_ragged_shapes_on_the_narrowest_and_the_widest_bus(params, shape):
    a, b = random_operands(np.random.default_rng(0), params, *shape)
    c = systolith.run(params, a, b, on="icarus", memory_latency=3)
    assert np.array_equal(c, a @ b)
    assert sum(c.report["cycles_by_cause"].values()) == c.report["cycles"]


FLOATS = "--rows 2 --cols 1 --block 16 --lanes 2 --cascade 3 --format fp32"


def run_floats(cli, m, k, n):
    rng = np.random.default_rng(1)
    a, b = rng.standard_normal((m, k), np.float32), rng.standard_normal((k, n), np.float32)
    np.save("A.npy", a)
    np.save("B.npy", b)
    report = cli(f"run cluster A.npy B.npy -o C.npy {FLOATS} --json").json
    assert report["on"] == "verilator" and report["matches_model"]
    return a, b, np.load("C.npy"), report


@pytest.mark.parametrize(
    "shape, cause",
    [((1, 500, 1), "weights"), ((64, 500, 1), "reading"), ((16, 480, 16), "padding"), ((1, 70_000, 2), "weights")],
)
def test_floats_are_near_numpy_and_the_counters_name_the_bottleneck(cli, shape, cause):
    a, b, c, report = run_floats(cli, *shape)
    assert c.dtype == np.float32 and np.allclose(c, a.astype(float) @ b, atol=1e-6 * shape[1])
    assert report["bottleneck"].startswith(cause)


def test_a_cascade_takes_a_term_from_each_core_in_turn():
    a, b = np.array([[2.0**24, 1, -(2.0**24), 0]]), np.ones((4, 1))
    sums = [
        systolith.run(small(rows=1, cols=1, block=2, lanes=1, axi_bits=0, format="fp32", cascade=n), a, b, on="icarus")
        for n in (1, 2)
    ]
    assert [c.item() for c in sums] == [0, 1]


@pytest.mark.parametrize(
    "params, shape",
    [
        (small(rows=1, block=8, lanes=1), (9, 9, 3)),
        (small(rows=3, cols=1, block=8, lanes=4, family="ecp5"), (25, 1, 41)),
        (small(rows=1, cols=1, block=8), (8, 49, 9)),
    ],
)
def test_the_cycle_formula_equals_the_count_in_the_rtl(params, shape):
    params = ClusterParams(**vars(params) | {"axi_bits": 0})
    job, timing = (
        cluster_product(params, *random_operands(np.random.default_rng(0), params, *shape)),
        Timing(params, *shape),
    )
    recording = play(job, "icarus")
    assert (timing.cycles, timing.latency) == (
        job.measured(recording.outputs)["cycles"],
        recording.schedule["result"][0],
    )


def test_on_a_virtual_board():
    a, b = np.random.default_rng(0).standard_normal((2, 9, 9)).astype(np.float16)
    with systolith.virtual("cluster", board="icebreaker", format="fp16") as board:
        assert board.passed
        c = systolith.run("cluster", a, b, on=board.port)
    assert np.allclose(c, a.astype(float) @ b, atol=1e-5) and c.report["matches_model"]


def test_smaller_ends():
    sizes, params = [], ClusterParams(cascade=2)
    while params := params.smaller(0.6):
        sizes.append((params.macs_per_cycle, params.block))
    assert sizes == sorted(set(sizes), reverse=True) and sizes[-1] == (1, 8)


@pytest.mark.parametrize(
    "options, words",
    [
        ("--block 24", ["--block", "power of two"]),
        ("--block 4", ["--lanes 4"]),
        ("--block 2 --lanes 2", ["--axi-bits 64"]),
        ("--rows 16 --cols 16 --cascade 4", ["8192", "4096"]),
        ("--format fp32 --acc-bits 20", ["--acc-bits", "fp32"]),
    ],
)
def test_refusals(cli, options, words):
    cli(f"generate cluster {options} -o out").refused(*words)
