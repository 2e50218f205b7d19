"""From a biased sum to an int8 as TFLite Micro rounds, a digit of the multiplier a clock, with no shifter.

Its two roundings come to (x * multiplier +- nudge + a half) >> `POINT`, where the nudge takes the sign of x. The
compiler has moved the layer's shift into the multiplier and the nudge. Each step adds a product and drops a digit.
"""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, signed

from systolith.hdl.arith.pipeline import Delay, masked, register
from systolith.hdl.arith.recoded import add_with_carry
from systolith.hdl.arith.saturate import saturate
from systolith.hdl.compact.plan import DIGIT_BITS, DIGITS, NUDGE_DIGITS
from systolith.hdl.integers import Int
from systolith.hdl.primitives.multiplier import Multipliers
from systolith.hdl.primitives.plan import MultiplierPlan

_HALVES = Int(11)  # enough to reach either limit from any zero point
_NUDGE_AT = NUDGE_DIGITS[0]


def _product_wait(plan: MultiplierPlan) -> int:
    """The nudge is added beside the first products, some digits up, so those must not come before it."""
    return max(plan.latency, _NUDGE_AT + 1)


def requantiser_latency(plan: MultiplierPlan) -> int:
    """From the first digit to the byte."""
    return _product_wait(plan) + DIGITS + 3


def requantise(m: Module, platform: Any, plan: MultiplierPlan, *, x: Any, word: Any, before: Delay, limits: Any) -> Any:
    """`word` has a digit of the multiplier below one of the nudge, in each of the cycles after `before[0]`.

    `x` holds for as long. The byte then holds until the next one.
    """
    wait, digit, nudge = _product_wait(plan), word[:DIGIT_BITS], word[DIGIT_BITS:]
    product = Multipliers(m, platform, plan.family, lut=plan.lut).multiply(x, digit, "scaled")
    product, cut = Delay(m, product, "scaled")[wait - plan.latency], _NUDGE_AT * DIGIT_BITS

    due = Cat(before[1 + place] for place in NUDGE_DIGITS).any()
    signed_nudge = masked(Cat(nudge ^ x[-1].replicate(DIGIT_BITS), x[-1]), due)
    addend = Delay(m, signed_nudge, "nudge")[wait - _NUDGE_AT].as_signed()
    top = add_with_carry(product.shift_right(cut), addend, addend[-1])

    total = Signal(signed(cut + DIGIT_BITS + 2), name="scaled_sum", reset_less=True)
    m.d.sync += total.eq(total.shift_right(DIGIT_BITS) + Cat(product[:cut], top).as_signed())
    with m.If(before[wait]):
        m.d.sync += total.eq(0)

    halves = register(m, saturate(total, _HALVES), "halves", kind=_HALVES, enable=before[wait + DIGITS + 1])
    y = register(m, (halves + Cat(Const(1), limits.output_zero).as_signed()).shift_right(1), "level")
    under, over = register(m, y < limits.low, "under"), register(m, y > limits.high, "over")
    return Mux(under, limits.low, Mux(over, limits.high, y[:8]))
