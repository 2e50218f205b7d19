"""The golden model of `vector`: fields as whole integers, with words only as the way that they are sent."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from systolith.hdl.errors import SystolithError
from systolith.hdl.integers import Int
from systolith.sim.beats import Array
from systolith.sim.systolic.model import wrap


@dataclass(frozen=True, kw_only=True)
class Partition:
    """The fields of x, and the widths of those of w, u and y, each from bit 0 up.

    The sums are divided by `2**shift`. Field j then saturates to `saturate_bits[j]` bits, unless that is None.
    """

    x: Sequence[Int]
    out_bits: Sequence[int]
    shift: int = 0
    saturate_bits: Sequence[int | None] | None = None

    @property
    def x_bits(self) -> list[int]:
        return [kind.bits for kind in self.x]

    @property
    def result_bits(self) -> list[int]:
        limits = self.saturate_bits or [None] * len(self.out_bits)
        return [min(bits, limit or bits) for bits, limit in zip(self.out_bits, limits, strict=True)]

    def check(self, word_bits: int) -> None:
        for name, widths in (("x", self.x_bits), ("out_bits", self.out_bits)):
            if not len(widths) or min(widths) < 1 or sum(widths) > word_bits:
                raise SystolithError(f"the fields of {name}, {list(widths)}, must share a word of {word_bits} bits")
        if not 0 <= self.shift < word_bits:
            raise SystolithError(f"--shift must be from 0 to {word_bits - 1}, not {self.shift}")
        limits = self.saturate_bits
        if limits is not None and (len(limits) != len(self.out_bits) or any(b is not None and b < 1 for b in limits)):
            raise SystolithError(f"saturate_bits needs a width or None for each field of y, not {list(limits)}")


def pack(fields: Array, widths: Sequence[int]) -> Array:
    """(..., fields) integers as (...) words. Each keeps only its low bits."""
    words = np.zeros(fields.shape[:-1], np.uint64)
    for index, (offset, bits) in enumerate(zip(accumulate(widths, initial=0), widths, strict=False)):
        field = fields[..., index] % (1 << 64) if fields.dtype.hasobject else fields[..., index]
        words |= (np.asarray(field).astype(np.uint64) & np.uint64((1 << bits) - 1)) << np.uint64(offset)
    return words


def unpack(words: Array, widths: Sequence[int]) -> Array:
    """(...) words as (..., fields) signed integers."""
    ends = zip(accumulate(widths), widths, strict=True)
    return np.stack([(words.astype(np.uint64) << 64 - end).view(np.int64) >> 64 - bits for end, bits in ends], axis=-1)


def finished(sums: Array, partition: Partition) -> tuple[Array, Array]:
    """What (..., fields) exact sums become: wrapped, shifted and saturated. Also which of them saturated."""
    results, shift = np.empty(sums.shape, np.int64), partition.shift
    saturated = np.empty(sums.shape, bool)
    for j, (bits, result_bits) in enumerate(zip(partition.out_bits, partition.result_bits, strict=True)):
        field: Any = wrap(sums[..., j], Int(bits))
        field = field + (1 << shift >> 1) >> shift
        results[..., j] = np.clip(field, Int(result_bits).low, Int(result_bits).high)
        saturated[..., j] = results[..., j] != field
    return results, saturated
