"""The golden model of `matrix-fft`: decimation in time, with exact sums that are rounded once a layer."""

from __future__ import annotations

import math

import numpy as np

from systolith.hdl.matrix_fft.params import MatrixFFTParams
from systolith.sim.beats import Array

_BATCH_SAMPLES = 1 << 16


def transform(params: MatrixFFTParams, frames: Array, inverse: Array) -> Array:
    """The bins of (frames, points) samples, as complex numbers with whole parts. `inverse` has a flag a frame."""
    bins, step = np.empty(frames.shape, complex), max(1, _BATCH_SAMPLES // params.points)
    for sign, chosen in ((-1, np.flatnonzero(~inverse)), (1, np.flatnonzero(inverse))):
        for batch in (chosen[start : start + step] for start in range(0, len(chosen), step)):
            bins[batch] = _layers(params, frames[batch], sign)
    return bins


def _layers(params: MatrixFFTParams, frames: Array, sign: int) -> Array:
    # int64 sums may wrap on the way, but each ends within `sum_bits`, which is at most 64.
    re, im = (part.astype(np.int64) for part in (frames.real, frames.imag))
    size = 1
    for scale in params.scales:
        # [k, r, m] is bin k of a transform of `size` points. Those of one m join into one `radix` times as long.
        radix = scale.radix
        re, im = (part.reshape(len(frames), size, radix, -1) for part in (re, im))
        k, q, r = np.ogrid[:size, :radix, :radix]
        entry = r * (k + size * q) % (size * radix) * (params.points // (size * radix))
        angle = 2 * np.pi * entry / params.points
        cos, sin = (np.rint(scale.magnitude * wave(angle)).astype(np.int64) for wave in (np.cos, np.sin))
        sums = cos @ re - sign * sin @ im, cos @ im + sign * sin @ re
        re, im = ((total + (1 << scale.shift - 1) >> scale.shift).swapaxes(1, 2) for total in sums)
        size *= radix
    return (re + 1j * im).reshape(frames.shape)


def reference(frames: Array, inverse: Array) -> Array:
    """What `transform` would give with no rounding."""
    return np.where(inverse[:, None], np.fft.ifft(frames), np.fft.fft(frames, norm="forward"))


def error_bound(params: MatrixFFTParams) -> float:
    """The most, in LSBs, by which a bin can differ from `reference`. It supposes that all errors line up."""
    largest = grown = math.sqrt(2) * 2 ** (params.bits - 1)
    for scale in params.scales:
        grown = scale.largest_result(grown)
    return grown - largest
