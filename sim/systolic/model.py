"""The golden model of matrix products.

Integers get the exact product first and the output conversion afterwards. Floats are added in the hardware's order.
"""

from __future__ import annotations

import numpy as np

from systolith.hdl.floats.format import BLOCK_TERMS
from systolith.hdl.integers import Int
from systolith.hdl.systolic.operands import OperandParams
from systolith.hdl.systolic.params import MeshParams
from systolith.sim.beats import Array, dtype_of
from systolith.sim.floats.convert import from_bits, result_bits
from systolith.sim.floats.model import blocked_product

# float64 holds every integer below 2**53, so BLAS sums 2**20 products of 16-bit digits exactly.
_DIGIT_BITS, _TERMS = 16, 1 << 20


def _digits(values: Array, kind: Int) -> list[tuple[int, Array]]:
    if kind.bits <= _DIGIT_BITS:
        return [(0, values.astype(np.float64))]
    high, low = np.divmod(values.astype(np.int64), 1 << _DIGIT_BITS)
    return [(0, low.astype(np.float64)), (_DIGIT_BITS, high.astype(np.float64))]


def exact_product(a: Array, b: Array, a_kind: Int, b_kind: Int) -> Array:
    """A x B for operands of up to 32 bits, in int64 or, where that might not hold it, in Python integers."""
    wide = a_kind.times(b_kind, a.shape[1]).bits >= 63
    total = np.zeros((a.shape[0], b.shape[1]), object if wide else np.int64)
    for k in range(0, a.shape[1], _TERMS):
        for a_shift, a_digit in _digits(a[:, k : k + _TERMS], a_kind):
            for b_shift, b_digit in _digits(b[k : k + _TERMS], b_kind):
                total += (a_digit @ b_digit).astype(np.int64).astype(total.dtype) << a_shift + b_shift
    return total


def wrap(values: Array, kind: Int) -> Array:
    if kind.bits >= 62:
        values = values.astype(object)
    return (values - kind.low) % (1 << kind.bits) + kind.low


def matmul(params: OperandParams, a: Array, b: Array) -> Array:
    """What the hardware gives for A (M,K) and B (K,N). Past `max_k` terms its accumulator wraps, and says so."""
    sums = exact_product(a, b, params.a, params.b)
    if params.accumulator.bits < params.a.times(params.b, a.shape[1]).bits:
        sums = wrap(sums, params.accumulator)
    if params.saturates:
        sums = np.clip(sums, params.result.low, params.result.high)
    return sums.astype(dtype_of(params.result))


def float_matmul(mesh: MeshParams, a: Array, b: Array) -> Array:
    """The same for floats, from bits to bits. A tree sums a beat, or in a running sum `BLOCK_TERMS` beats."""
    assert mesh.floats
    groups = mesh.port("a").lanes, BLOCK_TERMS if mesh.dataflow == "os" else 1
    return result_bits(blocked_product(from_bits(a, mesh.floats), from_bits(b, mesh.floats), *groups))


def result_dtype(kind: Int) -> np.dtype[np.generic]:
    """int32 where that holds the results, then int64, so that users' own arithmetic on them does not wrap at once."""
    as_signed = kind.bits + (not kind.signed)
    return dtype_of(Int(max(32, as_signed)) if as_signed <= 64 else kind)
