"""Two bf16, fp16 or fp32 operands to their fp32 product, one a clock, `FloatMultiplierPlan.latency` cycles late.

    significands ──▶ multiply ───────────────┬─▶ shift ▶ shift ▶ round
    exponents ─────▶ how far to shift ───────┘

Subnormal operands are not normalised first. Where the product's leading 1 will be is known, to within a place, from
the operands' own, so one shifter serves both subnormal operands and subnormal results.
"""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.pipeline import Delay, register, register_or_zero
from systolith.hdl.floats.format import FP32, SCALE_LATENCY, FloatMultiplierPlan
from systolith.hdl.floats.parts import Fields, leading_zeros, rounded, shift_right, wire
from systolith.hdl.integers import Int
from systolith.hdl.primitives.multiplier import Multipliers

_WINDOW = FP32.significand.bits + 2  # a significand in either of two places, and its guard bit
_FINE_STEPS = 2  # of the shifter, left to its second cycle
_LARGEST_BASE = 2 * FP32.bias - 1


class FloatMultiplier(wiring.Component):
    """`product` is `a * b` as IEEE 754 has it, rounded to the nearest even fp32. Every NaN comes out as `FP32.nan`.

    It has no enable and no reset. `product` is a register. `a` and `b` go to the multiplier blocks in their first
    cycle, so they should come from registers.
    """

    def __init__(self, plan: FloatMultiplierPlan) -> None:
        self.plan, self.latency, kind = plan, plan.latency, plan.format
        # fp16's products all lie within fp32's normal range, and are exact.
        self._exact = kind.exponent_bits < FP32.exponent_bits
        # Otherwise a product of two subnormals is zero, so only one operand's leading zeros matter.
        self._most_zeros = kind.fraction_bits * (2 if self._exact else 1)
        # With so many zeros, the product needs no shift to fill the window.
        self._padding = _WINDOW - (2 * kind.significand.bits - self._most_zeros)
        super().__init__({"a": In(kind.bits), "b": In(kind.bits), "product": Out(FP32.bits)})

    def elaborate(self, platform: Any) -> Module:
        m, plan, at = Module(), self.plan, self.plan.shift_at
        a, b = Fields(m, self.a, plan.format, "a"), Fields(m, self.b, plan.format, "b")
        product = Multipliers(m, platform, plan.family, lut=plan.lut).multiply(a.significand, b.significand, "whole")
        product = Delay(m, product, "whole")[at - plan.significands.latency]

        # Taps of these lines count from cycle 1.
        a_zero, a_special, a_nan = _classes(m, a, "a")
        b_zero, b_special, b_nan = _classes(m, b, "b")
        zero, special = Delay(m, a_zero | b_zero, "zero"), Delay(m, a_special | b_special, "special")
        nan = Delay(m, a_nan | b_nan | (zero[0] & special[0]), "is_nan")

        distance, base = self._scale(m, a, b, zero)
        distance, base = (Delay(m, v, n)[at - SCALE_LATENCY] for v, n in ((distance, "distance"), (base, "scale")))

        coarse = reversed(range(_FINE_STEPS, len(distance)))
        window, sticky = shift_right(m, Cat(Const(0, self._padding), product), 0, distance, coarse, "window")
        window, sticky = register(m, window[: _WINDOW + (1 << _FINE_STEPS) - 1], "coarse"), register(m, sticky, "lost")
        may_lift = register(m, base.any(), "may_lift")
        too_large = register(m, special[at - 1] | (base > _LARGEST_BASE + 1), "too_large")
        borderline = register(m, base == _LARGEST_BASE + 1, "borderline")
        base, fine = register(m, base, "unlifted"), register(m, distance[:_FINE_STEPS], "fine")

        window, sticky = shift_right(m, window, sticky, fine, reversed(range(_FINE_STEPS)), "window")
        lift = wire(m, may_lift & ~window[_WINDOW - 1], "lift")
        lifted = wire(m, Mux(lift, window[: _WINDOW - 1], window[1:_WINDOW]), "lifted")
        result = rounded(
            m,
            sign=Delay(m, a.sign ^ b.sign, "negative")[at + 1],
            base=Mux(lift, base - 1, base),
            window=Cat(0, lifted[1:]) if self._exact else lifted,
            sticky=sticky | (window[0] & ~lift),
            infinite=too_large | (borderline & ~lift),
            nan=nan[at],
        )
        m.d.comb += self.product.eq(result)
        return m

    def _scale(self, m: Module, a: Fields, b: Fields, zero: Delay) -> tuple[Any, Any]:
        """`SCALE_LATENCY` cycles later: how far to shift right, and the exponent of the window's top bit, less one."""
        kind, most = self.plan.format, self._most_zeros
        exponents = register(m, a.exponent + b.exponent, "exponents")
        # The base of a product whose operands have no leading zeros.
        room = register(m, exponents + (FP32.bias - 2 * kind.bias), "room")
        if self._exact:
            counts = [
                register(m, leading_zeros(m, register(m, x.significand, f"{n}_held"), f"{n}_zeros"), f"{n}_zeros")
                for x, n in ((a, "a"), (b, "b"))
            ]
            zeros, room = register(m, counts[0] + counts[1], "zeros"), register(m, room, "room_d1")
            distance = register(m, most - zeros, "places", kind=Int.holding(0, most))
            return distance, register_or_zero(m, room - zeros, zero[2], "fitted", kind=Int(FP32.exponent_bits, False))

        least = register(m, Mux(a.normal, b.significand, a.significand), "least")
        zeros = register(m, leading_zeros(m, least, "zeros"), "zeros")
        base = register(m, room - zeros, "unbounded", kind=Int(FP32.exponent_bits + 2))
        normal = register(m, most - zeros, "normal_places", kind=Int.holding(0, most))
        subnormal = register(m, most - room, "subnormal_places", kind=Int(FP32.exponent_bits, signed=False))
        steps = (_WINDOW + most).bit_length()
        bounded = Mux(subnormal[steps:].any(), (1 << steps) - 1, subnormal[:steps])
        distance = register(m, Mux(base[-1], bounded, normal), "places")
        return distance, register_or_zero(m, base[:-1], base[-1] | zero[2], "fitted")


def _classes(m: Module, x: Fields, name: str) -> tuple[Any, Any, Any]:
    """A cycle later: whether `x` is zero, whether it is infinite or NaN, and whether it is NaN."""
    filled, normal = register(m, x.fraction.any(), f"{name}_filled"), register(m, x.normal, f"{name}_was_normal")
    special = register(m, x.special, f"{name}_was_special")
    return ~normal & ~filled, special, special & filled


def float_product(m: Module, plan: FloatMultiplierPlan, a: Any, b: Any, name: str) -> Any:
    """`a * b`, `plan.latency` cycles later, from a new `FloatMultiplier` in `m`."""
    m.submodules[name] = multiplier = FloatMultiplier(plan)
    m.d.comb += [multiplier.a.eq(a), multiplier.b.eq(b)]
    return multiplier.product
