"""The self-test's way into a core's input, beside the link's."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.pipeline import register


class Switch(wiring.Component):
    """Passes `drawn` while `testing` and `linked` afterwards, a beat a clock.

    Beats wait in two places in turn, so the core's `ready`, which may come late in the cycle, moves three flip-flops
    and no data.
    """

    def __init__(self, layout: Any) -> None:
        beats = stream.Signature(layout)
        super().__init__({"testing": In(1), "drawn": In(beats), "linked": In(beats), "out": Out(beats)})

    def elaborate(self, platform: Any) -> Module:
        m, out = Module(), self.out
        room, filling, emptying = Signal(init=1), Signal(), Signal()
        comes, stays = room & Mux(self.testing, self.drawn.valid, self.linked.valid), out.valid & ~out.ready
        m.d.sync += [
            out.valid.eq(comes | stays | ~room),
            room.eq(~stays | (room & ~comes)),
            filling.eq(filling ^ comes),
            emptying.eq(emptying ^ (out.valid & out.ready)),
        ]
        beat = Mux(self.testing, self.drawn.payload, self.linked.payload)
        first = register(m, beat, "first", enable=room & ~filling)
        second = register(m, beat, "second", enable=room & filling)
        m.d.comb += [
            out.payload.eq(Mux(emptying, second, first)),
            self.drawn.ready.eq(room),
            self.linked.ready.eq(room),
        ]
        return m
