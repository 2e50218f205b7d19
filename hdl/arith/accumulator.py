"""A running sum that takes one term a clock at any width.

The sum is cut into segments, each a cycle behind the one below, so no carry chain is longer than a segment. It restarts
through its flip-flops' own reset, so nothing but the adder is in the loop, and a second register catches each total.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Cat, Const, Module, Signal

from systolith.hdl.arith.pipeline import Delay, register
from systolith.hdl.arith.plan import adder_segments, sum_segments
from systolith.hdl.arith.recoded import add_with_carry
from systolith.hdl.integers import Int


@dataclass(frozen=True)
class SumControl:
    """What travels beside the terms of back-to-back reductions, as delay lines."""

    valid: Delay
    clear: Delay
    """High with a reduction's last term, and after reset."""
    last: Delay

    @classmethod
    def of(cls, m: Module, valid: Any, last: Any, name: str) -> SumControl:
        """`last` implies `valid`."""
        return cls(
            Delay(m, valid, f"{name}_valid", control=True),
            Delay(m, last, f"{name}_clear", control=True, init=1),
            Delay(m, last, f"{name}_last", control=True),
        )

    def branch(self, cycles: int, name: str) -> SumControl:
        return SumControl(*(line.branch(cycles, f"{name}_{field}") for field, line in vars(self).items()))


def accumulate(m: Module, term: Any, control: SumControl, at: int, kind: Int, name: str) -> list[Signal]:
    """Sums terms that are in step with tap `at` of `control`.

    Returns the segments, lowest first. Segment s holds a finished sum while `control.last[at + 1 + s]` is high.
    """
    segments: list[Signal] = []
    carry, widths = Const(0, 1), sum_segments(kind)
    for index, bits in enumerate(widths):
        running = Signal(bits, name=f"{name}_sum{index}", reset_less=True)
        addend, total = Signal(bits, name=f"{name}_addend{index}"), Signal(bits + 1, name=f"{name}_total{index}")
        m.d.comb += [addend.eq(term), total.eq((Cat(carry, running) + Cat(carry, addend))[1:])]
        clear, valid = control.clear[at + index], control.valid[at + index]
        with m.If(clear):
            m.d.sync += running.eq(0)
        with m.Elif(valid):
            m.d.sync += running.eq(total)
        segments.append(register(m, total[:bits], f"{name}_result{index}"))
        if index + 1 < len(widths):
            carry = register(m, total[bits], f"{name}_carry{index}")
            term = register(m, term.shift_right(bits), f"{name}_upper{index}")
    return segments


def add_in_segments(m: Module, x: Any, y: Any, kind: Int, name: str) -> Signal:
    """`x + y`, cut to `kind`, a cycle later for each of its `adder_segments`."""
    *lower, _ = adder_segments(kind)
    if not lower:
        return register(m, x + y, name, kind=kind)
    x, y = (Cat(value, (value[-1] & value.shape().signed).replicate(kind.bits))[: kind.bits] for value in (x, y))
    done, carry = Cat(), Const(0, 1)
    for index, bits in enumerate(lower):
        low = register(m, Cat(done, add_with_carry(x[:bits], y[:bits], carry)), f"{name}_low{index}")
        done, carry = low[:-1], low[-1]
        x, y = register(m, x[bits:], f"{name}_x{index}"), register(m, y[bits:], f"{name}_y{index}")
    return register(m, Cat(done, add_with_carry(x, y, carry)), name, kind=kind)


def join_segments(m: Module, segments: Sequence[Any], name: str) -> Any:
    """The whole sum, in step with its top segment."""
    return Cat(Delay(m, segment, f"{name}{index}")[len(segments) - 1 - index] for index, segment in enumerate(segments))
