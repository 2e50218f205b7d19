"""Tests of an engine that runs networks."""

from __future__ import annotations

from typing import Any

import cocotb
import numpy as np

from systolith.cocotb_tests.bench import OFTEN
from systolith.cocotb_tests.engine.hosts import Step, start_host
from systolith.hdl.engine.format import Fault, Kind
from systolith.sim.network.framing import inference
from systolith.sim.network.graph import Window
from systolith.sim.network.program import TooLarge, compile_network
from systolith.sim.network.samples import RandomNetwork


@cocotb.test()
async def networks(dut: Any) -> None:
    """Every kind of layer, in small networks with no reset between them. Those too large to hold are left out."""
    host = await start_host(dut)
    p, shape, ran = host.params, (4, 5, 3), 0
    first, second, third, fourth = (RandomNetwork(seed, shape) for seed in host.rng.integers(1 << 30, size=4))
    padded = Window(shape, (3, 3), padding=(1, 1, 1, 1))
    for sample in (
        first.dense(3),
        second.conv(padded, p.cols + 1).maximum().dense(p.cols + 2),
        third.pooled(2).depthwise().average().amplify(),
        fourth.residual(),
    ):
        try:
            program = compile_network(sample.network(), p)
        except TooLarge:
            continue
        job, word = inference(program, sample.inputs(1)), program.input_address // p.rows
        loads = [*job.loads(Kind.LOAD_B, program.weights.tobytes(), 0)]
        loads += job.loads(Kind.LOAD_A, job.stored.tobytes(), word)
        steps = [Step.of(step, np.frombuffer(content, np.uint8)[None]) for step, content in loads]
        run = await host.run([*steps, *map(Step.of, program.blocks), *(Step.of(step) for step, _, _ in job.copies())])
        assert run.fault == Fault.NONE, run.fault.name
        assert np.concatenate(run.results, axis=None).tolist() == job.sums[0].tolist(), list(sample.tensors)
        host.stall(OFTEN)
        ran += 1
    assert ran, "the memories are too small for any network"
