"""The engine: share of peak through its AXI master, the speed of its simulation, and its clock."""

from __future__ import annotations

import time
from collections.abc import Iterator

import systolith
from benchmarks.measure import AREA, area, median_synth, operands, show

_SHAPES = [(256, 256, 256), (512, 512, 512), (256, 256, 4096), (1000, 64, 784), (100, 37, 53), (1, 1024, 1024)]


def _products() -> Iterator[list[str]]:
    systolith.run("engine", *operands(1, 1, 1))  # builds the simulator
    for shape in _SHAPES:
        a, b = operands(*shape)
        start = time.perf_counter()
        report = systolith.run("engine", a, b).report
        seconds = time.perf_counter() - start
        cause = report["bottleneck"].split(":")[0]
        yield [
            "x".join(map(str, shape)),
            f"{report['cycles']:,}",
            f"{report['utilisation']:.2%}",
            cause,
            f"{report['cycles'] / seconds:,.0f}",
        ]


def main() -> None:
    header = ["MxNxK", "Cycles", "Of peak", "Largest loss", "Simulated cycles a second"]
    show("Engine: 16x16, 128-bit AXI, 32 cycles of latency", header, _products())
    designs = {"Default": False, "With `--networks`": True}
    reports = {name: median_synth("engine", seeds=[1], networks=on) for name, on in designs.items()}
    rows = ([name, *area(report), f"{report['peak_gmac_per_s']:.1f}"] for name, report in reports.items())
    show("Engine: clock and area", ["Design", *AREA, "GMAC/s"], rows)
