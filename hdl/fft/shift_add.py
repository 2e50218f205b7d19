"""Exact multiplication by constants, from shifts and adders."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Cat, Const, Module, Signal

from systolith.hdl.arith.pipeline import Delay
from systolith.hdl.fft.constants import Recipe
from systolith.hdl.fft.plan import Pipeline
from systolith.hdl.integers import Int


@dataclass(frozen=True)
class _Multiple:
    """The operand times `factor`, after `level` adders in series."""

    factor: int
    level: int
    line: Delay


class ConstantProducts:
    """Multiples of one operand, which share their digits. All are ready after the plan's `adder_levels`."""

    def __init__(self, m: Module, plan: Pipeline, operand: Any, name: str) -> None:
        self._m, self._plan, self._kind, self._name = m, plan, Int.of(operand), name
        self._digits = {1: _Multiple(1, 0, Delay(m, operand, name))}

    def times(self, recipe: Recipe) -> Any:
        product = self._at(self._sum(recipe), self._plan.adder_levels)
        return Cat(Const(0, recipe[0][2]), product).as_signed()

    def _sum(self, recipe: Recipe) -> _Multiple:
        """The terms, with the sign and shift of the first taken out."""
        if len(recipe) == 1:
            return self._digit(recipe[0][1])
        half = (len(recipe) + 1) // 2
        (low_sign, _, low_shift), (high_sign, _, high_shift) = recipe[0], recipe[half]
        low, high = self._sum(recipe[:half]), self._sum(recipe[half:])
        return self._join(low, low_sign * high_sign, high, high_shift - low_shift)

    def _digit(self, digit: int) -> _Multiple:
        if digit not in self._digits:
            one = self._digits[1]
            self._digits[digit] = self._join(one, 1 if digit > 0 else -1, one, abs(digit - 1).bit_length() - 1)
        return self._digits[digit]

    def _join(self, low: _Multiple, sign: int, high: _Multiple, shift: int) -> _Multiple:
        factor, level = low.factor + (sign * high.factor << shift), max(low.level, high.level)
        a, b = self._at(low, level), self._at(high, level)
        kind = Int.holding(*sorted((factor * self._kind.low, factor * self._kind.high)))
        name = f"{self._name}_x{abs(factor)}"
        total = Signal(kind.shape, name=name)
        upper = a.shift_right(shift)
        self._m.d.comb += total.eq(Cat(a.bit_select(0, shift), upper + b if sign > 0 else upper - b).as_signed())
        return _Multiple(factor, level + 1, Delay(self._m, total, name))

    def _at(self, multiple: _Multiple, level: int) -> Any:
        """`multiple` as an operand of the adders that follow `level`."""
        registers = self._plan.registers_after
        return multiple.line[registers(level) - registers(max(0, multiple.level - 1))]
