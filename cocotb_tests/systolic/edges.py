"""More tests of the meshes, for inputs that the framing never makes."""

from __future__ import annotations

import itertools
from typing import Any

import cocotb
import numpy as np

from systolith.cocotb_tests.bench import Bench
from systolith.cocotb_tests.systolic.products import random_matrix, random_operands
from systolith.sim.beats import Beats
from systolith.sim.systolic.framing import as_mesh, mesh_product


@cocotb.test()
async def lanes_past_k(dut: Any) -> None:
    """A weight-stationary mesh ignores the lanes of A past K, whatever they and the port of B hold."""
    bench = await Bench.start(dut)
    p = bench.params
    if p.core != "mesh" or p.dataflow != "ws":
        return
    for k in sorted({1, p.rows // 2 + 1, p.rows + 1, 2 * p.rows - 1}):
        a, b = random_operands(bench.rng, p, 3, k, p.cols)
        job, noisy = mesh_product(p, a, b), np.hstack([a, random_matrix(bench.rng, p.a, (3, -len(b) % p.rows))])
        bench.send(job.inputs() | {"a": mesh_product(p, noisy, np.ones((noisy.shape[1], p.cols))).inputs()["a"]})
        outputs = await bench.receive(job.counts(), patience=job.cycles + 20)
        assert not (difference := outputs["c"].difference(job.expected()["c"])), f"K is {k}: {difference}"


@cocotb.test()
async def passes_of_every_height(dut: Any) -> None:
    """Two passes are flagged if their heights differ in any one bit, and not if they agree."""
    bench = await Bench.start(dut)
    p = as_mesh(bench.params)
    if p.dataflow != "ws":
        return
    ends = [0, *(1 << bit for bit in range(min(6, (p.depth - 1).bit_length())))]
    misframed = p.port("c").user_value(misframed=1)

    def zeros(port: str, *lengths: int) -> Beats:
        kind = bench.params.port(port)
        return Beats.join([Beats.packets(np.zeros((length, kind.lanes), int)) for length in lengths])

    for first, second in itertools.chain.from_iterable({(end, end), (end, 0), (0, end)} for end in ends):
        bench.send({"a": zeros("a", first + 1, second + 1), "b": zeros("b", p.rows + 1)})
        outputs = await bench.receive({"c": second + 1}, patience=4 * (p.latency + p.min_period))
        flagged = bool(outputs["c"].user[-1] & misframed)
        assert flagged == (first != second), f"passes of {first + 1} and {second + 1} rows: misframed is {flagged}"
