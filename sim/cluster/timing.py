"""The cluster's work on a product, worked out from its shape."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from systolith.hdl.cluster.params import ClusterParams
from systolith.hdl.integers import ceil_div


@dataclass(frozen=True)
class Step:
    """The grid multiplies A (m x k) by B (k x n), which are no larger than its tile."""

    params: ClusterParams
    m: int
    k: int
    n: int

    @property
    def passes(self) -> int:
        return min(self.k, self.params.block)

    @property
    def pass_terms(self) -> int:
        p = self.params
        return min(self.m, p.block) * ceil_div(min(self.n, p.block), p.lanes)

    @property
    def pass_cycles(self) -> int:
        return max(self.pass_terms, self.params.shortest_pass)

    def load_cycles(self, line: int = 0) -> int:
        """With `line` cycles lost on each line."""
        lanes = self.params.link_lanes
        return self.m * (ceil_div(self.k, lanes) + line) + self.k * (ceil_div(self.n, lanes) + line)

    def drain_cycles(self, line: int = 0) -> int:
        return self.m * (ceil_div(self.n, self.params.result_lanes) + line)


def cuts(length: int, size: int) -> list[tuple[int, int]]:
    """How many pieces there are of each length: the whole ones, then any remainder."""
    return [(count, piece) for count, piece in ((length // size, size), (1, length % size)) if count and piece]


def steps(p: ClusterParams, m: int, k: int, n: int) -> Iterator[tuple[int, Step]]:
    """Each shape of step in a product, and how often it comes."""
    for (down, rows), (deep, terms), (across, cols) in product(cuts(m, p.tile.m), cuts(k, p.tile.k), cuts(n, p.tile.n)):
        yield down * deep * across, Step(p, rows, terms, cols)
