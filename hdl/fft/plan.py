"""The FFT's stages, their widths and their timing, known before any hardware is built.

Decimation in frequency, with the twiddles of radix 2^4. Counted back from the output, the stages go in fours:

    butterfly, -j, butterfly, W16, butterfly, -j, butterfly, W_N

so that only every fourth rotation needs multipliers. The first group is cut short to fit.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Literal

from systolith.hdl.fft.constants import Recipe, recipes, twiddle
from systolith.hdl.integers import Int, ceil_log
from systolith.hdl.params import Family
from systolith.hdl.primitives.plan import RAM_LATENCY, MultiplierPlan

LEAD = RAM_LATENCY
"""Cycles by which `valid` runs ahead of its data, so that no sample waits for a RAM."""

BURST = 8
"""Beats that always move on consecutive cycles. Shorter delay lines are therefore plain registers."""

GATHER_LATENCY = 2
"""Cycles from the handshake of a burst's last beat to the `valid` of its first."""

SERIAL_LATENCY = 2
"""A butterfly between beats, its delay line aside: operands, then sums."""

PARALLEL_LATENCY = 3
"""A butterfly between lanes: the quarter turn, its carry, then sums."""

REORDER_LATENCY = 2 + RAM_LATENCY
"""Cycles from a read's turn to its beat: the address, the RAM, and the choice of bank."""

_GUARD_BITS = 4  # rounding anywhere inside adds about 4**-_GUARD_BITS of the output's own rounding noise

Rotation = Literal["none", "quarter", "constant", "table"]


@dataclass(frozen=True)
class Word:
    """Bits `lsb` up to `top - 1` of the unscaled transform so far. The input's lowest bit is 0."""

    top: int
    lsb: int

    @property
    def kind(self) -> Int:
        return Int(self.top - self.lsb)


@dataclass(frozen=True, kw_only=True)
class Stage:
    """A butterfly between samples `2**remaining` apart, and the rotation after it.

    The rotation is by `k * n / order` of a turn, clockwise. In a sample's position within the frame, k is the `k_bits`
    bits from bit `remaining` up, reversed, and n is the `n_bits` bits below them.
    """

    remaining: int
    k_bits: int
    n_bits: int
    rotation: Rotation
    summed: Word
    """What is kept of the butterfly's result."""
    rotated: Word

    @property
    def order(self) -> int:
        return 1 << self.k_bits + self.n_bits


@cache
def plan_stages(*, count: int, bits: int, fraction: int, shift: int) -> tuple[Stage, ...]:
    """The stages of a transform of `bits`-bit samples whose result is divided by `2**shift`."""
    stages, word, turned = [], Word(bits, 0), False
    for remaining in reversed(range(count)):
        rotation: Rotation
        if remaining % 2:
            rotation, span = "quarter", 1
        elif remaining % 4:
            rotation, span = "constant", 2
        else:
            rotation, span = ("table", 4) if remaining else ("none", 0)
        multiplies = rotation in ("constant", "table")

        # Each later butterfly doubles the power of an error, so two of them cost a bit.
        wanted = shift - remaining // 2 - _GUARD_BITS
        # One bit less into the multipliers lets 16-bit samples fit 18-bit blocks.
        lsb = min(wanted + (rotation == "table"), word.top - bits - multiplies)
        word = summed = Word(word.top + 1, max(word.lsb, lsb))
        if multiplies:
            # A corner of the input's square is sqrt(2) from the origin. One more bit, once, holds any rotation of it.
            top, turned = word.top + (not turned), True
            word = Word(top, max(word.lsb - fraction, min(wanted, top - bits - 1)))
        stages.append(
            Stage(
                remaining=remaining,
                k_bits=min(span, count - remaining),
                n_bits=remaining if rotation == "table" else span,
                rotation=rotation,
                summed=summed,
                rotated=word,
            )
        )
    return tuple(stages)


@dataclass(frozen=True, kw_only=True)
class Pipeline:
    """How the stages are built for one family and number of lanes."""

    stages: tuple[Stage, ...]
    lanes: int
    fraction: int
    """Bits after the point in a twiddle factor."""
    family: Family

    @property
    def deep(self) -> bool:
        """Whether to spend registers on the clock. On an iCE40 each takes a logic cell, and cells run out first."""
        return self.family != "ice40"

    @property
    def beats(self) -> int:
        """Beats in a frame."""
        return (1 << len(self.stages)) // self.lanes

    @property
    def burst(self) -> int:
        return min(BURST, self.beats)

    def distance(self, stage: Stage) -> int:
        """Beats between the two samples of a butterfly; 0 where they are lanes of one beat."""
        return (1 << stage.remaining) // self.lanes

    @property
    def sixteenths(self) -> tuple[Recipe, ...]:
        """The cosine and sine of a sixteenth of a turn, and the cosine of an eighth."""
        return recipes((*twiddle(1, 16, self.fraction), twiddle(1, 8, self.fraction)[0]))

    @property
    def adder_levels(self) -> int:
        """Adders in series in a multiplication by one of the `sixteenths`."""
        return 1 + ceil_log(max(map(len, self.sixteenths)))

    def registers_after(self, levels: int) -> int:
        """The registers in so many of those levels."""
        return levels if self.deep else levels // 2

    @property
    def twiddle_latency(self) -> int:
        """Cycles from `valid` to the twiddle: fold the angle, read the table, unfold."""
        return 1 + RAM_LATENCY + self.deep + 1

    def multiplier(self, stage: Stage) -> MultiplierPlan:
        return MultiplierPlan(a=stage.summed.kind, b=Int(self.fraction + 1, signed=False), family=self.family)

    def product_latency(self, stage: Stage) -> int:
        """Cycles from a sample to the four real products of its rotation."""
        if stage.rotation == "table":
            return self.twiddle_latency - LEAD + self.multiplier(stage).latency
        return self.registers_after(self.adder_levels) + 1

    def rotation_latency(self, stage: Stage) -> int:
        return 0 if stage.rotation in ("none", "quarter") else self.product_latency(stage) + 1 + self.deep

    @property
    def latency(self) -> int:
        """Cycles from a frame's first sample entering the stages to its first bin leaving them."""
        butterflies = (d + SERIAL_LATENCY if d else PARALLEL_LATENCY for d in map(self.distance, self.stages))
        return sum(butterflies) + sum(map(self.rotation_latency, self.stages))

    @property
    def stop_latency(self) -> int:
        """Cycles that `go` takes through the stages. Samples in RAM wait where they are, so RAM does not count."""
        return self.latency - sum(d for d in map(self.distance, self.stages) if d >= BURST)
