"""Tests of the engine's loads and multiplies, behind AXI or streams."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import cocotb
import numpy as np

from systolith.cocotb_tests.engine.common import check_random, load_step
from systolith.cocotb_tests.engine.hosts import Step, start_host
from systolith.cocotb_tests.systolic.products import random_operands
from systolith.hdl.engine.descriptor import step_layout
from systolith.hdl.engine.format import FIELDS, Fault, Flag, Kind
from systolith.hdl.integers import ceil_div
from systolith.sim.systolic.model import matmul

_LONG = 511


@cocotb.test()
async def resident_weights(dut: Any) -> None:
    """Operands at the very ends of the memories serve several multiplies, and sums stay in the bank between them."""
    host = await start_host(dut)
    p = host.params
    m, k, n = min(3, p.depth), max(1, min(3, p.longest_k // 2)), p.cols + (p.depth >= 6)
    (first, b), (second, _) = (random_operands(host.rng, p, m, k, n) for _ in range(2))
    a_stride, b_stride = ceil_div(k, p.rows), ceil_div(n, p.cols)
    a_top, b_top = p.a_words - m * a_stride, p.b_words - k * b_stride
    shape = {"m": m, "k": k, "n": n, "a_stride": a_stride, "b": b_top, "b_stride": b_stride}
    twice = p.longest_k >= 2 * k
    steps = [
        load_step(host, Kind.LOAD_B, b, b_top, b_stride),
        load_step(host, Kind.LOAD_A, first, a_top, a_stride),
        Step(Kind.MULTIPLY, 0, shape | {"a": a_top}),
        load_step(host, Kind.LOAD_A, second, a_top, a_stride),  # in the same place, so it must wait
        Step(Kind.MULTIPLY, Flag.HOLD, shape | {"a": a_top}),
        load_step(host, Kind.LOAD_A, first, 0, a_stride, Flag.OVERLAP),
        Step(Kind.MULTIPLY, Flag.ACCUMULATE * twice, shape | {"a": 0}),
    ]
    summed = matmul(p, np.hstack([second, first]), np.vstack([b, b])) if twice else matmul(p, first, b)
    run = await host.run(steps)
    assert [c.tolist() for c in run.results] == [matmul(p, first, b).tolist(), summed.tolist()]


@cocotb.test()
async def long_lines(dut: Any) -> None:
    """A line that is several bursts long, summed in pieces. One term more than a sum may have is a fault."""
    host = await start_host(dut)
    p = host.params
    k = min(_LONG, p.longest_k, p.a_words * p.rows, p.b_words)
    a, b = random_operands(host.rng, p, 1, k, 1)
    loads = [load_step(host, Kind.LOAD_A, a, 0, 0), load_step(host, Kind.LOAD_B, b, 0, 1)]
    cuts = sorted({0, *(host.rng.integers(k, size=3) // p.rows * p.rows).tolist(), k})
    pieces = [
        Step(
            Kind.MULTIPLY,
            Flag.ACCUMULATE * (start > 0) | Flag.HOLD * (end < k),
            {"m": 1, "k": end - start, "n": 1, "a": start // p.rows, "b": start, "b_stride": 1},
        )
        for start, end in pairwise(cuts)
    ]
    run = await host.run([*loads, *pieces])
    assert run.fault == Fault.NONE and run.results[0].tolist() == matmul(p, a, b).tolist()
    more = Step(Kind.MULTIPLY, Flag.HOLD | Flag.ACCUMULATE, {"m": 1, "k": p.longest_k - k + 1, "n": 1})
    assert (await host.run([more])).fault == Fault.SUM_TOO_LONG


@cocotb.test()
async def bad_descriptors(dut: Any) -> None:
    """Each stops the run with its own fault, and the next run is right without a reset."""
    host = await start_host(dut)
    p, one, ones = host.params, {"m": 1, "k": 1, "n": 1}, np.ones((2, 1), int)
    held = Step(Kind.MULTIPLY, Flag.HOLD, one)
    widths = {name: step_layout(p)[name].width for name in FIELDS[1:-2]}
    too_wide = [(name, int(host.rng.integers(bits, 32))) for name, bits in widths.items()]
    cases = [
        (Step(0), Fault.BAD_CONTROL),
        (Step(Kind.LOAD_A, 0x100, one), Fault.BAD_CONTROL),
        (Step(Kind.MULTIPLY, Flag.HOLD, one | {"n": 0}), Fault.BAD_FIELD),
        (Step(Kind.MULTIPLY, Flag.HOLD, one | {"b": 1 << 30}), Fault.BAD_FIELD),
        *((Step(Kind.MULTIPLY, Flag.HOLD, one | {name: 1 << bit}), Fault.BAD_FIELD) for name, bit in too_wide),
        (load_step(host, Kind.LOAD_A, ones, p.a_words - 1, 1), Fault.OUT_OF_RANGE),
        (Step(Kind.MULTIPLY, Flag.HOLD, one | {"m": 2, "a": p.a_words - 1, "a_stride": 1}), Fault.OUT_OF_RANGE),
        (Step(Kind.MULTIPLY, Flag.HOLD, one | {"m": p.depth + 1}), Fault.OUT_OF_RANGE),
        (Step(Kind.MULTIPLY, Flag.HOLD | Flag.ACCUMULATE, one | {"k": p.longest_k}), Fault.SUM_TOO_LONG),
    ]
    await check_random(host, 1, 1, 1)
    for step, fault in cases:
        run = await host.run([held, step, load_step(host, Kind.LOAD_B, ones, 0, 1)])
        assert run.fault == fault, f"{step} gave {run.fault.name}"
    await check_random(host, 2, p.rows + 1, 2)
