"""The FFT: accuracy and cycles on its RTL, clock and area, and the time to generate it."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

import systolith
from benchmarks.measure import AREA, DATA, area, median_synth, show
from systolith.hdl.fft.params import FFTParams
from systolith.hdl.stream.axis import AxisTop
from systolith.sim.fft.model import reference, sqnr_db
from systolith.sim.fft.signals import noise
from systolith.toolchain.verilog import convert

_REVERSED: dict[str, Any] = {"order": "reversed"}
_DESIGNS: dict[str, dict[str, Any]] = {
    "1024 points": {},
    "1024 points, inferred multipliers and RAM": {"family": "generic", "seeds": [1]},
    "1024 points, natural order": {"order": "natural", "seeds": [1]},
    "1024 points, 4 lanes": {"lanes": 4},
    "256 points, iCE40 UP5K": {"points": 256, "device": "ice40-up5k"},
    "32 points, 8 bits, Gowin GW1NR-9": {"points": 32, "bits": 8, "device": "gw1nr-9", "seeds": [1]},
}

_SAMPLES = 1 << 19
_RECORDINGS = {"yes_1000ms.wav": 256, "no_1000ms.wav": 256, "adsb_modes1.cu8": 1024}


def _accuracy() -> Iterator[list[str]]:
    for points in (256, 1024):
        params = FFTParams(points=points, order="reversed", family="ecp5")
        frames = noise(np.random.default_rng(0), params, _SAMPLES // points, bits=15)
        bins, exact = systolith.run(params, frames), reference(params, frames, False)
        report, mean = bins.report, (bins - exact).mean()
        yield [
            str(points),
            f"{report['sqnr_db']:.2f}",
            f"{sqnr_db(np.rint(exact), exact):.2f}",
            f"{max(abs(mean.real), abs(mean.imag)):.4f}",
            f"{report['max_error_lsb']:.2f}",
            f"{report['cycles'] - _SAMPLES:,}",
        ]


def _recordings() -> Iterator[list[str]]:
    for name, points in _RECORDINGS.items():
        if (path := DATA / "signals" / name).exists():
            report = systolith.run("fft", path, points=points, order="reversed", family="ecp5").report
            figures = f"{report['sqnr_db']:.1f}", f"{report['max_error_lsb']:.2f}", str(report["overflow_frames"])
            yield [name, str(points), report["samples"], *figures]


def _generation() -> Iterator[list[str]]:
    for params in (FFTParams(), FFTParams(points=65536), FFTParams(points=65536, family="ecp5")):
        start = time.perf_counter()
        convert(AxisTop(params), "fft")  # `generate` would answer from its cache
        yield [f"{params.points:,}", params.family, f"{time.perf_counter() - start:.1f}"]


def _clocks() -> Iterator[list[str]]:
    for name, design in _DESIGNS.items():
        report = median_synth("fft", **_REVERSED | design)
        rate = report["peak_msamples_per_s"]
        yield [name, *area(report), f"{rate:.0f}", f"{rate / report['dsps']:.1f}"]


def main() -> None:
    errors = ["Mean error, LSB", "Largest error, LSB"]
    header = ["Points", "SQNR dB", "Perfect rounding dB", *errors, "Latency, cycles"]
    show("FFT: 16 bits, scaled, reversed order, uniform input within ±2^14", header, _accuracy())
    header = ["Recording", "Points", "Samples", "SQNR dB", errors[1], "Saturated frames"]
    show("FFT: recordings", header, _recordings())
    show("FFT: generating the Verilog, natural order", ["Points", "Family", "Seconds"], _generation())
    show("FFT: clock and area, 16 bits, scaled, reversed order", ["Design", *AREA, "MS/s", "MS/s per DSP"], _clocks())
