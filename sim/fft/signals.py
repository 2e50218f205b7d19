"""Frames that try an FFT hard, for the bench, the tests and the benchmarks."""

from __future__ import annotations

import numpy as np

from systolith.hdl.fft.params import FFTParams
from systolith.sim.beats import Array


def noise(rng: np.random.Generator, params: FFTParams, frames: int, bits: int | None = None) -> Array:
    """Uniform parts, over the whole range or that of `bits` bits."""
    limit = 1 << (bits or params.bits) - 1
    return rng.integers(-limit, limit, (frames, 2 * params.points)).astype(float).view(complex)


def loud(rng: np.random.Generator, params: FFTParams) -> Array:
    """Frames whose every sample is a corner of the input's range.

    They are constant, alternating, square waves that make one bin as large as it can be, and random.
    """
    low, high, n = params.sample.low, params.sample.high, np.arange(params.points)
    signs = [np.full(params.points, -1 - 1j), (-1) ** n * (1 - 1j)]
    for k in (1, params.points // 8, params.points - 3):
        signs.append(np.exp(2j * np.pi * (k * n / params.points + rng.integers(4) / 4 + 1e-6)))
    parts = np.array([*signs, noise(rng, params, 1)[0]]).view(float)
    return np.where(parts < 0, low, high).astype(float).view(complex)
