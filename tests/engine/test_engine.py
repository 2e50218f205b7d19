import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import systolith
from systolith.cocotb_tests.brief import Brief
from systolith.cocotb_tests.launch import run_bench
from systolith.cocotb_tests.systolic.products import random_operands
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.integers import ceil_div
from systolith.hdl.primitives.plan import ram_parts
from systolith.registry import CORES
from systolith.toolchain.sources import simulation_sources
from systolith.toolchain.verilog import command_line

SMALL = {"rows": 2, "cols": 4, "weight_kib": 1, "activation_kib": 1, "depth": 16}


def small(**changes):
    return EngineParams(**SMALL | changes)


@pytest.mark.parametrize(
    "params, sim",
    [
        (small(axi_bits=0, family="ice40", b_unsigned=True), "icarus"),
        (small(axi_bits=0, family="ice40", networks=True, weight_kib=4), "icarus"),
        (
            small(axi_bits=256, family="ecp5", cols=8, networks=True, weight_kib=13, activation_kib=3, depth=20),
            "icarus",
        ),
        (small(axi_bits=32, rows=8, cols=2, a_bits=5, acc_bits=12, overflow="saturate", max_k=200), "icarus"),
        (small(axi_bits=64, rows=4, family="gowin", a_unsigned=True), "verilator"),
    ],
    ids=lambda value: value if isinstance(value, str) else command_line(value),
)
def test_bench(params, sim):
    assert len(systolith.verify(params, sim=sim)["tests"]) == (10 if params.axi_bits else 8) + params.networks


def test_the_bench_sees_a_byte_written_outside_c():
    sources = simulation_sources(small(axi_bits=64))
    assert sources["core.v"].count(".m_axi_wstrb(m_axi_wstrb)") == 1
    faulty = sources["core.v"].replace(".m_axi_wstrb(m_axi_wstrb)", ".m_axi_wstrb()")
    sources["core.v"] = faulty.replace("  core__core core (", "  assign m_axi_wstrb = 8'hff;\n  core__core core (")
    outcome, _ = run_bench(CORES["engine"].bench_module, Brief(params=small(axi_bits=64)), "icarus", sources)
    assert "outside C" in outcome.tests["products"]


SIZES = st.sampled_from([1, 2, 4, 8])


@settings(max_examples=8)
@given(SIZES, SIZES, st.sampled_from([0, 32, 256]), st.integers(1, 9), st.tuples(*[st.integers(1, 14)] * 3))
def test_any_shape_on_any_engine(rows, cols, axi_bits, depth, shape):
    params = small(rows=rows, cols=cols, axi_bits=axi_bits, depth=depth)
    a, b = random_operands(np.random.default_rng(0), params, *shape)
    c = systolith.run(params, a, b, on="amaranth")
    assert np.array_equal(c, a @ b)
    assert sum(c.report["cycles_by_cause"].values()) == c.report["cycles"]


@pytest.mark.parametrize(
    "shape, cause",
    [((1, 300, 100), "weights"), ((200, 150, 1), "reading"), ((256, 9, 256), "padding")],
)
def test_the_counters_name_the_bottleneck(cli, shape, cause):
    a, b = random_operands(np.random.default_rng(1), small(), *shape)
    np.save("A.npy", a)
    np.save("B.npy", b)
    sizes = "--rows 4 --cols 4 --weight-kib 5 --activation-kib 3 --depth 64 --axi-bits 64"
    report = cli(f"run engine A.npy B.npy -o C.npy {sizes} --json").json
    assert np.array_equal(np.load("C.npy"), a @ b) and report["on"] == "verilator"
    assert report["bottleneck"].startswith(cause)


@given(*[st.sampled_from([1, 2, 16, 64])] * 2, *[st.integers(1, 300)] * 2, st.integers(1, 16384))
def test_two_blocks_always_fit(rows, cols, weight_kib, activation_kib, depth):
    p = EngineParams(rows=rows, cols=cols, weight_kib=weight_kib, activation_kib=activation_kib, depth=depth)
    panels = p.block.n // cols
    assert 1 <= p.block.m * panels <= depth and p.block.k >= 1
    assert 2 * p.block.m * ceil_div(p.block.k, rows) <= p.a_words and 2 * p.block.k * panels <= p.b_words


def test_the_default_weight_memory_holds_264_kb_in_whole_block_rams():
    assert EngineParams().weight_kib * 1024 > 264_192
    assert ram_parts(EngineParams().b_words, "ecp5") == [range(16384), range(16384, 17408)]


def test_refusals(cli):
    np.save("A.npy", np.array([[300]]))
    cli("generate engine --rows 12 -o out").refused("--rows", "power of two")
    cli("generate engine --axi-bits 48 -o out").refused("48")
    cli("run engine A.npy A.npy").refused("300", "8 bits at most")
