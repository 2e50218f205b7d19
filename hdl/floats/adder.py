"""fp32 + fp32, one sum a clock, `ADDER_LATENCY` cycles late.

compare ▶ order ▶ align ▶ add ▶ count zeros ▶ normalise ▶ round
"""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.pipeline import Delay, register, register_or_zero
from systolith.hdl.floats.format import ADDER_LATENCY, FP32
from systolith.hdl.floats.parts import Fields, leading_zeros, rounded, shift_right, wire
from systolith.hdl.integers import Int

_EXTRA_BITS = 3  # guard, round and sticky
_SUM = Int(1 + FP32.significand.bits + _EXTRA_BITS, signed=False)
_STEPS = _SUM.bits.bit_length()  # of either shifter
_EXPONENT = Int(FP32.exponent_bits, signed=False)


class FloatAdder(wiring.Component):
    """`total` is `a + b` as IEEE 754 has it, rounded to nearest even. Every NaN comes out as `FP32.nan`.

    It has no enable and no reset. `total` is a register, and `a` and `b` meet a carry chain first.
    """

    latency = ADDER_LATENCY

    def __init__(self) -> None:
        super().__init__({"a": In(FP32.bits), "b": In(FP32.bits), "total": Out(FP32.bits)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        a, b = Fields(m, self.a, FP32, "a"), Fields(m, self.b, FP32, "b")

        # Cycle 1. A NaN is larger than any number, so only the larger operand has to be looked at for one.
        swap = register(m, b.magnitude > a.magnitude, "swap")
        subtract = Delay(m, a.sign ^ b.sign, "subtract")
        special, both_special = Delay(m, a.special | b.special, "special"), Delay(m, a.special & b.special, "specials")

        def ordered(first: Any, second: Any, name: str) -> tuple[Any, Any]:
            first, second = register(m, first, f"a_{name}"), register(m, second, f"b_{name}")
            return Mux(swap, second, first), Mux(swap, first, second)

        # Cycle 2. Taps of the lines made here count from cycle 1.
        sign = Delay(m, ordered(a.sign, b.sign, "sign")[0], "larger_sign")
        high, low = ordered(a.exponent, b.exponent, "exponent")
        larger, smaller = ordered(a.significand, b.significand, "significand")
        exponent, larger = Delay(m, wire(m, high, "high"), "exponent"), Delay(m, larger, "larger")
        apart = register(m, exponent[0] - low, "apart", kind=_EXPONENT)
        smaller = register(m, smaller, "smaller")

        # Cycle 3. An operand that is shifted out whole is under a quarter of the last place, and changes nothing.
        widened = Cat(Const(0, _EXTRA_BITS - 1), smaller)
        shifted, lost = shift_right(m, widened, 0, apart, reversed(range(_STEPS)), "aligned")
        near = wire(m, ~apart[_STEPS:].any(), "near")
        aligned = register_or_zero(m, Cat(lost, shifted, 0) ^ subtract[2].replicate(_SUM.bits), ~near, "aligned")
        borrow = register(m, subtract[2] & near, "borrow")
        nan = Delay(m, (special[2] & larger[1][:-1].any()) | (both_special[2] & subtract[2]), "is_nan")

        # Cycle 4. `floor` marks the bit that must not be shifted past the top, as the exponent would fall below 1.
        total = (Cat(borrow, Const(0, _EXTRA_BITS), larger[2]) + Cat(borrow, aligned))[1 : 1 + _SUM.bits]
        total = Delay(m, total, "sum")
        floor = register(m, Cat(exponent[2] == shift for shift in range(_SUM.bits - 1, 0, -1)), "floor")
        topmost = register(m, exponent[2] == _EXPONENT.high - 1, "topmost")

        # Cycle 5. Only a sum that has cancelled is shifted far, and that one's lowest two bits are 0.
        zeros = register(m, leading_zeros(m, (total[1] | floor)[2:], "zeros"), "zeros")
        zero = register(m, ~total[1][2:].any(), "zero")
        infinite = register(m, special[4] | (topmost & total[1][-1]), "overflowed")

        # Cycles 6 and 7. Shifting left is shifting the mirror image right.
        normalised = shift_right(m, total[2][::-1], 0, zeros, reversed(range(_STEPS)), "normalised")[0][::-1]
        result = rounded(
            m,
            sign=sign[4] & ~(zero & subtract[5]),
            base=Mux(zero, 0, exponent[4] - zeros),
            window=normalised[_EXTRA_BITS:],
            sticky=normalised[:_EXTRA_BITS].any(),
            infinite=infinite,
            nan=nan[3],
        )
        m.d.comb += self.total.eq(result)
        return m


def float_sum(m: Module, a: Any, b: Any, name: str) -> Any:
    """`a + b`, `ADDER_LATENCY` cycles later, from a new `FloatAdder` in `m`."""
    m.submodules[name] = adder = FloatAdder()
    m.d.comb += [adder.a.eq(a), adder.b.eq(b)]
    return adder.total
