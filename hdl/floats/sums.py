"""Sums of many fp32 terms. The order of the additions is fixed, so no stall can change a result."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Module, Mux, Signal

from systolith.hdl.arith.pipeline import Delay, register
from systolith.hdl.floats.adder import float_sum
from systolith.hdl.floats.format import ADDER_LATENCY, BLOCK_TERMS, FP32, Float
from systolith.hdl.integers import ceil_log


def register_or_identity(
    m: Module, value: Any, clear: Any, name: str, *, kind: Float = FP32, enable: Any = None
) -> Any:
    """`value` one cycle later, or -0 where `clear` was high. It maps to the flip-flops' own set and reset."""
    stored = register(m, value, name, enable=enable)
    with m.If(clear):
        m.d.sync += stored.eq(kind.sign_bit)
    return stored


def sum_levels(m: Module, terms: Sequence[Any], name: str) -> list[Sequence[Any]]:
    """`terms`, then the sums of their pairs, and so on down to one. Each level is `ADDER_LATENCY` cycles later."""
    levels = [terms]
    while len(terms) > 1:
        pairs = {f"{name}_{len(levels)}_{i // 2}": terms[i : i + 2] for i in range(0, len(terms), 2)}
        terms = [
            float_sum(m, pair[0], pair[1], at) if len(pair) == 2 else Delay(m, pair[0], at)[ADDER_LATENCY]
            for at, pair in pairs.items()
        ]
        levels.append(terms)
    return levels


def running_sum(m: Module, term: Any, valid: Any, last: Any, name: str) -> Any:
    """Back-to-back sums of any length, one term a clock. Each comes `ACCUMULATOR_LATENCY` cycles after its `last`.

    An adder cannot take its own sum for `BLOCK_TERMS` cycles, so adders before it thin the terms out in pairs.
    `last` implies `valid`, and both have a reset.
    """
    for level in range(ceil_log(BLOCK_TERMS)):
        term, valid, last = _in_pairs(m, term, valid, last, f"{name}_pairs{level}")

    # The last block may be short and follow the one before too closely, so it waits. The next sum's first whole
    # block takes longer than that to gather.
    ending, wait = Delay(m, last, f"{name}_ending", control=True), BLOCK_TERMS - 1
    addend = register(m, Mux(ending[wait], Delay(m, term, f"{name}_late")[wait], term), f"{name}_addend")
    added = Delay(m, valid & ~last, f"{name}_added", control=True)[1 + ADDER_LATENCY]
    restart = Delay(m, ending[wait], f"{name}_restart", control=True, init=1)[1]
    total = Signal(FP32.bits, name=f"{name}_total")
    so_far = register_or_identity(m, total, restart, f"{name}_so_far", enable=added)
    m.d.comb += total.eq(float_sum(m, so_far, addend, f"{name}_adder"))
    return total


def _in_pairs(m: Module, term: Any, valid: Any, last: Any, name: str) -> tuple[Any, Any, Any]:
    """The sums of every two terms, with their `valid` and `last`. An odd last term is added to -0."""
    waiting = Signal(name=f"{name}_waiting")
    will_wait = (waiting ^ valid) & ~last
    m.d.sync += waiting.eq(will_wait)
    first = register_or_identity(m, term, ~will_wait, f"{name}_first", enable=~waiting)
    marks = {"valid": last | (valid & waiting), "last": last}
    valid, last = (Delay(m, mark, f"{name}_{key}", control=True)[ADDER_LATENCY] for key, mark in marks.items())
    return float_sum(m, first, term, name), valid, last
