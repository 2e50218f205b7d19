"""How a product is cut up for an array, and what it then costs. Closed formulas, so any size is answered at once."""

from __future__ import annotations

from dataclasses import dataclass

from systolith.hdl.integers import ceil_div
from systolith.hdl.systolic.params import MeshParams


@dataclass(frozen=True)
class Tiling:
    """A (m x k) times B (k x n) on `mesh`. Each block of A's rows meets each panel of B's columns in turn."""

    mesh: MeshParams
    m: int
    k: int
    n: int

    @property
    def lanes(self) -> int:
        """Terms of K in a beat of B: one, except in a tree."""
        return self.mesh.port("b").lanes // self.mesh.cols

    @property
    def span(self) -> int:
        """Terms of K in a beat of A."""
        return self.lanes * (self.mesh.rows if self.mesh.dataflow == "ws" else 1)

    @property
    def steps(self) -> int:
        """Passes (ws) or beats (os) that cover K."""
        return ceil_div(self.k, self.span)

    @property
    def panels(self) -> int:
        return ceil_div(self.n, self.mesh.cols)

    @property
    def blocks(self) -> int:
        return ceil_div(self.m, self.mesh.depth if self.mesh.dataflow == "ws" else self.mesh.rows)

    @property
    def runs(self) -> list[tuple[int, int]]:
        """Runs of (blocks, rows in each). In ws the blocks are even, because a short one would wait for its weights."""
        if self.mesh.dataflow == "os":
            return [(self.blocks, self.mesh.rows)]
        height, taller = divmod(self.m, self.blocks)
        return [run for run in ((taller, height + 1), (self.blocks - taller, height)) if run[0]]

    def period(self, height: int) -> int:
        """Cycles that a block of `height` rows spends on one panel."""
        if self.mesh.dataflow == "os":
            return max(self.steps, self.mesh.min_period)
        return self.steps * max(height, self.mesh.min_period)

    def wait(self, height: int) -> int:
        """Cycles from the first input beat to the first output beat, were the first block `height` rows tall."""
        if self.mesh.dataflow == "os":
            return self.steps - 1 + self.mesh.latency
        # The first tile loads before anything else can happen, and only the last pass gives results.
        return self.mesh.rows + (self.steps - 1) * max(height, self.mesh.min_period) + self.mesh.latency

    @property
    def latency(self) -> int:
        """Cycles from the first input beat to the first output beat."""
        return self.wait(self.runs[0][1])

    @property
    def cycles(self) -> int:
        """From the first input beat to the last output beat, both included."""
        busy, last = sum(blocks * self.panels * self.period(height) for blocks, height in self.runs), self.runs[-1][1]
        return busy - self.period(last) + self.wait(last) + last

    @property
    def reads(self) -> tuple[int, int]:
        """Elements of A, and of B, that enter the core. Padding is not read from anywhere."""
        return self.m * self.k * self.panels, self.k * self.n * self.blocks
