"""Radix-2 butterflies: between beats through a delay line, or between two lanes.

       ┌──── delay d ◀────┐      The first d samples of a block, a, go into the line. With the next d, b, the sums
       ▼                  │      leave and the differences take a's place. They leave next, whether or not
in ──▶ sum, difference ───┴▶ out another block is coming in.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal

from systolith.hdl.arith.pipeline import Delay, masked, register, register_or_zero
from systolith.hdl.fft.flow import Flow, add, count, round_to_odd
from systolith.hdl.fft.plan import BURST, LEAD, PARALLEL_LATENCY, SERIAL_LATENCY, Pipeline, Stage
from systolith.hdl.integers import Int, ceil_log
from systolith.hdl.primitives.ram import Ram

_LUT_RAM_DEPTH = 32  # a line this short would waste a block RAM or two: the synthesiser places it


def serial_butterfly(m: Module, plan: Pipeline, stage: Stage, flow: Flow, beat: Any) -> Flow:
    """`beat` counts the flow's beats. In a `deep` pipeline the differences come out negated."""
    distance, kind = plan.distance(stage), Int(flow.word.kind.bits + 1)
    beat = beat[: ceil_log(distance) + 1]
    stored = [Signal(kind.shape, name=f"stored_{part}") for part in ("re", "im")]
    if distance >= BURST:
        recalled, emit = _ram_line(m, plan, distance, flow, beat, Cat(stored))
        leaving, latency = replace(flow, valid=emit), SERIAL_LATENCY
    else:
        recalled = Delay(m, Cat(stored), "line")[distance - plan.deep]
        leaving, latency = flow, distance + SERIAL_LATENCY

    first, sums = Delay(m, ~beat[-1], "first"), []
    arithmetic = _masked_operands if plan.deep else _chosen_results
    for i, (bits, carry) in enumerate(flow.turned()):
        total, difference = arithmetic(m, recalled.word_select(i, kind.bits).as_signed(), bits, carry, first)
        m.d.comb += stored[i].eq(difference)
        sums.append(round_to_odd(register(m, total, "sum", kind=kind), flow.word.lsb, stage.summed))
    return leaving.later(m, latency, sums, stage.summed)


def _masked_operands(m: Module, recalled: Any, bits: Any, carry: Any, first: Delay) -> tuple[Any, Any]:
    """What leaves and what is stored, from two adders and no multiplexer: flip-flops mask the operands.

    The line takes a, then b - a - 1. The 1 is made up as the difference leaves.
    """
    a, b = register(m, recalled, "a"), register(m, bits, "b")
    b_or_zero = register_or_zero(m, bits, first[LEAD], "b_or_zero")
    # An ECP5 flip-flop can be set for free only to the value that it starts with.
    a_or_ones = Signal(a.shape(), init=-1, reset_less=True)
    m.d.sync += a_or_ones.eq(Mux(first[LEAD], -1, recalled))
    total = add(a, b_or_zero, register(m, carry | first[LEAD], "sum_carry"))
    difference = Cat(register(m, carry, "carry"), b).as_signed() - Cat(Const(1), a_or_ones).as_signed()
    return total, difference[1:]


def _chosen_results(m: Module, a: Any, bits: Any, carry: Any, first: Delay) -> tuple[Any, Any]:
    """The same for an iCE40, whose adder cell has room for a multiplexer. It inverts b - a - 1, which gives a - b."""
    b, carry, passing = register(m, bits, "b"), register(m, carry, "carry"), first[LEAD + 1]
    return Mux(passing, ~a, add(a, b, carry)), add(b, masked(~a, ~passing).as_signed(), carry)


def _ram_line(m: Module, plan: Pipeline, distance: int, flow: Flow, beat: Any, stored: Any) -> tuple[Any, Any]:
    """The word that is read, and the `valid` of the butterfly's output."""
    family = "generic" if distance <= _LUT_RAM_DEPTH else plan.family
    m.submodules.line = ram = Ram(width=len(stored), depth=distance, family=family)
    emit = Signal(name="emit")
    emitted = count(m, emit, ceil_log(distance) + 1, "emitted")
    draining, in_burst = emitted[-1], emitted[: ceil_log(BURST)].any()
    lag = LEAD + SERIAL_LATENCY
    write = Delay(m, flow.valid, "write", control=True)[lag]
    written = Delay(m, beat[:-1], "written")[lag] if plan.deep else count(m, write, len(beat) - 1, "written")
    m.d.comb += [
        emit.eq(Mux(draining, flow.go | in_burst, flow.valid & beat[-1])),
        ram.read_address.eq(Delay(m, emitted[:-1], "address")[not plan.deep]),
        ram.write.eq(write),
        ram.write_address.eq(written),
        ram.write_data.eq(register(m, stored, "to_line")),
    ]
    return ram.read_data, emit


def parallel_butterfly(m: Module, stage: Stage, pair: Sequence[Flow]) -> list[Flow]:
    """The sum and the difference of two lanes."""
    word = pair[0].word

    def settled(flow: Flow) -> list[Signal]:
        sums = (register(m, bits, "bits") + register(m, carry, "carry") for bits, carry in flow.turned())
        return [register(m, total, "turned", kind=word.kind) for total in sums]

    operands = list(zip(*map(settled, pair), strict=True))
    results = [register(m, a + b, "sum") for a, b in operands], [register(m, a - b, "difference") for a, b in operands]
    return [
        flow.later(m, PARALLEL_LATENCY, [round_to_odd(part, word.lsb, stage.summed) for part in parts], stage.summed)
        for flow, parts in zip(pair, results, strict=True)
    ]
