"""A multiplier of LUTs that takes two bits of one operand at a time, in about half the logic of shift-and-add.

Adding 0b...0101 to y turns each pair of its bits into a digit from -1 to 2. A bit of a partial product then depends on
four wires and is one LUT4, where Booth's digits need five. The addition is left to the caller, who can do it once for
many multipliers.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any

from amaranth.hdl import Cat, Const, Module, Signal, Value

from systolith.hdl.arith.pipeline import masked, register
from systolith.hdl.arith.plan import RecodedPlan
from systolith.hdl.integers import Int


@dataclass(frozen=True)
class _Multiple:
    """`value + carry` is x times a number from `low` to `high`. It counts `1 << shift` times."""

    value: Any
    carry: Any
    shift: int
    low: int
    high: int


def recoded_product(m: Module, plan: RecodedPlan, x: Any, biased: Any, name: str) -> tuple[Any, Any]:
    """x*y from `biased`, which is `y + plan.bias`, `plan.latency` cycles later.

    The product is the sum of the two results. The second is one bit, for the carry input of the next adder.
    """
    top = biased.shift_right(2 * plan.pairs)
    digits = [{code - 1: biased.word_select(i, 2) == code for code in range(4)} for i in range(plan.pairs)]
    digits.append({digit: top == digit for digit in plan.top_digits})
    terms = [_partial(m, plan.x, x, digit, 2 * i, f"{name}_p{i}") for i, digit in enumerate(digits)]
    for level in range(plan.latency):
        terms = [_join(m, plan.x, terms[i : i + 2], f"{name}_l{level}_{i // 2}") for i in range(0, len(terms), 2)]
    return terms[0].value, terms[0].carry


def add_with_carry(x: Any, y: Any, carry: Any) -> Any:
    """`x + y + carry`, on one carry chain."""
    x, y = (Cat(carry, v).as_signed() if Value.cast(v).shape().signed else Cat(carry, v) for v in (x, y))
    return (x + y).shift_right(1)


def _holding(x: Int, low: int, high: int) -> Int:
    corners = [end * factor for end in (x.low, x.high) for factor in (low, high)]
    return Int.holding(min(corners) - 1, max(corners))


def _partial(m: Module, kind: Int, x: Any, digit: dict[int, Any], shift: int, name: str) -> _Multiple:
    """`digit` gives the condition for each of its values. A negative multiple is inverted, and carries 1."""
    low, high = min(digit), max(digit)
    value = Signal(_holding(kind, low, high).shape, name=name)
    wide = (x | Const(0, value.shape()))[: len(value)]
    multiples = {1: wide, 2: wide.shift_left(1), -1: ~wide, -2: ~wide.shift_left(1)}
    m.d.comb += value.eq(reduce(or_, (masked(multiples[d], chosen) for d, chosen in digit.items() if d)))
    return _Multiple(value, Cat(0, *(chosen for d, chosen in digit.items() if d < 0)).any(), shift, low, high)


def _join(m: Module, x: Int, group: list[_Multiple], name: str) -> _Multiple:
    """The higher term's carry goes into this adder, and the lower term's waits."""
    first, value, low, high = group[0], group[0].value, group[0].low, group[0].high
    for second in group[1:]:
        apart = second.shift - first.shift
        total = add_with_carry(value.shift_right(apart), second.value, second.carry)
        value = Cat(value.bit_select(0, apart), total).as_signed()
        low, high = low + (second.low << apart), high + (second.high << apart)
    value = register(m, value, name, kind=_holding(x, low, high))
    return _Multiple(value, register(m, first.carry, f"{name}_carry"), first.shift, low, high)
