"""The FFT's golden model, and the floating-point transform that it is held to.

The model is decimation in frequency on whole arrays of integers. Sums and products are exact, and each is then
rounded to the word that the parameters give for it. Complex integers travel as complex128, which holds them exactly.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from systolith.hdl.fft.params import FFTParams
from systolith.hdl.fft.plan import Stage
from systolith.sim.beats import Array

_BATCH_SAMPLES = 1 << 16  # keeps the working arrays in cache, and their size apart from the recording's


def bit_reversal(bits: int) -> Array:
    """Each number of `bits` bits, read backwards."""
    return np.arange(1 << bits).reshape((2,) * bits).T.ravel()


def bin_order(params: FFTParams) -> Array:
    """The bin at each place of an output frame. Indexing by it also puts an output frame in natural order."""
    return np.arange(params.points) if params.order == "natural" else bit_reversal(params.stage_count)


def transform(params: FFTParams, frames: Array, inverse: Any) -> tuple[Array, Array]:
    """The bins of (frames, points) samples in the core's order, and which of them saturated."""
    inverse = np.broadcast_to(inverse, len(frames))[:, None]
    twiddles = [_twiddles(stage, params.pipeline.fraction) for stage in params.pipeline.stages]
    wide, step = np.empty(frames.shape, complex), max(1, _BATCH_SAMPLES // params.points)
    for batch in (slice(start, start + step) for start in range(0, len(frames), step)):
        wide[batch] = _unsaturated(params, frames[batch], inverse[batch], twiddles)
    if params.order == "natural":
        wide = np.ascontiguousarray(wide[:, bit_reversal(params.stage_count)])
    bins = wide.view(float).clip(params.result.low, params.result.high).view(complex)
    return bins, bins != wide


def _twiddles(stage: Stage, fraction: int) -> Array:
    """The cosines and sines for one period of the stage's rotations."""
    n = np.arange(1 << stage.remaining) >> stage.remaining - stage.n_bits
    angle = 2 * np.pi * np.outer(bit_reversal(stage.k_bits), n).ravel() / stage.order
    return np.rint(np.ldexp([np.cos(angle), np.sin(angle)], fraction)).astype(np.int64)


def _unsaturated(params: FFTParams, frames: Array, inverse: Array, twiddles: list[Array]) -> Array:
    stages, fraction = params.pipeline.stages, params.pipeline.fraction
    widest = max(stage.summed.kind.bits for stage in stages) + fraction + 2
    z = np.stack([frames.real, frames.imag]).astype(np.int64).astype(np.int64 if widest < 64 else object)
    lsb = 0
    for stage, (cos, sin) in zip(stages, twiddles, strict=True):
        a, b = np.moveaxis(z.reshape(2, len(frames), -1, 2, 1 << stage.remaining), 3, 0)
        z = _to_odd(np.stack([a + b, a - b], axis=3), stage.summed.lsb - lsb)
        re, im = z.reshape(2, len(frames), -1, len(cos))
        sin = np.where(inverse[..., None], sin, -sin)
        z = np.stack([re * cos - im * sin, re * sin + im * cos])
        z, lsb = _to_odd(z, stage.rotated.lsb - stage.summed.lsb + fraction), stage.rotated.lsb
    re, im = _to_even(z, params.shift - lsb).reshape(2, *frames.shape).astype(float)
    return re + 1j * im


def _to_odd(values: Array, bits: int) -> Array:
    """Divides by `2**bits`. A quotient between two integers becomes the odd one."""
    return (values >> bits + 1) + -(-values >> bits + 1)


def _to_even(values: Array, bits: int) -> Array:
    """Divides by `2**bits`, to the nearest integer and at a tie the even one."""
    return values + (1 << bits - 1) - 1 + (values >> bits & 1) >> bits


def reference(params: FFTParams, frames: Array, inverse: Any) -> Array:
    """What `transform` would give with no rounding and no saturation."""
    inverse = np.broadcast_to(inverse, len(frames))
    bins = np.fft.fft(frames)
    bins[inverse] = np.fft.ifft(frames[inverse], norm="forward")
    return bins[:, bin_order(params)] / (1 << params.shift)


def sqnr_db(bins: Array, exact: Array) -> float | None:
    """The power of `exact` over that of the error, or None if either is zero."""
    signal, noise = (float(np.sum(np.abs(values) ** 2)) for values in (exact, bins - exact))
    return 10 * math.log10(signal / noise) if signal and noise else None


def error_bound(params: FFTParams) -> float:
    """The most, in output LSBs, by which a part of a bin can differ from `reference` before saturation.

    It holds for every input, and so supposes that all errors line up: each reaches a bin by `2**remaining` paths.
    """
    bound, lsb, largest = 0.0, 0, math.sqrt(2) * params.points * 2.0 ** (params.bits - 1)
    for stage in params.pipeline.stages:
        steps = [stage.summed.lsb] * (stage.summed.lsb > lsb)
        if stage.rotation in ("constant", "table"):
            steps.append(stage.rotated.lsb)
            bound += (largest + bound) * math.sqrt(2) * 2.0 ** -(params.pipeline.fraction + 1)
        bound += math.sqrt(2) * sum(2.0 ** (step + stage.remaining) for step in steps)
        lsb = stage.rotated.lsb
    return 0.5 + bound / (1 << params.shift)
