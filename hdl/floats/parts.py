"""What the floating-point multiplier and adder share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal

from systolith.hdl.arith.pipeline import register
from systolith.hdl.floats.format import FP32, Float


class Fields:
    """The parts of a value of a format. Combinational."""

    def __init__(self, m: Module, value: Any, kind: Float, name: str) -> None:
        self.sign, self.magnitude = value[-1], value[:-1]
        self.fraction, stored = value[: kind.fraction_bits], value[kind.fraction_bits : -1]
        self.normal = wire(m, stored.any(), f"{name}_normal")
        self.special = wire(m, stored.all(), f"{name}_special")  # infinity or NaN
        self.significand = Cat(self.fraction, self.normal)
        # A subnormal has the scale of exponent 1.
        self.exponent = Cat(stored[0] | ~self.normal, stored[1:])


def wire(m: Module, value: Any, name: str) -> Signal:
    """`value` under a name. Amaranth builds an expression again for each use of it, and a signal once."""
    named = Signal(value.shape(), name=name)
    m.d.comb += named.eq(value)
    return named


def leading_zeros(m: Module, value: Any, name: str) -> Any:
    """The zeros above the highest 1 of `value`. The count means nothing if there is no 1. Combinational."""
    if len(value) == 1:
        return Const(0, 0)
    half = 1 << (len(value) - 1).bit_length() - 1
    upper, lower = value[-half:], value[:-half]
    empty = wire(m, ~upper.any(), f"{name}_empty")
    if half == 1:
        return empty
    within = Mux(empty, leading_zeros(m, lower, f"{name}l"), leading_zeros(m, upper, f"{name}u"))
    return wire(m, Cat(within, empty), name)


def shift_right(m: Module, value: Any, sticky: Any, distance: Any, steps: Iterable[int], name: str) -> tuple[Any, Any]:
    """Shifts by the bits `steps` of `distance`. Returns the value, and whether `sticky` or any bit lost was 1."""
    for step in steps:
        sticky = sticky | (distance[step] & value[: 1 << step].any())
        value = wire(m, Mux(distance[step], value[1 << step :], value), f"{name}_by{1 << step}")
    return value, sticky


def rounded(m: Module, *, sign: Any, base: Any, window: Any, sticky: Any, infinite: Any, nan: Any) -> Signal:
    """The nearest fp32, ties to even, two cycles later.

    `window` is a significand above its guard bit, and `base` is one less than its exponent, so that the hidden bit
    completes the exponent and a subnormal needs no case of its own. `nan` implies `infinite`.
    """
    up = register(m, window[0] & (window[1] | sticky), "round_up")
    significand, base = register(m, window[1:], "significand"), register(m, base[: FP32.exponent_bits], "base")
    sign, infinite, nan = register(m, sign, "sign"), register(m, infinite, "infinite"), register(m, nan, "nan")
    # One carry chain, with `up` as its carry in. A carry out of the fraction raises the exponent, up to infinity.
    magnitude = (Cat(up, significand) + Cat(up, Const(0, FP32.fraction_bits), base))[1 : FP32.bits]
    result = register(m, Cat(magnitude, sign & ~nan), "result")
    with m.If(infinite):
        m.d.sync += result[:-1].eq(Cat(Const(0, FP32.fraction_bits - 1), nan, Const(-1, FP32.exponent_bits)))
    return result
