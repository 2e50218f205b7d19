"""TFLite Micro's fixed-point arithmetic, on int64 arrays that hold 32-bit values."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from systolith.sim.beats import Array
from systolith.sim.network.graph import Requantiser

INT32_MAX = (1 << 31) - 1


def round_away(values: ArrayLike) -> Array:
    """To the nearest whole number, halves away from zero. The result is still floating point."""
    wide = np.asarray(values, np.float64)
    return np.trunc(wide + np.copysign(0.5, wide))


def fixed_point(ratio: ArrayLike) -> tuple[Array, Array]:
    """The multiplier and shift that stand for a real ratio: multiplier * 2**(shift - 31)."""
    fraction, exponent = np.frexp(np.asarray(ratio, np.float64))
    multiplier = round_away(fraction * 2**31).astype(np.int64)
    carry = multiplier >> 31
    multiplier, shift = multiplier >> carry, exponent + carry
    return np.where(shift < -31, 0, multiplier), np.where(shift < -31, 0, shift)


def high_multiply(a: Array | int, b: Array | int) -> Array:
    """a * b / 2**31 to the nearest, halves upwards."""
    return (np.multiply(a, b, dtype=np.int64) + (1 << 30)) >> 31


def rounding_shift(values: Array, bits: Array | int) -> Array:
    """values / 2**bits to the nearest, halves away from zero."""
    half = (np.int64(1) << bits) >> 1
    return (values + half - ((values < 0) & (half > 0))) >> bits


def rescale(values: Array, multiplier: Array, shift: Array) -> Array:
    return rounding_shift(high_multiply(values << np.maximum(shift, 0), multiplier), np.maximum(-shift, 0))


def requantise(sums: Array, by: Requantiser) -> Array:
    return np.clip(rescale(sums, by.multiplier, by.shift) + by.zero_point, by.low, by.high).astype(np.int8)


def sum_range(weights: Array, bias: Array, zero_point: int) -> tuple[Array, Array]:
    """Each output channel's least and greatest sum, over every input with this zero point."""
    rows = weights.reshape(len(weights), -1).astype(np.int64)
    plus, minus = rows.clip(min=0).sum(1), rows.clip(max=0).sum(1)
    low, high = -128 - zero_point, 127 - zero_point
    return bias + plus * low + minus * high, bias + plus * high + minus * low
