"""What each PE and adder of an array did with each beat: read from a trace, and held against the golden model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from systolith.hdl.floats.format import Float
from systolith.hdl.integers import Int, ceil_div, ceil_log
from systolith.sim.floats.convert import from_bits
from systolith.sim.systolic.framing import MeshProduct
from systolith.sim.systolic.model import float_matmul, wrap
from systolith.sim.systolic.tiling import Tiling
from systolith.sim.trace import Trace

_EXACT_DIGITS = 9  # enough to tell any two fp32 values apart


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
    operands: tuple[int | str, ...]
    sum: int | str
    padding: bool
    error: str | None


def shown(value: Any, kind: Int, digits: int = 4) -> Any:
    """An integer as it is, and the bits of a float as the text of its value."""
    return f"{from_bits(np.array(value), kind):.{digits}g}" if isinstance(kind, Float) else value


def difference(what: str, got: Any, want: Any, kind: Int) -> str:
    return f"{what} is {shown(got, kind, _EXACT_DIGITS)}, expected {shown(want, kind, _EXACT_DIGITS)}"


def mesh_units(tiling: Tiling) -> list[list[Unit]]:
    """The rows of PEs, and under a weight-stationary mesh its accumulators.

    A floating-point PE holds only its product, and a row of column sums comes before the accumulators.
    """
    mesh, ws = tiling.mesh, tiling.mesh.dataflow == "ws"

    def element(r: int, c: int) -> Unit:
        title = f"PE({r},{c})" if mesh.cols > 1 else f"PE {r}"
        down, first, end = (0, r if mesh.floats else 0, r + 1) if ws else (r, None, 1)
        return Unit(probe=f"pe_{r}_{c}", title=title, down=down, across=c, first=first, end=end, multiplies=True)

    rows = [[element(r, c) for c in range(mesh.cols)] for r in range(mesh.rows)]
    bank = [Unit(probe=f"total_{c}", title=f"accumulator {c}", across=c, end=mesh.rows) for c in range(mesh.cols)]
    if mesh.floats and mesh.rows > 1:
        roots = (f"adder_{ceil_log(mesh.rows)}_0_{c}" for c in range(mesh.cols))
        rows.append(
            [Unit(probe=at, title=f"column {c}", across=c, first=0, end=mesh.rows) for c, at in enumerate(roots)]
        )
    return rows + [bank] * ws


def tree_units(tiling: Tiling) -> list[list[Unit]]:
    """The multipliers, each level of adders, and the accumulator."""
    size, column = tiling.lanes, "_0" if tiling.mesh.floats else ""

    def adder(level: int, i: int) -> Unit:
        first, end = i << level, min(i + 1 << level, size)
        return Unit(probe=f"adder_{level}_{i}{column}", title=f"adder {i} of level {level}", first=first, end=end)

    return [
        [Unit(probe=f"pe_{i}{column}", title=f"PE {i}", first=i, end=i + 1, multiplies=True) for i in range(size)],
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
        if mesh.floats:
            self._b[job.k :] = mesh.floats.sign_bit
        else:
            # _sums[i, k, j] is the sum of the first k terms of C[i, j].
            self._sums = np.insert(np.cumsum(self._a[:, :, None] * self._b, axis=1), 0, 0, axis=1)
            self._accumulated = wrap(self._sums, job.params.accumulator)

    def operand(self, unit: Unit, name: str, cycle: int) -> int:
        """The operand behind a PE's sum of this cycle: it entered the multiplier a fixed time earlier."""
        probes = self._trace.probes
        lag = probes[f"{unit.probe}.sum"].at - probes[f"{unit.probe}.{name}"].at
        return self._trace.values[f"{unit.probe}.{name}"][max(0, cycle - lag)]

    def steps(self, unit: Unit) -> list[Step]:
        job, at = self._job, self._trace.probes[f"{unit.probe}.sum"].at
        beats = [(taken + at, origin) for taken, origin in self._beats if taken + at < self._trace.cycles]
        if job.mesh.floats and job.mesh.dataflow == "os" and unit.first is None:  # it shows only whole sums
            beats = [(cycle, origin) for cycle, origin in beats if origin[1] + unit.end >= job.k]
        return [self._step(unit, cycle, *origin) for cycle, origin in beats]

    def _expected(self, unit: Unit, i: int, j: int, terms: range) -> int:
        if self._job.mesh.floats:
            return int(float_matmul(self._job.mesh, self._a[None, i, terms], self._b[terms, j, None]).item())
        if unit.first is None:
            return self._accumulated[i, terms.stop, j]
        return self._sums[i, terms.stop, j] - self._sums[i, terms.start, j]

    def _step(self, unit: Unit, cycle: int, i: int, k: int, j: int) -> Step:
        job, i, j = self._job, i + unit.down, j + unit.across
        terms = range(0 if unit.first is None else k + unit.first, k + unit.end)
        total = self._trace.values[f"{unit.probe}.sum"][cycle]
        p, operands = job.params, []
        checks = [("the sum", total, self._expected(unit, i, j, terms), p.result)]
        if unit.multiplies:
            a, b = self.operand(unit, "a", cycle), self.operand(unit, "b", cycle)
            checks[:0] = [("operand a", a, self._a[i, terms[-1]], p.a), ("operand b", b, self._b[terms[-1], j], p.b)]
            operands = [shown(a, p.a), shown(b, p.b)]
        error = next((difference(*check) for check in checks if check[1] != check[2]), None)
        padding = i >= job.m or j >= job.n or terms[-1 if unit.multiplies else 0] >= job.k
        return Step(cycle, i, j, terms, tuple(operands), shown(total, p.result), padding, error)
