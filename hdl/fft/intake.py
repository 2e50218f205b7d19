"""The FFT's input: it cuts the stream into whole frames, and gathers beats into bursts with no pause inside."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Const, Module, Signal

from systolith.hdl.arith.pipeline import register, register_or_zero
from systolith.hdl.fft.flow import Flow, at_last, count, swapped
from systolith.hdl.fft.params import FFTParams
from systolith.hdl.fft.plan import BURST, Word
from systolith.hdl.integers import ceil_log
from systolith.hdl.primitives.ram import Ram

FLAGS_LATENCY = 1
"""Cycles from the handshake of a frame's last beat to its flags."""


def intake(m: Module, params: FFTParams, x: Any, space: Any) -> tuple[list[Flow], Any]:
    """A flow for each lane, and the frame's flags: misframed, then inverse. Input is taken while `space` is high."""
    padding, step = Signal(name="padding"), Signal(name="step")
    m.d.comb += [x.ready.eq(space & ~padding), step.eq(space & (x.valid | padding))]
    last = at_last(m, step, count(m, step, ceil_log(params.beats), "beat"), "last")
    first = Signal(init=1, name="first")
    with m.If(step):
        m.d.sync += [padding.eq(~last & (padding | x.payload.last)), first.eq(last)]
    misframed = register(m, padding | ~x.payload.last, "misframed")

    # Swapping the parts of both the samples and the bins makes the transform an inverse one.
    inverse = register(m, x.payload.inverse, "inverse", enable=first) if params.switchable else Const(params.inverse, 1)
    parts = [register_or_zero(m, part, padding, "sample") for part in x.payload.data]
    beat = Cat(swapped(parts[i : i + 2], inverse) for i in range(0, len(parts), 2))

    m.submodules.bursts = ram = Ram(width=len(beat), depth=2 * BURST, family=params.family)
    write, valid, go = (Signal(name=name) for name in ("write", "valid", "go"))
    head, tail = (count(m, moves, ceil_log(ram.depth), name) for moves, name in ((write, "head"), (valid, "tail")))
    within = ceil_log(params.pipeline.burst)
    start = write & head[:within].all()
    m.d.sync += [write.eq(step), valid.eq(start | valid & ~tail[:within].all()), go.eq(start | space)]
    m.d.comb += [ram.write.eq(write), ram.write_address.eq(head), ram.write_data.eq(beat), ram.read_address.eq(tail)]

    words = [ram.read_data.word_select(i, params.bits).as_signed() for i in range(len(parts))]
    flows = [Flow(valid, go, words[i : i + 2], Word(params.bits, 0)) for i in range(0, len(words), 2)]
    return flows, Cat(misframed, inverse)
