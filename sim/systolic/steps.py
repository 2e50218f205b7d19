"""What each PE and adder of an array did with each beat: read from a trace, and held against the golden model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from systolith.hdl.integers import ceil_div, ceil_log
from systolith.sim.systolic.framing import MeshProduct
from systolith.sim.systolic.model import wrap
from systolith.sim.systolic.tiling import Tiling
from systolith.sim.trace import Trace


@dataclass(frozen=True, kw_only=True)
class Unit:
    """A part with a probed sum. For a beat that starts at (i, k, j), it works for C[i + down, j + across].

    Its sum covers the terms from k + `first`, or from 0 if it accumulates, up to but not including k + `end`.
    """

    probe: str
    title: str
    down: int = 0
    across: int = 0
    first: int | None = None
    end: int = 1
    multiplies: bool = False


class Step(NamedTuple):
    """A unit's work on one beat, in the `cycle` that its sum appears. `error` says how it left the golden model."""

    cycle: int
    i: int
    j: int
    terms: range
    operands: tuple[int, ...]
    sum: int
    padding: bool
    error: str | None


def mesh_units(tiling: Tiling) -> list[list[Unit]]:
    """The rows of PEs, and under a weight-stationary mesh its accumulators."""
    mesh, ws = tiling.mesh, tiling.mesh.dataflow == "ws"

    def element(r: int, c: int) -> Unit:
        title = f"PE({r},{c})" if mesh.cols > 1 else f"PE {r}"
        down, first, end = (0, 0, r + 1) if ws else (r, None, 1)
        return Unit(probe=f"pe_{r}_{c}", title=title, down=down, across=c, first=first, end=end, multiplies=True)

    rows = [[element(r, c) for c in range(mesh.cols)] for r in range(mesh.rows)]
    bank = [Unit(probe=f"total_{c}", title=f"accumulator {c}", across=c, end=mesh.rows) for c in range(mesh.cols)]
    return rows + [bank] * ws


def tree_units(tiling: Tiling) -> list[list[Unit]]:
    """The multipliers, each level of adders, and the accumulator."""
    size = tiling.lanes

    def adder(level: int, i: int) -> Unit:
        first, end = i << level, min(i + 1 << level, size)
        return Unit(probe=f"adder_{level}_{i}", title=f"adder {i} of level {level}", first=first, end=end)

    return [
        [Unit(probe=f"pe_{i}", title=f"PE {i}", first=i, end=i + 1, multiplies=True) for i in range(size)],
        *([adder(level, i) for i in range(ceil_div(size, 1 << level))] for level in range(1, ceil_log(size) + 1)),
        [Unit(probe="total_0", title="accumulator", end=size)],
    ]


class Reader:
    """The golden model gives only what a step should have been. All that a step holds comes from the trace."""

    def __init__(self, job: MeshProduct, trace: Trace) -> None:
        self._job, self._trace = job, trace
        self._beats = list(zip(trace.handshakes["a"], job.origins().tolist(), strict=False))
        mesh, k = job.mesh, job.tiling.steps * job.tiling.span
        self._a = np.pad(job.a.astype(np.int64), ((0, mesh.rows), (0, k - job.k))).astype(object)
        self._b = np.pad(job.b.astype(np.int64), ((0, k - job.k), (0, mesh.cols))).astype(object)
        # _sums[i, k, j] is the sum of the first k terms of C[i, j].
        self._sums = np.insert(np.cumsum(self._a[:, :, None] * self._b, axis=1), 0, 0, axis=1)
        self._accumulated = wrap(self._sums, job.params.accumulator)

    def operand(self, unit: Unit, name: str, cycle: int) -> int:
        """The operand behind a PE's sum of this cycle: it entered the multiplier a fixed time earlier."""
        probes = self._trace.probes
        lag = probes[f"{unit.probe}.sum"].at - probes[f"{unit.probe}.{name}"].at
        return self._trace.values[f"{unit.probe}.{name}"][max(0, cycle - lag)]

    def steps(self, unit: Unit) -> list[Step]:
        at = self._trace.probes[f"{unit.probe}.sum"].at
        return [
            self._step(unit, taken + at, *origin) for taken, origin in self._beats if taken + at < self._trace.cycles
        ]

    def _step(self, unit: Unit, cycle: int, i: int, k: int, j: int) -> Step:
        job, i, j = self._job, i + unit.down, j + unit.across
        terms = range(0 if unit.first is None else k + unit.first, k + unit.end)
        total = self._trace.values[f"{unit.probe}.sum"][cycle]
        if unit.first is None:
            checks = [("the sum", total, self._accumulated[i, terms.stop, j])]
        else:
            checks = [("the sum", total, self._sums[i, terms.stop, j] - self._sums[i, terms.start, j])]
        if unit.multiplies:
            a, b = self.operand(unit, "a", cycle), self.operand(unit, "b", cycle)
            checks[:0] = [("operand a", a, self._a[i, terms[-1]]), ("operand b", b, self._b[terms[-1], j])]
        error = next((f"{what} is {got}, expected {want}" for what, got, want in checks if got != want), None)
        padding = i >= job.m or j >= job.n or terms[-1 if unit.multiplies else 0] >= job.k
        return Step(cycle, i, j, terms, (a, b) if unit.multiplies else (), total, padding, error)
