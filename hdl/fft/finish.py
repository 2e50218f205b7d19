"""From the last butterfly's words to output bins: their sign, rounding, saturation and direction."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Cat, Const, Module, Signal

from systolith.hdl.arith.pipeline import Delay, register
from systolith.hdl.arith.saturate import overflows, saturate
from systolith.hdl.fft.flow import Flow, at_last, count, flipped, swapped
from systolith.hdl.fft.params import FFTParams
from systolith.hdl.fft.plan import LEAD
from systolith.hdl.integers import Int, ceil_log


@dataclass(frozen=True)
class Bins:
    """Beats of finished bins, with everything in the same cycle. `go` is as in a `Flow`."""

    valid: Any
    go: Any
    last: Any
    misframed: Any
    lanes: Sequence[Any]
    """For each lane: the real part, the imaginary part, and one bit that is high if either saturated."""


def stored_result(params: FFTParams) -> Int:
    """The bits of a result that are more than copies of its sign."""
    return Int(min(params.result.bits, params.unsaturated.bits))


def finish(m: Module, params: FFTParams, flows: Sequence[Flow], flags: Any) -> Bins:
    """`flags` is the intake's, in step with the `valid` of each frame's first beat."""
    flow, deep, latency = flows[0], params.pipeline.deep, LEAD + params.finish_latency
    beat = count(m, flow.valid, ceil_log(params.beats), "beat")
    last, first = at_last(m, flow.valid, beat, "last"), Signal(init=1, name="first")
    with m.If(flow.valid):
        m.d.sync += first.eq(last)
    held = Delay(m, register(m, flags, "flags", enable=first), "flags")

    # A deep pipeline has negated a bin once for each butterfly between beats that it left as a difference.
    parities = register(m, Cat(beat[i : i + 4].xor() for i in range(0, len(beat), 4)), "parities")
    negate = Delay(m, parities.xor(), "negate")[LEAD - 1] if deep else Const(0, 1)

    kind, cut, lanes = stored_result(params), params.shift - flow.word.lsb, []
    for lane in flows:
        parts, clipped = [], Const(0, 1)
        for part in lane.parts:
            up = part[cut - 1] & (part[cut] | part[: cut - 1].any())  # ties go to even
            floor = Delay(m, flipped(part[cut:], negate), "floor")[deep]
            rounded = register(m, floor + Delay(m, up ^ negate, "up")[deep], "rounded", kind=params.unsaturated)
            if kind.bits < len(rounded):
                clipped, rounded = clipped | overflows(rounded, kind), saturate(rounded, kind)
            parts.append(register(m, rounded, "bin", kind=kind))
        inverse = held[latency - 2][1] if params.switchable else Const(params.inverse, 1)
        word = Cat(*swapped(parts, inverse), register(m, clipped, "clipped"))
        lanes.append(Delay(m, word, "word")[params.switchable])

    ending = flow.later(m, latency, (), flow.word)
    return Bins(ending.valid, ending.go, Delay(m, last, "last")[latency], held[latency - 1][0], lanes)
