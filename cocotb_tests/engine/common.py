"""Tests of any engine or cluster, behind AXI or streams."""

from __future__ import annotations

from typing import Any

import cocotb
from cocotb.triggers import ClockCycles

from systolith.cocotb_tests.bench import BURSTS, OFTEN
from systolith.cocotb_tests.engine.hosts import Host, Run, Step, start_host
from systolith.cocotb_tests.systolic.products import extreme_operands, random_operands
from systolith.hdl.engine.format import Fault, Kind
from systolith.sim.beats import Array


async def check_product(host: Host, a: Array, b: Array) -> Run:
    job, run = host.job(a, b), await host.product(a, b)
    assert run.fault == Fault.NONE, run.fault.name
    assert run.results[0].tolist() == job.golden.tolist(), f"{a.shape} x {b.shape} is wrong"
    assert run.counters["busy"] == job.busy_cycles
    return run


async def check_random(host: Host, m: int, k: int, n: int) -> Run:
    return await check_product(host, *random_operands(host.rng, host.params, m, k, n))


def load_step(host: Host, kind: Kind, matrix: Array, at: int, stride: int, flags: int = 0) -> Step:
    side = "a" if kind == Kind.LOAD_A else "b"
    line = matrix.shape[1] * host.operand.itemsize
    return Step(kind, flags, {"m": len(matrix), "k": line, side: at, f"{side}_stride": stride}, matrix)


@cocotb.test()
async def products(dut: Any) -> None:
    """Shapes that reach past a block in each direction, with and without stalls."""
    host = await start_host(dut)
    p, block = host.params, host.blocking.block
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
