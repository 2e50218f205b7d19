"""Each core at sizes and widths that nothing was tuned for, on all three families."""

from __future__ import annotations

from typing import Any

import systolith
from benchmarks.measure import show
from systolith.registry import resolve
from systolith.toolchain.verilog import command_line

DEVICES = ("ecp5-25f", "gw1nr-9", "ice40-up5k")
DESIGNS: list[tuple[str, dict[str, Any]]] = [
    ("mesh", {"rows": 3, "cols": 2, "a_bits": 7, "b_bits": 5, "depth": 100}),
    ("chain", {"size": 5, "a_bits": 11, "b_bits": 6}),
    ("tree", {"size": 7, "a_bits": 3, "b_bits": 13, "max_k": 1000}),
    ("fft", {"points": 32, "bits": 11}),
    ("fft", {"points": 16, "bits": 9, "lanes": 2}),
    ("engine", {"rows": 4, "cols": 2, "a_bits": 5, "depth": 100, "weight_kib": 13, "activation_kib": 3, "axi_bits": 0}),
    ("vector", {"word_bits": 12, "depth": 32}),
    ("matrix-fft", {"radices": "3x5", "bits": 9, "twiddle_bits": 5, "word_bits": 20}),
    ("cluster", {"rows": 1, "cols": 3, "block": 8, "lanes": 1, "a_bits": 5, "axi_bits": 0}),
]


def _cell(core: str, params: dict[str, Any], device: str) -> str:
    report = systolith.synth(core, device=device, **params)
    return f"{report['nextpnr_mhz']:.0f} MHz, {report['luts']:,} LUT, {report['dsps']} DSP"


def main() -> None:
    rows = (
        [f"`{command_line(resolve(core, params)[1])}`", *(_cell(core, params, device) for device in DEVICES)]
        for core, params in DESIGNS
    )
    show("Odd sizes: nextpnr's clock, seed 1", ["Core", *DEVICES], rows)
