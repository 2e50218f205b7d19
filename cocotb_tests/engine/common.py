"""Tests of any engine, behind AXI or streams."""

from __future__ import annotations

from typing import Any

import cocotb
import numpy as np
from cocotb.triggers import ClockCycles

from systolith.cocotb_tests.bench import BURSTS, OFTEN
from systolith.cocotb_tests.engine.hosts import Host, Run, Step, start_host
from systolith.cocotb_tests.systolic.products import extreme_operands, random_operands
from systolith.hdl.engine.format import Fault, Flag, Kind
from systolith.hdl.integers import ceil_div
from systolith.sim.beats import Array
from systolith.sim.systolic.model import matmul


async def check_product(host: Host, a: Array, b: Array) -> Run:
    p, run = host.params, await host.product(a, b)
    assert run.fault == Fault.NONE, run.fault.name
    assert run.results[0].tolist() == matmul(p, a, b).tolist(), f"{a.shape} x {b.shape} is wrong"
    tiles = sum(ceil_div(min(p.block.k, len(b) - k), p.rows) for k in range(0, len(b), p.block.k))
    assert run.counters["busy"] == len(a) * tiles * ceil_div(b.shape[1], p.cols)
    return run


async def check_random(host: Host, m: int, k: int, n: int) -> Run:
    return await check_product(host, *random_operands(host.rng, host.params, m, k, n))


def _load(kind: Kind, matrix: Array, at: int, stride: int, flags: int = 0) -> Step:
    side = "a" if kind == Kind.LOAD_A else "b"
    return Step(kind, flags, {"m": len(matrix), "k": matrix.shape[1], side: at, f"{side}_stride": stride}, matrix)


@cocotb.test()
async def products(dut: Any) -> None:
    """Shapes that reach past a block in each direction, with and without stalls."""
    host = await start_host(dut)
    p, block = host.params, host.params.block
    await check_random(host, 1, 1, 1)
    await check_random(host, block.m + 1, 3, p.cols + 1)
    host.stall(OFTEN)
    await check_random(host, 2, 2 * block.k + 1, 3)
    host.stall(BURSTS)
    await check_random(host, 3, p.rows + 1, block.n + 2)


@cocotb.test()
async def extremes(dut: Any) -> None:
    host = await start_host(dut)
    for a, b in extreme_operands(host.params, 1, 2 * host.params.rows + 1, 2):
        await check_product(host, a, b)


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
        _load(Kind.LOAD_B, b, b_top, b_stride),
        _load(Kind.LOAD_A, first, a_top, a_stride),
        Step(Kind.MULTIPLY, 0, shape | {"a": a_top}),
        _load(Kind.LOAD_A, second, a_top, a_stride),  # in the same place, so it must wait
        Step(Kind.MULTIPLY, Flag.HOLD, shape | {"a": a_top}),
        _load(Kind.LOAD_A, first, 0, a_stride, Flag.OVERLAP),
        Step(Kind.MULTIPLY, Flag.ACCUMULATE * twice, shape | {"a": 0}),
    ]
    summed = matmul(p, np.hstack([second, first]), np.vstack([b, b])) if twice else matmul(p, first, b)
    run = await host.run(steps)
    assert [c.tolist() for c in run.results] == [matmul(p, first, b).tolist(), summed.tolist()]


@cocotb.test()
async def bad_descriptors(dut: Any) -> None:
    """Each stops the run with its own fault, and the next run is right without a reset."""
    host = await start_host(dut)
    p, one, ones = host.params, {"m": 1, "k": 1, "n": 1}, np.ones((2, 1), int)
    held = Step(Kind.MULTIPLY, Flag.HOLD, one)
    cases = [
        (Step(0), Fault.BAD_CONTROL),
        (Step(Kind.LOAD_A, 0x100, one), Fault.BAD_CONTROL),
        (Step(Kind.MULTIPLY, Flag.HOLD, one | {"n": 0}), Fault.BAD_FIELD),
        (Step(Kind.MULTIPLY, Flag.HOLD, one | {"b": 1 << 30}), Fault.BAD_FIELD),
        (_load(Kind.LOAD_A, ones, p.a_words - 1, 1), Fault.OUT_OF_RANGE),
        (Step(Kind.MULTIPLY, Flag.HOLD, one | {"m": 2, "a": p.a_words - 1, "a_stride": 1}), Fault.OUT_OF_RANGE),
        (Step(Kind.MULTIPLY, Flag.HOLD, one | {"m": p.depth + 1}), Fault.OUT_OF_RANGE),
        (Step(Kind.MULTIPLY, Flag.HOLD | Flag.ACCUMULATE, one | {"k": p.longest_k}), Fault.SUM_TOO_LONG),
    ]
    await check_random(host, 1, 1, 1)
    for step, fault in cases:
        run = await host.run([held, step, _load(Kind.LOAD_B, ones, 0, 1)])
        assert run.fault == fault, f"{step} gave {run.fault.name}"
    await check_random(host, 2, p.rows + 1, 2)


@cocotb.test()
async def reset_in_mid_run(dut: Any) -> None:
    host = await start_host(dut)
    shape = 5, host.params.rows + 1, host.params.cols + 1
    cycles = sum((await check_random(host, *shape)).counters.values())
    for share in (0.3, 0.6, 0.9):
        interrupted = cocotb.start_soon(check_random(host, *shape))
        await ClockCycles(host.bench.clock, int(share * cycles))
        interrupted.cancel()
        await host.bench.reset()
        await check_random(host, 2, 2, 2)
