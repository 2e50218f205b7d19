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
from systolith.hdl.network.format import MULTIPLIER_BITS, TABLE_ENTRIES
from systolith.hdl.network.layout import LIMITS_LAYOUT
from systolith.hdl.params import Family
from systolith.hdl.primitives.multiplier import Multipliers
from systolith.hdl.primitives.plan import RAM_LATENCY, MultiplierPlan
from systolith.hdl.primitives.ram import Ram

_SUM, _NEAR = Int(32), Int(10)
_LOOKUP = RAM_LATENCY + 3  # the bias, the tables, a register for the wire, their sum
_AFTER_PRODUCT = 6


def _product_latency(family: Family, lut: bool) -> int:
    return MultiplierPlan(a=_SUM, b=Int(MULTIPLIER_BITS, signed=False), family=family, lut=lut).latency


def requantiser_latency(family: Family) -> int:
    """The same with DSPs and without, so that lanes of both kinds keep step."""
    return _LOOKUP + max(_product_latency(family, lut) for lut in (False, True)) + _AFTER_PRODUCT


def requantise(
    m: Module,
    platform: Any,
    family: Family,
    *,
    total: Any,
    constants: Any,
    lookup: Delay,
    limits: Delay,
    tables: Any,
    lut: bool,
    name: str,
) -> Any:
    """Tap 0 of `lookup` and `limits` is in step with `total`. `tables` is the enable, index and value of a write.

    With `lookup`, the two low bytes of the sum are replaced by the sum of what two tables give for them.
    """
    biased = Delay(m, register(m, total + constants.bias, f"{name}_biased", kind=_SUM), f"{name}_biased")
    write, index, value = tables
    entries = []
    for table in range(2):
        m.submodules[f"{name}_table_{table}"] = ram = Ram(width=32, depth=TABLE_ENTRIES, family=family)
        m.d.comb += [ram.write.eq(write & (index[-1] == table)), ram.write_address.eq(index), ram.write_data.eq(value)]
        m.d.comb += ram.read_address.eq(biased[0].word_select(table, 8))
        entries.append(register(m, ram.read_data, f"{name}_entry_{table}"))
    x = register(m, Mux(lookup[_LOOKUP - 1], sum(entries), biased[_LOOKUP - 2]), f"{name}_x", kind=_SUM)

    at = requantiser_latency(family) - _AFTER_PRODUCT
    multiplier, shift = Delay(m, constants.multiplier, f"{name}_multiplier"), Delay(m, constants.shift, f"{name}_shift")
    product = Multipliers(m, platform, family, lut=lut).multiply(x, multiplier[_LOOKUP], f"{name}_product")
    halves = Delay(m, product.shift_right(30), f"{name}_halves")[at - _LOOKUP - _product_latency(family, lut)]

    # In halves of y: 1 for the first rounding, and 2**shift, less 2 below zero, for the second.
    negative = Delay(m, x[-1], f"{name}_negative")[at - _LOOKUP - 1]
    second = Cat(Mux(negative, shift[at - 1] > bit, shift[at - 1] == bit) for bit in range(1, 32))
    rounded = register(m, halves + register(m, Cat(Const(1), second), f"{name}_nudge"), f"{name}_rounded").shift_right(
        1
    )
    coarse = register(m, rounded >> Cat(Const(0, 3), shift[at + 1][3:]), f"{name}_coarse")
    near = register(m, saturate(coarse, Int(_NEAR.bits + 7)), f"{name}_near", kind=Int(_NEAR.bits + 7))
    y = register(m, saturate(near >> shift[at + 3][:3], _NEAR), f"{name}_y", kind=_NEAR)
    y = register(m, y + LIMITS_LAYOUT(limits[at + 4]).output_zero, f"{name}_level")
    low, high = LIMITS_LAYOUT(limits[at + 5]).low, LIMITS_LAYOUT(limits[at + 5]).high
    return register(m, Mux(y < low, low, Mux(y > high, high, y)), f"{name}_out", kind=Int(8))
