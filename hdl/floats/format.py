"""The floating-point formats, and the latency and cost of their operators, known before any hardware is built."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction

from systolith.hdl.integers import Int, ceil_log
from systolith.hdl.params import Family
from systolith.hdl.primitives.plan import MultiplierPlan


@dataclass(frozen=True, kw_only=True)
class Float(Int):
    """A sign, an exponent and a fraction, from the top bit down. To a stream or a RAM it is an unsigned `Int`."""

    name: str
    exponent_bits: int

    @property
    def fraction_bits(self) -> int:
        return self.bits - 1 - self.exponent_bits

    @property
    def significand(self) -> Int:
        """The fraction, under its hidden bit."""
        return Int(self.fraction_bits + 1, signed=False)

    @property
    def bias(self) -> int:
        return (1 << self.exponent_bits - 1) - 1

    @property
    def sign_bit(self) -> int:
        """The bits of -0, which leaves whatever it is added to unchanged. +0 does not: -0 + +0 is +0."""
        return 1 << self.bits - 1

    @property
    def infinity(self) -> int:
        return (1 << self.exponent_bits) - 1 << self.fraction_bits

    @property
    def nan(self) -> int:
        """The one NaN that the operators give: positive and quiet, with no payload."""
        return self.infinity | 1 << self.fraction_bits - 1

    def __str__(self) -> str:
        return self.name


BF16 = Float(16, False, name="bf16", exponent_bits=8)
FP16 = Float(16, False, name="fp16", exponent_bits=5)
FP32 = Float(32, False, name="fp32", exponent_bits=8)

FORMATS = {kind.name: kind for kind in (BF16, FP16, FP32)}

ADDER_LATENCY = 7
"""Cycles from two fp32 operands to their sum, in every family."""

BLOCK_TERMS = 1 << ceil_log(ADDER_LATENCY + 1)
"""A running sum can take a term once in so many cycles, so it is given the sums of blocks of so many terms."""

ACCUMULATOR_LATENCY = ceil_log(BLOCK_TERMS) * ADDER_LATENCY + BLOCK_TERMS + ADDER_LATENCY
"""Cycles from the last term of a running sum to its total."""

SCALE_LATENCY = 4
"""Cycles in which a multiplier works out, beside the product of the significands, how far that must be shifted."""


@dataclass(frozen=True, kw_only=True)
class FloatMultiplierPlan:
    """How two operands of `format` become an fp32 product: on the family's multiplier blocks, or on LUTs alone."""

    format: Float
    family: Family
    lut: bool = False

    @property
    def significands(self) -> MultiplierPlan:
        """The integer multiplier inside."""
        kind = self.format.significand
        return MultiplierPlan(a=kind, b=kind, family=self.family, lut=self.lut)

    @property
    def blocks(self) -> Fraction:
        """Multiplier blocks used. The halves of an iCE40's are not shared between operators."""
        blocks = self.significands.blocks
        return Fraction(math.ceil(blocks)) if self.family == "ice40" else blocks

    @property
    def shift_at(self) -> int:
        return max(self.significands.latency, SCALE_LATENCY)

    @property
    def latency(self) -> int:
        """Two cycles of shifting and one of rounding follow the product."""
        return self.shift_at + 3
