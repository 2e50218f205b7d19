"""The chain, the tree and the plain adder tree."""

import gc
import re
from functools import partial

import numpy as np
import pytest
from amaranth.sim import Simulator
from hypothesis import given, settings
from hypothesis import strategies as st

import systolith
from systolith import AdderTree, ChainParams, Int, SystolithError, TreeParams
from systolith.cocotb_tests.brief import Brief
from systolith.cocotb_tests.launch import run_bench
from systolith.cocotb_tests.systolic.products import random_matrix
from systolith.registry import CORES
from systolith.sim import selftest
from systolith.sim.systolic.framing import drawn_product
from systolith.toolchain.sources import simulation_sources
from systolith.toolchain.verilog import command_line
from tests.systolic import test_properties


@st.composite
def lines(draw):
    mesh, size = draw(test_properties.meshes()), draw(st.integers(1, 9))
    shared = {k: v for k, v in mesh.changed().items() if k not in ("rows", "cols", "dataflow", "depth", "multiplier")}
    shared |= {"size": size, "multiplier": draw(st.sampled_from(["auto", "lut"]))}
    vector = draw(st.sampled_from([None, "held", "broadcast"]))
    return TreeParams(vector=vector, depth=mesh.depth, **shared) if vector else ChainParams(**shared)


@pytest.mark.parametrize(
    "params, sim",
    [
        (ChainParams(size=5, family="ecp5", max_k=40), "icarus"),
        (TreeParams(size=5, family="ice40", max_k=23, depth=9), "verilator"),
        (TreeParams(size=4, family="ecp5", max_k=12, depth=20, a_unsigned=True), "icarus"),
        (TreeParams(size=3, vector="broadcast", family="gowin", max_k=2), "icarus"),
        (TreeParams(size=6, vector="broadcast", a_bits=20, b_bits=17, max_k=100), "icarus"),
    ],
    ids=lambda value: value if isinstance(value, str) else command_line(value),
)
def test_bench(params, sim):
    assert len(systolith.verify(params, sim=sim)["tests"]) == 11


@pytest.mark.parametrize("register, caught_by", [("sum_l1_1", "every_term_once"), ("spilled", "flags")])
def test_a_fault_in_the_tree_fails_the_bench(register, caught_by):
    params = TreeParams(size=3, vector="broadcast", max_k=7)
    sources = simulation_sources(params)
    sources["core.v"], count = re.subn(rf"(\b{register} <= )[^;]+;", r"\g<1>0;", sources["core.v"])
    assert count
    outcome, _ = run_bench(CORES["tree"].bench_module, Brief(params=params), "icarus", sources)
    assert outcome.tests[caught_by]


@settings(max_examples=60)
@given(lines(), st.tuples(st.integers(1, 12), st.integers(1, 25), st.integers(1, 2)), st.integers(0, 99))
def test_the_rtl_is_right_and_on_time(params, shape, seed):
    test_properties.test_the_rtl_is_right_and_on_time.hypothesis.inner_test(params, shape, seed)


@pytest.mark.parametrize(
    "params",
    [ChainParams(size=3), TreeParams(size=5), TreeParams(size=3, vector="broadcast"), TreeParams(size=4, max_k=3)],
    ids=command_line,
)
def test_the_self_test_passes(params):
    assert selftest.passes(selftest.plan(params, partial(drawn_product, params)), "amaranth")


@pytest.mark.parametrize("core", ["chain", "tree"])
def test_run_takes_a_vector_and_writes_one(cli, core):
    a, x = np.arange(35).reshape(5, 7) - 17, np.arange(7) - 2
    np.save("A.npy", a)
    np.save("x.npy", x)
    report = cli(f"run {core} A.npy x.npy --size 3 -o y.npy --on amaranth --json").json
    assert np.array_equal(np.load("y.npy"), a @ x) and (report["macs"], report["macs_per_cycle"]) == (35, 3)
    cli(f"run {core} A.npy A.npy").refused("x needs 7 rows")
    cli(f"generate {core} --size 257 -o out").refused("--size", "1 to 256")


def test_a_core_too_large_for_the_device_is_offered_fewer_multipliers():
    assert TreeParams(size=200, family="ecp5").dsp_blocks == ChainParams(size=200, family="ecp5").dsp_blocks == 200
    assert [TreeParams(size=n).smaller(0.99).size for n in (200, 2)] == [198, 1] and not ChainParams(size=1).smaller(
        0.5
    )


@pytest.mark.parametrize("count", [1, 2, 3, 7, 8])
@pytest.mark.parametrize("term", [Int(5), Int(3, signed=False)], ids=str)
def test_the_adder_tree_gives_one_sum_a_clock(count, term):
    tree, seen = AdderTree(count=count, term=term), []
    rows = [
        [term.low] * count,
        [term.high] * count,
        *random_matrix(np.random.default_rng(0), term, (9, count)).tolist(),
    ]

    async def bench(ctx):
        for row in rows + rows[: tree.latency]:
            ctx.set(tree.terms, row)
            seen.append(ctx.get(tree.total))
            await (ctx.tick() if tree.latency else ctx.delay(1e-8))

    simulator = Simulator(tree)
    simulator.add_clock(1e-8, if_exists=True)
    simulator.add_testbench(bench)
    simulator.run()
    assert seen[tree.latency :] == [sum(row) for row in rows]
    assert [len(level[0]) for level in tree.levels] == [term.bits + 1 + n for n in range(tree.latency)]


@pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")
def test_an_empty_adder_tree_is_refused():
    with pytest.raises(SystolithError, match="at least one"):
        AdderTree(count=0, term=Int(8))
    gc.collect()
