"""Jobs for `fft`: a user's signal as frames of integers."""

from __future__ import annotations

import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from systolith.cores.fft_options import FFTRunOptions
from systolith.files.arrays import label_of
from systolith.files.output import check_writable
from systolith.files.signals import Signal, read_signal
from systolith.files.spectra import Spectra, check_plot_file
from systolith.hdl.errors import SystolithError
from systolith.hdl.fft.params import FFTParams
from systolith.hdl.integers import Int
from systolith.sim.beats import Array
from systolith.sim.fft.framing import Transform, drawn_transform
from systolith.sim.fft.model import bin_order, sqnr_db

drawn = drawn_transform


@dataclass(frozen=True, eq=False, kw_only=True)
class SignalTransform(Transform):
    signal: Signal
    options: FFTRunOptions
    notes: dict[str, Any]
    """How the signal became frames of integers."""

    def figures(self, result: Array, cycles: int | None) -> dict[str, Any]:
        return self.notes | super().figures(result, cycles)

    def files(self, result: Array) -> dict[str, tuple[Path, bytes]]:
        if self.options.plot is None:
            return {}
        p, path, sqnr = self.params, Path(self.options.plot), sqnr_db(result, self.exact)
        title = f"{p.points} points, {p.sample} to {p.result}, scale {p.scale}, frames: {len(result)}"
        spectra = Spectra(
            bins=result[:, bin_order(p)],
            exact=self.exact[:, bin_order(p)],
            title=title + ("" if sqnr is None else f", SQNR {sqnr:.1f} dB"),
            real=not np.iscomplexobj(self.signal.samples),
            inverse=bool(self.directions.all()),
            rate=self.options.rate or self.signal.rate,
            centre=self.signal.centre,
        )
        return {"plot": (path, spectra.picture(path, self.options.view))}


def load_signal(
    job_type: type[SignalTransform],
    sizes: Container[int],
    params_type: type[FFTParams],
    given: Mapping[str, Any],
    inputs: Sequence[Any],
    options: FFTRunOptions,
) -> SignalTransform:
    """An array of frames gives `points`, if that is among the core's `sizes`.

    One run of samples is cut into frames, and the last is filled with zeros.
    """
    if options.plot is not None:
        check_plot_file(Path(options.plot))
        check_writable(Path(options.plot), inputs)
    label = label_of(inputs[0], "SAMPLES")
    signal = read_signal(inputs[0], label, format=options.format, channel=options.channel)
    params = _fitted(params_type, sizes, given, signal.samples, label)
    if options.directions and not params.switchable:
        raise SystolithError("--directions needs a core that takes them: add --switchable")

    samples, notes = _integers(signal, params.sample, options.gain, label)
    padding = -len(samples) % params.points
    frames = np.pad(samples, (0, padding)).reshape(-1, params.points)
    inverse = np.resize([letter == "i" for letter in options.directions or "f"], len(frames))
    notes |= {"zeros_added": padding}
    return job_type(params, frames, inverse, signal=signal, options=options, notes=notes)


load = partial(load_signal, SignalTransform, [1 << stages for stages in range(3, 17)])


def _fitted(
    params_type: type[FFTParams], sizes: Container[int], given: Mapping[str, Any], samples: Array, label: str
) -> FFTParams:
    if samples.ndim == 1:
        return params_type(**given)
    length = samples.shape[1]
    if "points" not in given and length in sizes:
        given = {**given, "points": length}
    params = params_type(**given)
    if params.points != length:
        raise SystolithError(
            f"{label} has frames of {length} samples and the core has {params.points} points: "
            "make the two agree, or flatten the array to have it cut into frames"
        )
    return params


def _integers(signal: Signal, kind: Int, gain: float | None, label: str) -> tuple[Array, dict[str, Any]]:
    """The samples in one run, as complex numbers whose parts are of `kind`, and what was done to them."""
    samples = np.ascontiguousarray(signal.samples, complex).ravel()
    if not (finite := np.isfinite(samples)).all():
        where = int(np.argmin(finite))
        raise SystolithError(f"sample {where} of {label} is {signal.samples.flat[where]}: give finite numbers")
    chosen = float(gain or _gain(samples, signal, kind))
    with np.errstate(over="ignore"):
        scaled = samples.view(float) * chosen
    parts = np.rint(scaled)
    if parts.min() < kind.low or parts.max() > kind.high:
        worst = int(np.argmax(np.maximum(parts, -1 - parts)))
        needed = Int.holding(
            *(int(np.clip(edge, -(2**62), 2**62)) for edge in (min(parts.min(), -1), parts.max()))
        ).bits
        fitting = f"--gain {_fitting_gain(samples, kind):g}"
        raise SystolithError(
            f"sample {worst // 2} of {label} comes to {parts[worst]:g}, outside {kind} ({kind.low} to {kind.high}): "
            + (f"use --bits {needed} or {fitting}" if needed <= 32 else f"use {fitting}")
        )
    rounded = bool((parts != scaled).any())
    done = "unchanged" if chosen == 1 and not rounded else f"times {chosen:.10g}, {'rounded' if rounded else 'exact'}"
    return parts.view(complex), {"samples": f"{signal.source}, {done}, as {kind}", "gain": chosen}


def _gain(samples: Array, signal: Signal, kind: Int) -> float:
    """Integers go in as they are. Other fixed-point formats keep their full scale, and floats fill the range."""
    if not samples.any() or ((signal.literal or signal.bits == kind.bits) and (samples == np.rint(samples)).all()):
        return 1
    fitting = _fitting_gain(samples, kind)
    return fitting if signal.bits is None else min(fitting, 2.0 ** (kind.bits - signal.bits))


def _fitting_gain(samples: Array, kind: Int) -> float:
    """The largest power of two that keeps every magnitude inside `kind`, so that not even a bin can saturate."""
    peak = float(np.abs(samples / 2).max()) or math.ulp(0)
    return 2.0 ** min(1000, math.floor(math.log2((kind.high - 3) / 2) - math.log2(peak)))
