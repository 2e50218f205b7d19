"""Reads a trace of the cluster: when each block reached each core, was multiplied there, and left."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product

import numpy as np

from systolith.hdl.integers import ceil_div
from systolith.sim.beats import Array
from systolith.sim.cluster.framing import ClusterProduct
from systolith.sim.cluster.model import running_sums
from systolith.sim.cluster.timing import Step
from systolith.sim.floats.convert import from_bits
from systolith.sim.trace import Trace


@dataclass(frozen=True)
class Visit:
    """Block (i, k) of A meets block (k, j) of B. The lists have a cycle for each word or term."""

    i: int
    k: int
    j: int
    a_words: list[int]
    b_words: list[int]
    terms: list[int]
    results: list[int]
    """Empty unless this visit finishes the block of C."""
    error: tuple[int, str] | None
    """The first sum that differs from the golden model's at the end of the visit, and its cycle."""


class Events:
    """Cycle 0 is the first that the counters count."""

    def __init__(self, job: ClusterProduct, trace: Trace) -> None:
        self.job, self.params = job, job.engine
        running = np.flatnonzero(trace.values["running"])
        self.cycles, self._values = len(running), {name: cycles[running[0] :] for name, cycles in trace.values.items()}

    def _cycles_of(self, probe: str, bit: int) -> Iterator[int]:
        return (cycle for cycle, value in enumerate(self._values[probe]) if value >> bit & 1)

    def visits(self, row: int, col: int) -> list[Visit]:
        """Those of one place of the grid, without the steps in which it lies outside C."""
        job, p, tile, visits = self.job, self.params, self.params.tile, []
        a, b, terms = (self._cycles_of(f"{row},{col}.events", bit) for bit in range(3))
        tags = list(zip(self._values["merged.row"], self._values["merged.col"], strict=True))
        results = (cycle for cycle in self._cycles_of("merged", 0) if tags[cycle] == (row, col))
        for top, left, start in product(range(0, job.m, tile.m), range(0, job.n, tile.n), range(0, job.k, tile.k)):
            step = Step(p, min(tile.m, job.m - top), min(tile.k, job.k - start), min(tile.n, job.n - left))
            m, n = (max(0, min(p.block, size - place * p.block)) for size, place in ((step.m, row), (step.n, col)))
            counts = (
                m * ceil_div(step.k, p.link_lanes),
                step.k * ceil_div(n, p.link_lanes),
                step.passes * step.pass_terms,
                m * ceil_div(n, p.result_lanes) * (start + step.k == job.k),
            )
            seen = [list(islice(cycles, count)) for cycles, count in zip((a, b, terms, results), counts, strict=True)]
            if m and n and seen[2]:
                i, j, end = top + row * p.block, left + col * p.block, start + step.k
                golden = running_sums(p, job.a[i : i + m, :end], job.b[:end, j : j + n])
                error = self._error(f"{row},{col}.sums", seen[2][-step.pass_terms :], step, golden, (i, j))
                visits.append(
                    Visit(i // p.block, start // tile.k, j // p.block, seen[0], seen[1], seen[2], seen[3], error)
                )
        return visits

    def _error(
        self, probe: str, last_pass: list[int], step: Step, golden: Array, corner: tuple[int, int]
    ) -> tuple[int, str] | None:
        p, bits = self.params, self.params.accumulator.bits
        groups = ceil_div(min(step.n, p.block), p.lanes)
        for (i, j), expected in np.ndenumerate(golden):
            cycle = last_pass[i * groups + j // p.lanes] + p.sum_latency
            got = self._values[probe][cycle] >> j % p.lanes * bits
            if (got - int(expected)) % (1 << bits):
                got = (got - p.accumulator.low) % (1 << bits) + p.accumulator.low
                shown = from_bits(np.array([got, expected])) if p.floats else (got, expected)
                return cycle, f"the sum for C[{corner[0] + i},{corner[1] + j}] is {shown[0]}, expected {shown[1]}"
        return None
