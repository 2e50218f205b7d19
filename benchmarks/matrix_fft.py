"""The matrix FFT: cycles and accuracy on its RTL, and its clock and area.

`python -m benchmarks.matrix_fft docs/matrix-fft-error.png` draws the plot of docs/matrix-fft.md, from the golden model.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import systolith
from benchmarks.measure import AREA, area, median_synth, show
from systolith.hdl.matrix_fft.params import MatrixFFTParams
from systolith.sim.backends.choose import play
from systolith.sim.beats import Array
from systolith.sim.fft.model import sqnr_db
from systolith.sim.fft.signals import noise
from systolith.sim.matrix_fft.framing import MatrixTransform

_NM6403_CYCLES = {256: 3994, 512: 8766, 1024: 20041, 2048: 49800}
_DESIGNS: list[dict[str, Any]] = [
    *({"points": points} for points in _NM6403_CYCLES),
    {"points": 256, "twiddle_bits": 16},
    {"radices": "4x4x8x8"},
]
_PLANS = [[256], [16, 16], [4, 8, 8], [4] * 4, [2] * 8]
_TWIDDLE_BITS = range(4, 21)


def _noise(params: Any) -> Array:
    return noise(np.random.default_rng(0), params, (1 << 14) // params.points, bits=15)


def _cycles() -> Iterator[list[str]]:
    for design in _DESIGNS:
        p = MatrixFFTParams(family="ecp5", **design)
        job = MatrixTransform(p, _noise(p))
        recording = play(job, "verilator")
        if difference := recording.difference(job.expected()):
            raise systolith.CheckFailed(difference, {})
        ends = recording.schedule["y"][p.points - 1 :: p.points]
        chip = f"{_NM6403_CYCLES[p.points]:,}" if design.keys() == {"points"} else ""
        cycles = f"{ends[0] + 1:,}", f"{np.diff(ends).max():,}", chip
        sqnr = sqnr_db(job.result(recording.outputs), job.exact)
        yield [str(p.points), p.factors, str(p.twiddle_bits), *cycles, f"{sqnr:.1f}"]


def error_plot(path: str) -> None:
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    whole, relative = figure.subplots(1, 2)
    frames = _noise(MatrixFFTParams(points=256))
    exact = np.fft.fft(frames, norm="forward")

    def sqnr(radices: list[int], bits: int) -> float:
        report = systolith.run("matrix-fft", frames, radices=radices, twiddle_bits=bits, on="model").report
        return float(report["sqnr_db"])

    curves = np.array([[sqnr(radices, bits) for bits in _TWIDDLE_BITS] for radices in _PLANS])
    for radices, curve in zip(_PLANS, curves, strict=True):
        label = f"{'x'.join(map(str, radices))}: {len(radices)} layer{'s' * (len(radices) > 1)}"
        whole.plot(_TWIDDLE_BITS, curve, marker=".", label=label)
        relative.plot(_TWIDDLE_BITS, curve - curves[-1], marker=".")
    whole.axhline(sqnr_db(np.rint(exact), exact) or 0, color="grey", linestyle="--", label="perfect rounding")
    whole.set(ylabel="SQNR, dB", title="256 points, 16-bit input within ±2^14")
    relative.set(ylabel="SQNR above that of radix 2, dB", title="The same, against eight layers")
    for axes in (whole, relative):
        axes.set(xlabel="--twiddle-bits", xticks=_TWIDDLE_BITS[::2])
        axes.grid(alpha=0.3)
    whole.legend()
    figure.savefig(path, dpi=100)


def main() -> None:
    header = ["Points", "Radices", "Coefficient bits", "Cycles, one frame", "Back to back", "NM6403", "SQNR dB"]
    show("Matrix FFT: 16 bits, uniform input within ±2^14", header, _cycles())
    report = median_synth("matrix-fft", seeds=[1])
    row = ["1024", *area(report), f"{report['peak_msamples_per_s']:.1f}"]
    show("Matrix FFT: clock and area", ["Points", *AREA, "MS/s"], [row])


if __name__ == "__main__":
    error_plot(sys.argv[1])
