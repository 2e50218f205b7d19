"""An AXI4-Lite slave for a handful of 32-bit registers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Module, Signal

from systolith.hdl.arith.pipeline import Delay, register
from systolith.hdl.axi.wires import Channel
from systolith.hdl.stream.slot import fired


@dataclass(frozen=True)
class Write:
    """A write, for one cycle."""

    valid: Any
    address: Any
    data: Any
    strobes: Any

    def to(self, offset: int, byte: int = 0) -> Any:
        """High when this byte of the register at `offset` is written."""
        return self.valid & (self.address[2:] == offset >> 2) & self.strobes[byte]


def lite_slave(m: Module, component: Any, prefix: str, readable: Mapping[int, Any]) -> Write:
    """Serves reads of `readable`, by byte offset; other offsets read as 0. A write is answered two cycles after it."""
    aw, w, b, ar, r = (Channel(component, f"{prefix}_{name}") for name in ("aw", "w", "b", "ar", "r"))
    accept, answering = Signal(), Signal()
    written = Delay(m, accept, "written", control=True)
    m.d.comb += [aw.ready.eq(accept), w.ready.eq(accept)]
    m.d.sync += [
        accept.eq(aw.valid & w.valid & ~accept & ~answering),
        answering.eq(accept | (answering & ~fired(b))),
        b.valid.eq(written[2] | (b.valid & ~b.ready)),
    ]

    asked, reading = Delay(m, fired(ar), "asked", control=True)[1], Signal()
    address = register(m, ar.addr[2:], "read_address")
    m.d.comb += ar.ready.eq(~reading)
    m.d.sync += [reading.eq(fired(ar) | (reading & ~fired(r))), r.valid.eq(asked | (r.valid & ~r.ready))]
    with m.If(asked), m.Switch(address):
        for offset, value in readable.items():
            with m.Case(offset >> 2):
                m.d.sync += r.data.eq(value)
        with m.Default():
            m.d.sync += r.data.eq(0)
    return Write(written[1], *(register(m, value, "lite_write") for value in (aw.addr, w.data, w.strb)))
