"""Pipelined multipliers of any width, one product a clock, `MultiplierPlan.latency` cycles late."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Module, Signal, Value

from systolith.hdl.arith.pipeline import Delay, register, register_or_zero
from systolith.hdl.arith.tree import Term, add_terms
from systolith.hdl.integers import Int
from systolith.hdl.params import Family
from systolith.hdl.primitives import ecp5, gowin, ice40
from systolith.hdl.primitives.plan import MultiplierPlan


class Multipliers:
    """Adds multipliers to one module, packing them in pairs where a block has two halves.

    Without a platform, as under Amaranth's simulator, each block is replaced by its portable twin.
    """

    def __init__(self, m: Module, platform: Any, family: Family, *, lut: bool = False) -> None:
        self._m, self._family, self._lut = m, family, lut
        self._portable = platform is None or family == "generic"
        self._ice40 = ice40.Mac16Pool(m)

    def multiply(self, a: Any, b: Any, name: str) -> Signal:
        a, b = Value.cast(a), Value.cast(b)
        plan = MultiplierPlan(a=Int.of(a), b=Int.of(b), family=self._family, lut=self._lut)
        terms = self._lut_terms(a, b, name) if self._lut else self._block_terms(plan, a, b, name)
        product = Signal(plan.product.shape, name=name)
        self._m.d.comb += product.eq(add_terms(self._m, terms, name))
        return product

    def _lut_terms(self, a: Any, b: Any, name: str) -> list[Term]:
        narrow, wide = sorted((a, b), key=len)
        sign_bit = len(narrow) - 1 if narrow.shape().signed else None
        return [
            Term(register_or_zero(self._m, wide, ~narrow[bit], f"{name}_bit{bit}"), bit, negative=bit == sign_bit)
            for bit in range(len(narrow))
        ]

    def _block_terms(self, plan: MultiplierPlan, a: Any, b: Any, name: str) -> list[Term]:
        terms = []
        for a_offset, a_kind in plan.slices(plan.a):
            for b_offset, b_kind in plan.slices(plan.b):
                part = f"{name}_{a_offset}x{b_offset}"
                product = self._block(plan, _piece(a, a_offset, a_kind), _piece(b, b_offset, b_kind), part)
                terms.append(Term(Delay(self._m, product, part)[plan.exit_registers], a_offset + b_offset))
        return sorted(terms, key=lambda term: term.shift)

    def _block(self, plan: MultiplierPlan, a: Any, b: Any, name: str) -> Any:
        m, kind = self._m, Int.of(a).times(Int.of(b))
        if self._portable:
            return register(m, register(m, a, f"{name}_a") * register(m, b, f"{name}_b"), name, kind=kind)
        if self._family == "ecp5":
            bits = ecp5.multiply(m, a, b, name)
        elif self._family == "gowin":
            bits = gowin.multiply(m, a, b, name, half=plan.halved)
        else:
            bits = self._ice40.multiply(a, b, name, half=plan.halved)
        return _piece(bits, 0, kind)


def _piece(value: Any, offset: int, kind: Int) -> Any:
    bits = value[offset : offset + kind.bits]
    return bits.as_signed() if kind.signed else bits
