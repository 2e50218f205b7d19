"""Operands that are hard on floating-point hardware, as the bits of a format."""

from __future__ import annotations

import numpy as np

from systolith.hdl.floats.format import FP32, Float
from systolith.sim.beats import Array

_TABLE = 1 << 16


def edges(kind: Float) -> Array:
    """Both signs of the smallest, middle and largest exponents and fractions: zeros, infinities and NaNs too."""
    top, whole = (1 << kind.exponent_bits) - 1, 1 << kind.fraction_bits
    exponents = np.array([0, 1, 2, kind.bias - 1, kind.bias, kind.bias + 1, top - 2, top - 1, top], np.uint32)
    fractions = np.array([0, 1, 2, whole // 2 - 1, whole // 2, whole // 2 + 1, whole - 2, whole - 1], np.uint32)
    positive = (exponents[:, None] * whole + fractions).ravel()
    return np.concatenate([positive, positive | kind.sign_bit])


def _fractions(rng: np.random.Generator, kind: Float, count: int) -> Array:
    """Half are uniform. The rest have runs of zeros or ones at either end, which make ties and long carries."""
    mask = (1 << kind.fraction_bits) - 1
    high, low = rng.integers(0, kind.fraction_bits + 1, (2, _TABLE)) * rng.integers(0, 2, (2, _TABLE))
    table = (rng.integers(0, mask + 1, _TABLE) >> high >> low << low) ^ rng.choice([0, 0, mask], _TABLE)
    uniform = rng.integers(0, mask + 1, count, np.uint32)
    return np.where(rng.integers(0, 2, count, bool), uniform, rng.choice(table.astype(np.uint32), count))


def pairs(rng: np.random.Generator, kind: Float, count: int, *, adding: bool) -> tuple[Array, Array]:
    """Every pair of `edges`, then random pairs: most are close enough to cancel, or have a product near a limit."""
    top, reach = (1 << kind.exponent_bits) - 1, kind.fraction_bits + 4
    first, free = rng.integers(-top // 8, top + 2, (2, count), np.int16).clip(0, top)
    first[::15] = top - 1
    offset = rng.integers(-reach, reach + 1, count, np.int16) >> rng.integers(0, 5, count, np.int16)
    limits = np.array([2 * kind.bias - FP32.bias, 2 * kind.bias + FP32.bias], np.int16)
    aimed = offset + (first if adding else limits[(first > kind.bias).view(np.uint8)] - first)
    reachable = adding or kind.bias == FP32.bias
    second = np.where(rng.integers(0, 4, count, np.uint8) * reachable, aimed.clip(0, top), free)

    a_fraction, b_fraction = _fractions(rng, kind, count), _fractions(rng, kind, count)
    if adding:  # a quarter share their leading bits
        b_fraction[::4] = a_fraction[::4] ^ b_fraction[::4] >> rng.integers(0, reach, len(a_fraction[::4]), np.uint32)
    a, b = (
        rng.integers(0, 2, count, np.uint32) << kind.bits - 1 | exponent.astype(np.uint32) << kind.fraction_bits | low
        for exponent, low in ((first, a_fraction), (second, b_fraction))
    )
    for drawn, edge in zip((a, b), np.meshgrid(edges(kind), edges(kind)), strict=True):
        drawn[: edge.size] = edge.ravel()[:count]
    return a, b
