"""Tests of the AXI master, registers and interrupt of an engine or a cluster."""

from __future__ import annotations

import random
from typing import Any

import cocotb
import numpy as np
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles

from systolith.cocotb_tests.bench import BURSTS, CLOCK_NS, Stalls
from systolith.cocotb_tests.engine.common import check_random
from systolith.cocotb_tests.engine.hosts import AxiHost, Placed, start_host
from systolith.cocotb_tests.systolic.products import random_operands
from systolith.hdl.engine import format
from systolith.hdl.engine.format import CAUSES, COUNTERS, DESCRIPTOR_BYTES, Fault, Flag, Register
from systolith.sim.floats.convert import from_bits


def _placed(host: AxiHost, m: int, k: int, n: int) -> tuple[Placed, Placed, list[list[int]]]:
    a, b = random_operands(host.rng, host.params, m, k, n)
    return host.place_operand(a), host.place_operand(b), host.golden(a, b)


@cocotb.test()
async def lists(dut: Any) -> None:
    """Products overlap if they say so. One that does not may read what an earlier one wrote."""
    host = await start_host(dut)
    p, descriptors, outputs, expected = host.params, b"", list[Placed](), list[Any]()
    for shape in [(4, 5, 3), (1, 2, 9), (7, 3, 2)]:
        a, b, c = _placed(host, *shape)
        job, output = host.product_of(a, b, Flag.OVERLAP)
        descriptors, outputs, expected = descriptors + job, [*outputs, output], [*expected, c]

    # The lowest bytes of each row of the last C are a column of A.
    low_bytes = Placed(outputs[-1].address, outputs[-1].stride, outputs[-1].view[:, :1])
    factor = np.ones((1, 1), int)
    job, output = host.product_of(low_bytes, host.place_operand(factor))
    column = (np.array(expected[-1])[:, :1] - p.a.low) % (1 << p.a.bits) + p.a.low
    column = from_bits(column, p.floats) if p.floats else column
    host.stall(BURSTS)
    run = await host.execute(descriptors + job, [*outputs, output])
    assert [c.tolist() for c in run.results] == [*expected, host.golden(column, factor)]
    assert host.memory.most_open_reads > 1


@cocotb.test()
async def slow_writes(dut: Any) -> None:
    """With the write channel stopped, the array fills its queue and waits, and the counters say so."""
    host = await start_host(dut)
    rows = 2 * max(min(host.front.depth, 512), 64, host.blocking.block.m) + 40
    host.memory.ram.write_if.w_channel.set_pause_generator(Stalls(first=6 * rows).pauses(random.Random(0)))
    run = await check_random(host, rows, 1, 1)
    assert run.counters["writing"] > 0


@cocotb.test()
async def bus_errors(dut: Any) -> None:
    """The status names the error and its descriptor, no wrong result is written, and the next run needs no reset."""
    host = await start_host(dut)
    for spoiled in ("a", "b", "c"):
        (a, b, right), (first_a, first_b, first) = _placed(host, 5, 6, 7), _placed(host, 2, 2, 2)
        (earlier, earlier_c), (job, c) = host.product_of(first_a, first_b, 0), host.product_of(a, b)
        before, matrix = c.view.tolist(), {"a": a, "b": b, "c": c}[spoiled]
        host.memory.contents.broken = matrix.address + (len(matrix.view) - 1) * matrix.stride
        run = await host.execute(earlier + job, [earlier_c, c])
        assert run.fault == (Fault.WRITE_ERROR if spoiled == "c" else Fault.READ_ERROR)
        assert await host.registers.read_dword(Register.CURRENT) == host.list_address + DESCRIPTOR_BYTES
        assert run.results[0].tolist() == first
        assert ((run.results[1] == before) | (run.results[1] == right)).all() or spoiled == "c"

    host.memory.contents.broken = 64
    await host.registers.write_dwords(Register.LIST, [60])
    await host.registers.write_dword(Register.CONTROL, format.START)
    while (status := await host.registers.read_dword(Register.STATUS)) & format.BUSY:
        pass
    assert status >> format.FAULT_SHIFT == Fault.READ_ERROR
    await check_random(host, 3, 3, 3)


@cocotb.test()
async def registers(dut: Any) -> None:
    """The interrupt follows its enable and is cleared by a write. The counters add up to the run's length."""
    host = await start_host(dut)
    p, bus = host.params, host.registers
    assert await bus.read_dwords(Register.STATUS, 4) == [0, 0, 0, p.cols << 16 | p.rows]
    for value in (0xFFFF_FFFF, 0x5555_5555, 0x0F0F_3333, 0x00FF_AAAA, 0x1122_3344):
        await bus.write_dword(Register.LIST, value)
        assert await bus.read_dword(Register.LIST) == value
    spare = (*range(Register.SHAPE + 4, Register.COUNTERS, 4), *range(Register.COUNTERS + 8 * len(COUNTERS), 256, 20))
    assert not any([await bus.read_dword(offset) for offset in spare])
    await bus.write_byte(Register.LIST + 2, 0xAA)
    assert await bus.read_dword(Register.LIST) == 0x11AA_3344

    a, b, _ = _placed(host, 9, 9, 9)
    await host.start(host.product_of(a, b)[0])
    started = get_sim_time("ns")
    await bus.write_dword(Register.CONTROL, format.START | format.INTERRUPT_ENABLE)  # ignored while busy
    assert await bus.read_dword(Register.STATUS) == format.BUSY
    await dut.irq.rising_edge
    elapsed = (get_sim_time("ns") - started) / CLOCK_NS
    assert abs(sum(await bus.read_qwords(Register.COUNTERS, len(CAUSES))) - elapsed) <= 6

    for offset, value, level in [(Register.CONTROL, 0, 0), (Register.CONTROL, 2, 1), (Register.STATUS, format.DONE, 0)]:
        await bus.write_dword(offset, value)
        await ClockCycles(host.bench.clock, 2)
        assert dut.irq.value == level
