"""The self-test's way into a core's input, beside the link's."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.pipeline import register
from systolith.hdl.shell.params import Feed
from systolith.hdl.shell.selftest import send


class Switch(wiring.Component):
    """Passes the beats of `feed` while `testing` and `linked` afterwards, a beat a clock.

    Beats wait in two places in turn, so the core's `ready`, which may come late in the cycle, moves a few flip-flops
    and no data.
    """

    def __init__(self, layout: Any, feed: Feed) -> None:
        self.feed, beats = feed, stream.Signature(layout)
        super().__init__({"testing": In(1), "linked": In(beats), "out": Out(beats)})

    def elaborate(self, platform: Any) -> Module:
        m, out = Module(), self.out
        drawn = out.signature.create(path=("drawn",))
        send(m, drawn, self.feed)
        room, filling, emptying = Signal(init=1), Signal(), Signal()
        comes, stays = room & Mux(self.testing, drawn.valid, self.linked.valid), out.valid & ~out.ready
        m.d.sync += [
            out.valid.eq(comes | stays | ~room),
            room.eq(~stays | (room & ~comes)),
            filling.eq(filling ^ comes),
            emptying.eq(emptying ^ (out.valid & out.ready)),
        ]
        # A place loads in every cycle while it is empty, so that its enable comes straight from a flip-flop.
        beat, empty, places = Mux(self.testing, drawn.payload, self.linked.payload), Signal(2, init=-1), []
        for i in range(2):
            m.d.sync += empty[i].eq(Mux(empty[i], ~comes | (filling != i), out.ready & (emptying == i)))
            places.append(register(m, beat, f"place_{i}", enable=empty[i]))
        m.d.comb += [
            out.payload.eq(Mux(emptying, places[1], places[0])),
            drawn.ready.eq(room),
            self.linked.ready.eq(room),
        ]
        return m
