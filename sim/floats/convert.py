"""Arrays of numbers to the bits of a format, and back. Streams and memories carry the bits, as unsigned integers."""

from __future__ import annotations

from typing import Any

import numpy as np

from systolith.hdl.floats.format import BF16, FP32, Float
from systolith.sim.beats import Array, dtype_of
from systolith.toolchain.extras import import_extra


def float_dtype(kind: Float) -> np.dtype[Any]:
    """NumPy's type for a format."""
    return np.dtype(import_extra("ml_dtypes", "bf16", "bf16").bfloat16 if kind == BF16 else f"<f{kind.bits // 8}")


def nearest(values: Array, kind: Float) -> Array:
    """`values` in `float_dtype(kind)`, rounded to nearest even. Those that are too large become infinite."""
    with np.errstate(all="ignore"):
        if kind == BF16 and values.dtype.itemsize > 2 and values.dtype != np.float32:
            # ml_dtypes goes by way of float32, which would round twice.
            wide = values.astype(np.float64)
            last_place = np.maximum(np.frexp(wide)[1] - 1, 1 - kind.bias) - kind.fraction_bits
            values = np.ldexp(np.rint(np.ldexp(wide, -last_place)), last_place)
        return values.astype(float_dtype(kind), copy=False)


def to_bits(values: Array, kind: Float) -> Array:
    """The bits of the `nearest` values."""
    return nearest(values, kind).view(dtype_of(kind))


def from_bits(bits: Array, kind: Float = FP32) -> Array:
    """The values that bits stand for, as float32, which holds those of every format."""
    with np.errstate(invalid="ignore"):
        return bits.astype(dtype_of(kind), copy=False).view(float_dtype(kind)).astype(np.float32, copy=False)


def result_bits(values: Array) -> Array:
    """The bits of float32 results as the hardware gives them, with its one NaN for every NaN."""
    return np.where(np.isnan(values), np.uint32(FP32.nan), to_bits(values, FP32))
