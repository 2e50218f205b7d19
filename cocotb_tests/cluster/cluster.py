"""The bench of `cluster`: the engine's tests of products and of the bus, and tests of the grid."""

from __future__ import annotations

from typing import Any

import cocotb
import numpy as np

from systolith.cocotb_tests.bench import OFTEN
from systolith.cocotb_tests.engine.common import *  # noqa: F403
from systolith.cocotb_tests.engine.common import check_product, check_random, load_step
from systolith.cocotb_tests.engine.hosts import Step, start_host
from systolith.cocotb_tests.systolic.products import edge_operands, random_operands
from systolith.hdl.engine.format import Fault, Flag, Kind
from systolith.toolchain.cocotb_runner import read_brief

_REACH = 256

if read_brief().params.axi_bits:
    from systolith.cocotb_tests.engine.axi import *  # noqa: F403
else:
    from systolith.cocotb_tests.engine.streams import *  # noqa: F403


@cocotb.test()
async def every_core(dut: Any) -> None:
    """Each core keeps a whole block of C, and each core of a cascade adds to it."""
    host = await start_host(dut)
    tile = host.params.tile
    await check_random(host, tile.m, 2, tile.n)
    host.stall(OFTEN)
    await check_random(host, 2, 2 * tile.k - 1, host.params.lanes + 1)


@cocotb.test()
async def stale_operands(dut: Any) -> None:
    """What an earlier product left in the buffers adds nothing, not even an infinity."""
    host = await start_host(dut)
    p = host.params
    k = min(2 * p.tile.k, p.longest_k)
    a, b = (np.inf, np.inf) if p.floats else (p.a.high, p.b.high)
    await check_product(host, np.full((1, k), a), np.full((k, 1), b))
    await check_random(host, 1, p.tile.k + 1, 1)


if read_brief().params.floats:

    @cocotb.test()
    async def special_values(dut: Any) -> None:
        host = await start_host(dut)
        for a, b in edge_operands(host.rng, host.params.floats, 3, 2):
            await check_product(host, a, b)


@cocotb.test()
async def resident_blocks(dut: Any) -> None:
    """A block of B serves several multiplies from either buffer, and sums stay in the cores between them."""
    host = await start_host(dut)
    p = host.params
    m, k, n = 2, max(1, min(2, p.longest_k // 2)), min(p.tile.n, p.block + 1)
    (first, b), (second, _) = (random_operands(host.rng, p, m, k, n) for _ in range(2))
    shape, twice = {"m": m, "k": k, "n": n, "b": 1}, p.longest_k >= 2 * k
    run = await host.run(
        [
            load_step(host, Kind.LOAD_B, b, 1, 0),
            load_step(host, Kind.LOAD_A, first, 0, 0),
            Step(Kind.MULTIPLY, 0, shape),
            load_step(host, Kind.LOAD_A, second, 0, 0),  # in the same buffer, so it must wait
            Step(Kind.MULTIPLY, Flag.HOLD, shape),
            load_step(host, Kind.LOAD_A, first, 1, 0, Flag.OVERLAP),
            Step(Kind.MULTIPLY, Flag.ACCUMULATE * twice, shape | {"a": 1}),
        ]
    )
    summed = host.golden(np.hstack([second, first]), np.vstack([b, b])) if twice else host.golden(first, b)
    assert [c.tolist() for c in run.results] == [host.golden(first, b), summed]


if read_brief().params.longest_k <= _REACH:

    @cocotb.test()
    async def longest_sum(dut: Any) -> None:
        """It is right, and one term more is a fault."""
        host = await start_host(dut)
        await check_random(host, 1, host.params.longest_k, 1)
        run = await host.run([Step(Kind.MULTIPLY, Flag.ACCUMULATE | Flag.HOLD, {"m": 1, "k": 1, "n": 1})])
        assert run.fault == Fault.SUM_TOO_LONG


@cocotb.test()
async def bad_descriptors(dut: Any) -> None:
    """Each stops the run with its own fault, and the next run is right without a reset."""
    host = await start_host(dut)
    p, tile, one = host.params, host.params.tile, {"m": 1, "k": 1, "n": 1}
    cases = [
        (Step(Kind.LAYER, 0, one), Fault.BAD_CONTROL),
        (Step(Kind.MULTIPLY, Flag.HOLD, one | {"a": 2}), Fault.BAD_FIELD),
        (Step(Kind.MULTIPLY, 0, one | {"m": tile.m + 1}), Fault.OUT_OF_RANGE),
        (Step(Kind.MULTIPLY, 0, one | {"n": tile.n + 1}), Fault.OUT_OF_RANGE),
        (Step(Kind.MULTIPLY, 0, one | {"k": tile.k + 1}), Fault.OUT_OF_RANGE),
        *(
            (load_step(host, kind, np.ones(shape, int), 0, 0), Fault.OUT_OF_RANGE)
            for kind, lines, length in ((Kind.LOAD_A, tile.m, tile.k), (Kind.LOAD_B, tile.k, tile.n))
            for shape in ((lines + 1, 1), (1, length + 1))
        ),
    ]
    for step, fault in cases:
        run = await host.run([step, Step(Kind.MULTIPLY, 0, one)])
        assert run.fault == fault, f"{step} gave {run.fault.name}"
    await check_random(host, 2, p.block + 1, 2)
