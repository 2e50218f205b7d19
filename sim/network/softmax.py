"""The host's softmax: TFLite Micro's fixed-point one for its int8 format, and floating point otherwise.

Qm means a 32-bit number with m integer bits and 31 - m fraction bits.
"""

from __future__ import annotations

import math

import numpy as np

from systolith.sim.beats import Array
from systolith.sim.network.arithmetic import INT32_MAX, fixed_point, high_multiply, rescale, rounding_shift
from systolith.sim.network.graph import Softmax

_QUARTER = 1 << 24  # in Q5


def _q(value: float, integer_bits: int = 0) -> int:
    return round(value * 2 ** (31 - integer_bits))


def _exp(x: Array) -> Array:
    """Q5, at most 0, to Q0: a fourth-order series around -1/8, times a constant for each whole power of two."""
    fraction = x % _QUARTER - _QUARTER
    d = (fraction << 5) + _q(1 / 8)
    d2 = high_multiply(d, d)
    d3, d4 = high_multiply(d2, d), high_multiply(d2, d2)
    series = d + rounding_shift(high_multiply(rounding_shift(d4, 2) + d3, _q(1 / 3)) + d2, 1)
    centre = _q(math.exp(-1 / 8))
    result = centre + high_multiply(series, centre)
    quarters = (fraction - x) // _QUARTER
    for bit in range(7):
        result = np.where(quarters >> bit & 1, high_multiply(result, _q(math.exp(-(2**bit) / 4))), result)
    return np.where(x == 0, INT32_MAX, result)


def _reciprocal(half: Array) -> Array:
    """1 / (2 * half) in Q0, for a Q0 `half` from 0.5 up to 1, by three of Newton's steps in Q2."""
    estimate = _q(48 / 17, 2) + high_multiply(half, _q(-32 / 17, 2))
    for _ in range(3):
        estimate = estimate + (high_multiply(estimate, _q(1, 2) - high_multiply(half, estimate)) << 2)
    return np.minimum(estimate << 1, INT32_MAX)


def _fixed_softmax(below: Array, step: float) -> Array:
    multiplier, shift = fixed_point(min(step * _q(1, 5), INT32_MAX))
    counted = below >= -math.floor(_q(31, 5) / 2.0 ** int(shift))
    powers = np.where(counted, _exp(rescale(below * counted, multiplier, shift)), 0)
    total = rounding_shift(powers, 12).sum(-1, keepdims=True)  # Q12
    length = np.frexp(total)[1].astype(np.int64)
    shares = high_multiply(_reciprocal((total << 31) >> length), powers)
    return np.minimum(rounding_shift(shares, length + 3) - 128, 127)


def softmax(spec: Softmax, scores: Array, scale: float) -> Array:
    """Along the last axis of int8 `scores`, whose quantisation step is `scale`. Gives int8 or float32."""
    below = scores.astype(np.int64) - scores.max(-1, keepdims=True)
    if (spec.scale, spec.zero_point, spec.log) == (1 / 256, -128, False):
        return _fixed_softmax(below, spec.beta * scale).astype(np.int8)
    exponents = below * (spec.beta * scale)
    logs = exponents - np.log(np.exp(exponents).sum(-1, keepdims=True))
    real = logs if spec.log else np.exp(logs)
    if spec.scale is None:
        return real.astype(np.float32)
    return np.clip(np.rint(real / spec.scale) + spec.zero_point, -128, 127).astype(np.int8)
