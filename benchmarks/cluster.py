"""The cluster: share of peak through its AXI master, its clock, and a large grid against the golden model."""

from __future__ import annotations

from typing import Any

import numpy as np

import systolith
from benchmarks.measure import AREA, area, median_synth, operands, show
from systolith.registry import resolve
from systolith.toolchain.verilog import command_line

_FP32 = {"format": "fp32"}
_PRODUCTS: list[tuple[dict[str, Any], tuple[int, int, int]]] = [
    (_FP32, (512, 512, 512)),
    (_FP32, (256, 256, 1024)),
    (_FP32, (128, 128, 128)),
    (_FP32, (200, 200, 200)),
    ({"rows": 8, "cols": 8}, (512, 512, 512)),
    ({"rows": 8, "cols": 8}, (300, 290, 70)),
    (_FP32 | {"rows": 8, "cols": 8}, (256, 256, 256)),
]


def _product(params: dict[str, Any], m: int, n: int, k: int) -> list[str]:
    """`run` fails unless every bit of C is the golden model's."""
    rng = np.random.default_rng(0)
    a, b = (rng.standard_normal((m, k)), rng.standard_normal((k, n))) if "format" in params else operands(m, n, k)
    report = systolith.run("cluster", a, b, **params).report
    cells = [f"{report['cycles']:,}", f"{report['utilisation']:.2%}", report["bottleneck"].split(":")[0]]
    return [f"`{command_line(resolve('cluster', params)[1])}`", f"{m}x{n}x{k}", *cells]


def main() -> None:
    show(
        "Cluster: 128-bit AXI, 32 cycles of latency",
        ["Design", "MxNxK", "Cycles", "Of peak", "Largest loss"],
        (_product(params, *shape) for params, shape in _PRODUCTS),
    )
    report = median_synth("cluster", seeds=[1], rows=2, cols=2, format="fp32")
    show(
        "Cluster: clock and area",
        ["Design", *AREA, "GFLOP/s"],
        [["2x2 cores, fp32", *area(report), f"{report['peak_gflop_per_s']:.1f}"]],
    )
