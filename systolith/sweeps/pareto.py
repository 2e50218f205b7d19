"""The designs of a sweep, and those that no other beats."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from systolith.sweeps.points import Point
from systolith.sweeps.results import Figures


@dataclass(frozen=True, kw_only=True)
class Design:
    """One set of parameters on one device. It stands by the seed with the median clock: `index` is that point's."""

    index: int
    given: dict[str, Any]
    device: str
    unit: str
    throughput: float
    spread: tuple[float, float]
    """The lowest and highest throughput of its seeds."""
    luts: int
    dsps: int


def _throughput(figures: Figures) -> tuple[str, float]:
    """The core's first rate, or its clock if it has none."""
    return next(iter(figures["rates"].items()), ("fmax_mhz", figures["fmax_mhz"]))


def designs_of(points: Sequence[Point], results: Sequence[Figures]) -> list[Design]:
    seeds = defaultdict(list)
    for index, (point, figures) in enumerate(zip(points, results, strict=True)):
        if "error" not in figures:
            seeds[point.device, *point.given.values()].append(index)
    designs = []
    for indices in seeds.values():
        indices.sort(key=lambda index: results[index]["nextpnr_mhz"])
        median = indices[(len(indices) - 1) // 2]
        point, figures = points[median], results[median]
        (unit, rate), (_, low), (_, high) = (_throughput(results[i]) for i in (median, indices[0], indices[-1]))
        designs.append(
            Design(
                index=median,
                given=point.given,
                device=point.device,
                unit=unit,
                throughput=rate,
                spread=(low, high),
                luts=figures["luts"],
                dsps=figures["dsps"],
            )
        )
    return designs


def front(designs: Iterable[Design], costs: Sequence[str] = ("luts", "dsps")) -> list[Design]:
    """Those that no other on the same device equals or betters in throughput and every cost, and betters in one."""

    def score(design: Design) -> tuple[float, ...]:
        return -design.throughput, *(getattr(design, cost) for cost in costs)

    def beats(one: Design, other: Design) -> bool:
        comparable = (one.device, one.unit) == (other.device, other.unit) and score(one) != score(other)
        return comparable and all(mine <= theirs for mine, theirs in zip(score(one), score(other), strict=True))

    kept: list[Design] = []
    for design in sorted(designs, key=score):  # whatever beats a design comes before it
        if not any(beats(rival, design) for rival in kept):
            kept.append(design)
    return kept
