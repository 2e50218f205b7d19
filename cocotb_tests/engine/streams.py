"""Tests of an engine or a cluster behind streams."""

from __future__ import annotations

from typing import Any

import cocotb
import numpy as np
from cocotb.triggers import ClockCycles

from systolith.cocotb_tests.bench import Stalls
from systolith.cocotb_tests.engine.common import check_random, load_step
from systolith.cocotb_tests.engine.hosts import Step, start_host
from systolith.hdl.engine.format import COUNTERS, FIELDS, Kind
from systolith.sim.beats import Beats

_WAITS = (200, 600)


@cocotb.test()
async def causes(dut: Any) -> None:
    """A longer wait for a descriptor, for an operand or for the host to take a result adds to that one counter."""
    host = await start_host(dut)
    one = np.ones((1, 1), int)
    steps = [load_step(host, kind, one, 0, 0) for kind in (Kind.LOAD_A, Kind.LOAD_B)]
    steps.append(Step(Kind.MULTIPLY, 0, {"m": 1, "k": 1, "n": 1}))
    words, bench = host.words(steps), host.bench
    await host.run(steps)  # straight after a reset, the source starts a cycle sooner
    for cause, cut in (("sequencing", len(FIELDS) // 2), ("reading", len(FIELDS)), ("draining", 1)):
        counters = []
        for wait in _WAITS:
            bench.stall(result=Stalls(first=wait * (cause == "draining")))
            bench.send({"command": Beats.packets(words[:cut])})
            await ClockCycles(bench.clock, 1 + wait * (cause != "draining"))
            bench.send({"command": Beats.packets(words[cut:])})
            report = (await bench.receive({"report": 1 + len(COUNTERS)}, 2 * wait))["report"]
            counters.append(dict(zip(("fault", *COUNTERS), report.data.ravel().tolist(), strict=True)))
        short, long = counters
        assert long == short | {cause: short[cause] + _WAITS[1] - _WAITS[0]}, f"{cause}: {short} became {long}"


@cocotb.test()
async def slow_host(dut: Any) -> None:
    """While the host takes no result, the queue fills and the work waits."""
    host = await start_host(dut)
    host.bench.stall(result=Stalls(0.5, first=3 * _WAITS[1]))
    await check_random(host, 72, 1, 2 * host.params.port("result").lanes)
