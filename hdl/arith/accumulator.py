"""A running sum that takes one term a clock at any width.

The sum is cut into segments, each a cycle behind the one below, so no carry chain is longer than a segment. It restarts
through a gate, not a reset: an ECP5 tile has one reset for all its flip-flops, and many such nets scatter a placement.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Cat, Const, Module, Signal

from systolith.hdl.arith.pipeline import Delay, masked, register
from systolith.hdl.arith.plan import sum_segments
from systolith.hdl.integers import Int


@dataclass(frozen=True)
class SumControl:
    """What travels beside the terms of back-to-back reductions, as delay lines."""

    valid: Delay
    continuing: Delay
    """Low up to and with a reduction's first term."""
    last: Delay

    @classmethod
    def of(cls, m: Module, valid: Any, last: Any, name: str) -> SumControl:
        """`last` implies `valid`."""
        continuing = Signal(name=f"{name}_continuing")
        m.d.sync += continuing.eq(~last & (valid | continuing))
        lines = {"valid": valid, "continuing": continuing, "last": last}
        return cls(*(Delay(m, value, f"{name}_{line}", control=True) for line, value in lines.items()))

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
        kept, valid = masked(running, control.continuing[at + index]), control.valid[at + index]
        m.d.comb += [addend.eq(term), total.eq((Cat(carry, kept) + Cat(carry, addend))[1:])]
        with m.If(valid):
            m.d.sync += running.eq(total)
        segments.append(running)
        if index + 1 < len(widths):
            carry = register(m, total[bits], f"{name}_carry{index}")
            term = register(m, term.shift_right(bits), f"{name}_upper{index}")
    return segments


def join_segments(m: Module, segments: Sequence[Any], name: str) -> Any:
    """The whole sum, in step with its top segment."""
    return Cat(Delay(m, segment, f"{name}{index}")[len(segments) - 1 - index] for index, segment in enumerate(segments))
