"""The vector unit: MACs a clock by width, counted on its RTL, and its clock and area."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

import systolith
from benchmarks.measure import AREA, area, median_synth, show

# The widths of x, w and the sums, and the NM6403's published MACs a clock.
_WIDTHS = [(1, 1, 7, ""), (2, 2, 7, "288"), (4, 4, 12, ""), (8, 8, 21, "24"), (16, 16, 32, ""), (32, 32, 64, "1")]
_VECTORS, _TILES = 256, 4


def _rates() -> Iterator[list[str]]:
    rng = np.random.default_rng(0)
    for x_bits, w_bits, out_bits, chip in _WIDTHS:
        k, n = _TILES * (64 // x_bits), _TILES * (64 // out_bits)
        x = rng.integers(-(1 << x_bits - 1), 1 << x_bits - 1, (_VECTORS, k))
        w = rng.integers(-(1 << w_bits - 1), 1 << w_bits - 1, (k, n))
        report = systolith.run("vector", x, w, x_bits=x_bits, w_bits=w_bits, out_bits=out_bits, wrap=True).report
        peak, cycles = report["macs_per_cycle"], report["cycles"]
        widths = map(str, (x_bits, w_bits, out_bits))
        yield [*widths, f"{_VECTORS}x{k}x{n}", f"{cycles:,}", str(peak), f"{report['macs'] / cycles:.1f}", chip]


def _clocks() -> Iterator[list[str]]:
    for bits in (16, 64):
        yield [str(bits), *area(median_synth("vector", word_bits=bits, seeds=[1]))]


def main() -> None:
    header = ["x bits", "w bits", "Sum bits", "MxKxN", "Cycles", "Peak MACs a clock", "Over the whole run", "NM6403"]
    show("Vector unit: MACs a clock", header, _rates())
    show("Vector unit: clock and area", ["Word bits", *AREA], _clocks())
