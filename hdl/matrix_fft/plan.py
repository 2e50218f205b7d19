"""The layers of a transform, with their scales and cycles, known before any hardware is built."""

from __future__ import annotations

import math
from dataclasses import dataclass

from systolith.hdl.integers import ceil_div
from systolith.hdl.primitives.plan import RAM_LATENCY
from systolith.hdl.vector.plan import KEEP_CYCLES, unit_latency

MAX_RADIX = 256
_USUAL_RADIX = 32

OPERAND_LATENCY = RAM_LATENCY + 2
"""Cycles from the address of a sample or a coefficient to its word at the vector unit."""

TURNAROUND = 3
"""Cycles from a layer's last result to the next layer's first address."""


def default_radices(points: int) -> list[int]:
    """Two or three equal radices of at most 32, after whatever is left over."""
    if points <= _USUAL_RADIX:
        return [points] * (points > 1)
    count = 2 if points <= 2 * _USUAL_RADIX**2 else 3
    for repeats, least in ((count, 4), (1, 2)):
        for radix in range(_USUAL_RADIX, least - 1, -1):
            if points % radix**repeats == 0:
                return default_radices(points // radix**repeats) + [radix] * repeats
    prime = next(factor for factor in range(2, points + 1) if points % factor == 0)
    return [*default_radices(points // prime), prime]


@dataclass(frozen=True)
class Scale:
    """A layer's coefficients have the magnitude `2**shift / radix`, so shifting its sums divides them by the radix."""

    radix: int
    twiddle_bits: int

    @property
    def shift(self) -> int:
        """The largest at which the coefficient +1 still rounds to an integer of `twiddle_bits` bits."""
        return (self.radix * (2**self.twiddle_bits - 1) - 1).bit_length() - 2

    @property
    def magnitude(self) -> float:
        return 2**self.shift / self.radix

    def largest_result(self, largest_sample: float) -> float:
        """A bound on magnitudes, with the rounding of the coefficients and of the result."""
        return largest_sample * (1 + math.sqrt(0.5) / self.magnitude) + math.sqrt(0.5)


@dataclass(frozen=True, kw_only=True)
class Layer:
    """`points / radix` DFTs, each of samples `stride` apart.

    A DFT is cut into tiles of `terms` samples. A tile is a matrix of two rows a sample, and meets one vector of
    coefficients for each bin; or two, if a word has only one field and so the parts of a bin come one at a time.
    """

    points: int
    scale: Scale
    stride: int
    terms: int
    fields: int
    word_bits: int

    @property
    def radix(self) -> int:
        return self.scale.radix

    @property
    def transforms(self) -> int:
        return self.points // self.radix

    @property
    def tiles(self) -> int:
        """Of each DFT."""
        return ceil_div(self.radix, self.terms)

    @property
    def rows(self) -> int:
        return 2 * self.terms

    @property
    def beats(self) -> int:
        return self.radix * 2 // self.fields

    @property
    def tile_cycles(self) -> int:
        return max(self.rows, self.beats, KEEP_CYCLES * (self.tiles > 1))

    @property
    def cycles(self) -> int:
        """From its first address to that of the next layer."""
        last_beat = (self.transforms * self.tiles - 1) * self.tile_cycles + self.rows + self.beats - 1
        return last_beat + OPERAND_LATENCY + unit_latency(self.word_bits) + TURNAROUND
