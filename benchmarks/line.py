"""The chain and the tree: cycles, clock and area."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.measure import AREA, area, cycle_rows, median_synth, show

_DESIGNS: dict[str, dict[str, Any]] = {
    "chain of 32": {"core": "chain", "size": 32},
    "tree of 32, x held": {"core": "tree", "size": 32},
    "tree of 32, x broadcast": {"core": "tree", "size": 32, "vector": "broadcast"},
}

_SHAPES = [(32, 32), (100, 37), (1, 4096), (512, 512)]


def _cycles() -> Iterator[list[str]]:
    rng = np.random.default_rng(0)
    operands = [(rng.integers(-128, 128, (m, k)), rng.integers(-128, 128, k)) for m, k in _SHAPES]
    return cycle_rows(_DESIGNS, operands)


def _clocks() -> Iterator[list[str]]:
    for name, design in _DESIGNS.items():
        report = median_synth(**design)
        yield [name, *area(report), f"{report['peak_gmac_per_s']:.2f}"]


def main() -> None:
    show("Chain and tree: cycles (utilisation), MxK", ["Design", *(f"{m}x{k}" for m, k in _SHAPES)], _cycles())
    show("Chain and tree: clock and area, int8 on ECP5-85F", ["Design", *AREA, "GMAC/s"], _clocks())
