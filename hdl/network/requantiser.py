"""From a 32-bit sum to an int8, bit for bit as TFLite Micro rounds: one value a clock.

TFLite rounds twice: y = (x * multiplier + 2**30) >> 31, then y >> shift with halves away from zero. The second rounding
adds a constant that only depends on the sign of x, so both are done by one addition before one shift.
"""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux

from systolith.hdl.arith.pipeline import Delay, register
from systolith.hdl.arith.saturate import saturate
from systolith.hdl.integers import Int
from systolith.hdl.network.format import LINEAR_SHIFT, TABLE_ENTRIES
from systolith.hdl.network.layout import LIMITS_LAYOUT
from systolith.hdl.primitives.multiplier import Multipliers
from systolith.hdl.primitives.plan import RAM_LATENCY, MultiplierPlan
from systolith.hdl.primitives.ram import Ram

_SUM, _NEAR = Int(32), Int(10)
_LOOKUP = RAM_LATENCY + 3  # the bias, the table, a register for the wire, the sum
_AFTER_PRODUCT = 7


def requantiser_latency(plan: MultiplierPlan) -> int:
    return _LOOKUP + plan.latency + _AFTER_PRODUCT


def constants_wanted(plan: MultiplierPlan) -> dict[str, int]:
    """How many cycles after a sum each of its constants is used."""
    at = _LOOKUP + plan.latency
    return {"bias": 0, "multiplier": _LOOKUP - 1, "shift": at - 2, "limits": at + 3}


def requantise(
    m: Module, platform: Any, plan: MultiplierPlan, *, total: Any, constants: Any, lookup: Delay, table: Any, name: str
) -> Any:
    """Tap 0 of `lookup` is in step with `total`. `table` is the enable, index and value of a write.

    With `lookup`, the sum is replaced by its low byte, shifted up, plus the table's entry for its second byte.
    """
    biased = Delay(m, register(m, total + constants.bias, f"{name}_biased", kind=_SUM), f"{name}_biased")
    write, index, value = table
    m.submodules[f"{name}_table"] = ram = Ram(width=32, depth=TABLE_ENTRIES, family=plan.family)
    m.d.comb += [ram.write.eq(write), ram.write_address.eq(index), ram.write_data.eq(value)]
    m.d.comb += ram.read_address.eq(biased[0][8:16])
    entry, plain = register(m, ram.read_data, f"{name}_entry"), biased[_LOOKUP - 2]
    added = Cat(entry[:LINEAR_SHIFT], entry[LINEAR_SHIFT:] + plain[:8])
    x = register(m, Mux(lookup[_LOOKUP - 1], added, plain), f"{name}_x", kind=_SUM)

    multiplier, shift = (
        register(m, constants.multiplier, f"{name}_multiplier"),
        Delay(m, constants.shift, f"{name}_shift"),
    )
    product = Multipliers(m, platform, plan.family, lut=plan.lut).multiply(x, multiplier, f"{name}_product")
    halves, limits = product.shift_right(30), Delay(m, constants.limits, f"{name}_limits")

    # In halves of y: 1 for the first rounding, and 2**shift, less 2 below zero, for the second.
    negative = Delay(m, x[-1], f"{name}_negative")[plan.latency - 1]
    above = register(m, Cat(shift[0] > bit for bit in range(32)), f"{name}_above")
    second = Cat(Mux(negative, above[bit], above[bit - 1] & ~above[bit]) for bit in range(1, 32))
    nudge = register(m, Cat(Const(1), second), f"{name}_nudge")
    rounded = register(m, halves + nudge, f"{name}_rounded").shift_right(1)
    coarse = register(m, rounded >> Cat(Const(0, 3), shift[3][3:]), f"{name}_coarse")
    # Bits that the fine shift cannot bring into range only say whether the value is beyond it, so they fold into one.
    kept, sign = _NEAR.bits + 6, coarse[-1]
    near = Cat(coarse[:kept], Mux(sign, coarse[kept:].all(), coarse[kept:].any()), sign)
    near = register(m, near.as_signed(), f"{name}_near")
    y = register(m, saturate(near >> shift[5][:3], _NEAR), f"{name}_y", kind=_NEAR)
    y = register(m, y + LIMITS_LAYOUT(limits[1]).output_zero, f"{name}_level")
    early, late = LIMITS_LAYOUT(limits[2]), LIMITS_LAYOUT(limits[3])
    under, over, y = (register(m, value, f"{name}_clamp") for value in (y < early.low, y > early.high, y[:8]))
    return register(m, Mux(under, late.low, Mux(over, late.high, y)), f"{name}_out", kind=Int(8))
