"""A mesh whose PEs multiply on DSPs and on LUTs."""

import itertools

import pytest
from amaranth.hdl import Module, Signal
from amaranth.sim import Simulator

import systolith
from systolith import Int, MeshParams, SystolithError
from systolith.hdl.arith.plan import RecodedPlan
from systolith.hdl.arith.recoded import recoded_product
from systolith.toolchain.verilog import command_line, export


@pytest.mark.parametrize("x", [Int(2), Int(2, signed=False), Int(9)], ids=str)
@pytest.mark.parametrize("y", [Int(2), Int(2, signed=False), Int(3), Int(8), Int(8, signed=False), Int(9)], ids=str)
def test_the_recoded_multiplier_on_every_y(x, y):
    m, plan = Module(), RecodedPlan(x, y)
    left, biased = Signal(x.shape), Signal(plan.biased(y).shape)
    value, carry = recoded_product(m, plan, left, biased, "product")
    pairs = list(itertools.product((x.low, x.high // 3 + 1, x.high), range(y.low, y.high + 1)))
    seen = []

    async def drive(context):
        for a, b in pairs + pairs[: plan.latency]:
            context.set(left, a)
            context.set(biased, b + plan.bias)
            seen.append(context.get(value) + context.get(carry))
            await context.tick()

    simulator = Simulator(m)
    simulator.add_clock(1e-6)
    simulator.add_testbench(drive)
    simulator.run()
    assert seen[plan.latency :] == [a * b for a, b in pairs]


@pytest.mark.parametrize(
    "params, block",
    [
        (MeshParams(rows=5, cols=3, family="ecp5", max_dsps=7, max_k=40, depth=9), "MULT18X18D #"),
        (MeshParams(rows=3, cols=2, family="ice40", max_dsps=1, a_unsigned=True, max_k=40, depth=9), "SB_MAC16 #"),
    ],
    ids=lambda value: value if isinstance(value, str) else command_line(value),
)
def test_it_passes_the_bench_with_just_the_dsps_allowed(params, block):
    assert params.lut_elements and export(params, "core").count(block) == params.dsp_blocks == params.max_dsps
    assert systolith.verify(params, sim="icarus")["passed"]


@pytest.mark.parametrize("rows, cols, max_dsps", [(24, 24, 156), (7, 5, 9), (8, 8, 8), (8, 8, 39), (8, 8, 400)])
def test_every_dsp_allowed_is_used(rows, cols, max_dsps):
    p = MeshParams(rows=rows, cols=cols, family="ecp5", max_dsps=max_dsps)
    assert p.dsp_blocks == min(max_dsps, MeshParams(rows=rows, cols=cols, family="ecp5").dsp_blocks)
    assert sum(p.on_luts(r, c) for r in range(p.element_rows) for c in range(cols)) == p.lut_elements


def test_show_draws_the_weights_without_their_bias():
    assert systolith.show("mesh", rows=2, cols=2, family="ecp5", max_dsps=1).report["matches_model"]


@pytest.mark.parametrize(
    "given, cause",
    [
        ({"family": "generic"}, "name a --family"),
        ({"dataflow": "os"}, "weight-stationary"),
        ({"format": "bf16"}, "of integers"),
        ({"multiplier": "winograd"}, "take 8 DSPs"),
    ],
)
def test_refusals(given, cause):
    with pytest.raises(SystolithError, match=cause):
        MeshParams(**{"family": "ecp5", "max_dsps": 4} | given)


def test_auto_is_plain_where_the_corrections_would_not_fit():
    assert MeshParams(family="ecp5", max_dsps=4).style == "plain"
