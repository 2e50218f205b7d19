"""A running sum that takes one term a clock at any width.

The sum is cut into segments, each a cycle behind the one below, so no carry chain is longer than a segment.
Restarting it and hiding it both use the flip-flops' own resets, so nothing but the adder is in the loop.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Cat, Const, Module, Signal

from systolith.hdl.arith.pipeline import Delay, register, register_or_zero
from systolith.hdl.arith.plan import sum_segments
from systolith.hdl.integers import Int


@dataclass(frozen=True)
class SumControl:
    """What travels beside a term."""

    valid: Any
    clear: Any
    """High with a reduction's last term, and after reset."""
    hide: Any
    """Low with a reduction's last term only."""

    @classmethod
    def after(cls, m: Module, valid: Any, last: Any, name: str) -> SumControl:
        """The control for the cycle after these signals. `last` implies `valid`."""
        control = cls(*(Signal(init=init, name=f"{name}_{n}") for n, init in (("valid", 0), ("clear", 1), ("hide", 1))))
        m.d.sync += [control.valid.eq(valid), control.clear.eq(last), control.hide.eq(~last)]
        return control


@dataclass(frozen=True)
class Accumulator:
    """Both are lists of segments, lowest first, segment s being s cycles late. `join_segments` lines them up."""

    running: list[Signal]
    result: list[Signal]
    """A finished sum, for the one cycle after its last term. Zero otherwise."""


def accumulate(m: Module, term: Any, controls: Sequence[SumControl], kind: Int, name: str) -> Accumulator:
    """`controls[s]` is the control of `term`, s cycles late."""
    accumulator, carry = Accumulator([], []), Const(0, 1)
    for index, (bits, control) in enumerate(zip(sum_segments(kind), controls, strict=False)):
        running = Signal(bits, name=f"{name}_sum{index}", reset_less=True)
        addend, total = Signal(bits, name=f"{name}_addend{index}"), Signal(bits + 1, name=f"{name}_total{index}")
        m.d.comb += [addend.eq(term), total.eq((Cat(carry, running) + Cat(carry, addend))[1:])]
        with m.If(control.clear):
            m.d.sync += running.eq(0)
        with m.Elif(control.valid):
            m.d.sync += running.eq(total)
        accumulator.running.append(running)
        accumulator.result.append(register_or_zero(m, total[:bits], control.hide, f"{name}_result{index}"))
        if index + 1 < len(sum_segments(kind)):
            carry = register(m, total[bits], f"{name}_carry{index}")
            term = register(m, term.shift_right(bits), f"{name}_upper{index}")
    return accumulator


def join_segments(m: Module, segments: Sequence[Any], name: str) -> Any:
    """The whole sum, in step with its top segment."""
    return Cat(Delay(m, segment, f"{name}{index}")[len(segments) - 1 - index] for index, segment in enumerate(segments))
