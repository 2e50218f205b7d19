"""The board's half of the link test: it checks a block of PRBS-31, and then carries the sequence on."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.pipeline import register
from systolith.hdl.shell.frames import Heard
from systolith.hdl.shell.prbs import LONG_TAP, following
from systolith.hdl.shell.protocol import PATTERN_BYTES, SEED_BYTES


class LinkTester(wiring.Component):
    """A payload's first bytes seed the generator, and `errors` counts the others that differ from it."""

    def __init__(self) -> None:
        super().__init__({"heard": In(Heard), "advance": In(1), "byte": Out(8), "errors": Out(range(PATTERN_BYTES))})

    def elaborate(self, platform: Any) -> Module:
        m, heard = Module(), self.heard
        window, seeded = Signal(LONG_TAP, reset_less=True), Signal(SEED_BYTES)
        m.d.comb += self.byte.eq(register(m, following(window, 8), "next"))
        with m.If(heard.payload | self.advance):
            m.d.sync += window.eq(Cat(window[8:], Mux(seeded[-1] | self.advance, self.byte, heard.byte)))
        with m.If(heard.over):
            m.d.sync += seeded.eq(0)
        with m.Elif(heard.payload):
            m.d.sync += seeded.eq(Cat(1, seeded))

        wrong = register(m, heard.byte != self.byte, "wrong")
        checked = register(m, heard.payload & seeded[-1], "checked")
        with m.If(heard.payload & ~seeded[0]):
            m.d.sync += self.errors.eq(0)
        with m.Elif(checked & wrong):
            m.d.sync += self.errors.eq(self.errors + 1)
        return m
