"""The cluster's work on a product, worked out from its shape."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from typing import NamedTuple

from systolith.hdl.cluster.params import ClusterParams
from systolith.hdl.engine.format import FIELDS
from systolith.hdl.integers import ceil_div
from systolith.hdl.stream.plan import QUEUE_LATENCY

# The sequencer's part, in cycles.
_ISSUE = len(FIELDS) + 6  # from a descriptor's first word to the start of its step, if nothing holds it up
_NOTICE = 3  # from the walker's taking a multiply to the start of the load that waited for that
_CLOSING = 9  # what the counters add after the last result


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


class _Moment(NamedTuple):
    """The first cycles in which a descriptor, a multiply, a pass, and a pass that makes results can start."""

    descriptor: int
    multiply: int
    next_pass: int
    last_pass: int


def _repeat(work: Callable[[_Moment], _Moment], times: int, now: _Moment) -> _Moment:
    """Once the units stand to each other as they did before, whole periods are skipped."""
    seen: dict[tuple[int, ...], tuple[int, int]] = {}
    while times:
        phase = tuple(max(0, cycle - now.descriptor) for cycle in now)
        if phase in seen:
            earlier, then = seen[phase]
            periods, times = divmod(times, earlier - times)
            now, seen = _Moment(*(cycle + periods * (now.descriptor - then) for cycle in now)), {}
        else:
            seen[phase] = times, now.descriptor
            now, times = work(now), times - 1
    return now


@dataclass(frozen=True)
class Timing:
    """A product on the streams of a cluster, when nothing stalls. It is exact for a cluster without a cascade."""

    params: ClusterParams
    m: int
    k: int
    n: int

    @property
    def reads(self) -> tuple[int, int]:
        """The elements of A and of B that enter the grid."""
        tile = self.params.tile
        return self.m * self.k * ceil_div(self.n, tile.n), self.k * self.n * ceil_div(self.m, tile.m)

    def _step(self, step: Step, finishes: bool, now: _Moment) -> _Moment:
        p = self.params
        loaded = now.descriptor + _ISSUE + step.load_cycles() + 2 * (2 + _ISSUE)
        taken = max(loaded + 1, now.multiply)
        last_pass = max(taken + 1, now.next_pass) + (step.passes - 1) * step.pass_cycles
        last_pass = max(last_pass, now.last_pass * finishes)
        ended = last_pass + step.pass_terms
        drained = ended + p.sum_latency + step.drain_cycles() if finishes else now.last_pass
        return _Moment(max(loaded + 1, taken + _NOTICE - _ISSUE), ended, last_pass + p.shortest_pass, drained)

    def _tile(self, m: int, n: int, now: _Moment) -> _Moment:
        p = self.params
        whole, rest = divmod(self.k - 1, p.tile.k)
        now = _repeat(partial(self._step, Step(p, m, p.tile.k, n), False), whole, now)
        return self._step(Step(p, m, rest + 1, n), True, now)

    def _row(self, m: int, now: _Moment) -> _Moment:
        for count, n in cuts(self.n, self.params.tile.n):
            now = _repeat(partial(self._tile, m, n), count, now)
        return now

    @property
    def _way_out(self) -> int:
        return self.params.merge_latency + 2 + QUEUE_LATENCY

    @cached_property
    def cycles(self) -> int:
        """The sum of the counters."""
        now = _Moment(0, 0, 0, 0)
        for count, m in cuts(self.m, self.params.tile.m):
            now = _repeat(partial(self._row, m), count, now)
        return now.last_pass + self._way_out + _CLOSING

    @property
    def latency(self) -> int:
        """The cycle of the first result."""
        m, n = min(self.m, self.params.tile.m), min(self.n, self.params.tile.n)
        return self._tile(m, n, _Moment(0, 0, 0, 0)).multiply + self.params.sum_latency + self._way_out
