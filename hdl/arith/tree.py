"""Pipelined reductions, with a register after each level."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.pipeline import masked, register
from systolith.hdl.arith.plan import select_latency
from systolith.hdl.errors import SystolithError
from systolith.hdl.integers import Int, ceil_div, ceil_log


@dataclass(frozen=True)
class Term:
    """`value << shift`, subtracted if `negative`."""

    value: Any
    shift: int = 0
    negative: bool = False


def add_terms(m: Module, terms: Sequence[Term], name: str) -> Any:
    """The exact sum, `ceil_log(len(terms))` cycles later.

    Terms come in order of shift, from 0. Only the last may be negative, and not if it is alone.
    """
    return _levels(m, terms, name)[-1][0].value


class AdderTree(wiring.Component):
    """The exact `total` of any `count` of `terms`: one a clock, `latency` cycles later.

    `levels[n][i]` is adder i of level n + 1, which holds the sum of up to `2 << n` terms from number `i << n + 1` on.
    """

    def __init__(self, *, count: int, term: Int) -> None:
        if count < 1:
            raise SystolithError(f"an adder tree needs at least one term, not {count}")
        self.latency = ceil_log(count)

        def sum_of(terms: int) -> Any:
            return Int.holding(term.low * terms, term.high * terms).shape

        self.levels = [
            [Signal(sum_of(min(2 << n, count)), name=f"level{n + 1}_{i}") for i in range(ceil_div(count, 2 << n))]
            for n in range(self.latency)
        ]
        super().__init__({"terms": In(data.ArrayLayout(term.shape, count)), "total": Out(sum_of(count))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        built = _levels(m, [Term(value) for value in self.terms], "sum")
        for wires, sums in zip(self.levels, built[1:], strict=True):
            m.d.comb += [wire.eq(term.value) for wire, term in zip(wires, sums, strict=True)]
        m.d.comb += self.total.eq(built[-1][0].value)
        return m


def _levels(m: Module, terms: Sequence[Term], name: str) -> list[Sequence[Term]]:
    """`terms`, then the sums at each level of the tree."""
    levels = [terms]
    while len(terms) > 1:
        groups = [terms[i : i + 2] for i in range(0, len(terms), 2)]
        terms = [_join(m, group, f"{name}_l{len(levels)}_{i}") for i, group in enumerate(groups)]
        levels.append(terms)
    return levels


def _join(m: Module, group: Sequence[Term], name: str) -> Term:
    if len(group) == 1:
        return Term(register(m, group[0].value, name), group[0].shift, group[0].negative)
    low, high = group
    # The bits below the higher term pass by the adder.
    apart = high.shift - low.shift
    upper = low.value.shift_right(apart)
    total = upper - high.value if high.negative else upper + high.value
    joined = Cat(low.value.bit_select(0, apart), total)
    return Term(register(m, joined.as_signed() if total.shape().signed else joined, name), low.shift)


def select_one(m: Module, values: Sequence[Any], selects: Sequence[Any], name: str) -> Any:
    """The value whose select is high, `select_latency(len(values))` cycles later. Each level is one LUT4 deep."""
    if len(values) == 1:
        return values[0]
    values = [masked(value, select) for value, select in zip(values, selects, strict=True)]
    for level in range(select_latency(len(values))):
        fan_in = 4 if level else 2
        groups = [values[i : i + fan_in] for i in range(0, len(values), fan_in)]
        values = [register(m, reduce(or_, group), f"{name}_l{level}_{i}") for i, group in enumerate(groups)]
    return values[0]
