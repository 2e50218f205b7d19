"""An AXI4-Lite slave for a handful of 32-bit registers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Module, Signal

from systolith.hdl.arith.pipeline import Delay, masked, register
from systolith.hdl.arith.plan import select_latency
from systolith.hdl.arith.tree import select_one
from systolith.hdl.axi.wires import Channel
from systolith.hdl.stream.slot import fired


@dataclass(frozen=True)
class Write:
    """A write, for one cycle: the addressed one of `to` has a bit high for each byte of `data` that is written."""

    to: dict[int, Any]
    data: Any


def lite_slave(m: Module, component: Any, prefix: str, readable: Mapping[int, Any], writable: Iterable[int]) -> Write:
    """Serves reads of `readable`, by byte offset; other offsets read as 0. A write is answered two cycles after it."""
    aw, w, b, ar, r = (Channel(component, f"{prefix}_{name}") for name in ("aw", "w", "b", "ar", "r"))
    accept, answering = Signal(), Signal()
    written = Delay(m, accept, "written", control=True)
    m.d.comb += [aw.ready.eq(accept), w.ready.eq(accept)]
    m.d.sync += [
        accept.eq(aw.valid & w.valid & ~accept & ~answering),
        answering.eq(accept | (answering & ~fired(b))),
        b.valid.eq(written[3] | (b.valid & ~b.ready)),
    ]

    asked, reading = Delay(m, fired(ar), "asked", control=True), Signal()
    address, values = register(m, ar.addr[2:], "read_address"), [Signal(32, name=f"register_{at}") for at in readable]
    chosen = [register(m, address == offset >> 2, f"read_{offset}") for offset in readable]
    value, known = select_one(m, values, chosen, "read_value"), asked[2 + select_latency(len(values))]
    m.d.comb += [
        ar.ready.eq(~reading),
        *(wire.eq(source) for wire, source in zip(values, readable.values(), strict=True)),
    ]
    m.d.sync += [reading.eq(fired(ar) | (reading & ~fired(r))), r.valid.eq(known | (r.valid & ~r.ready))]
    with m.If(known):
        m.d.sync += r.data.eq(value)

    address, strobes = register(m, aw.addr[2:], "write_address"), register(m, w.strb, "write_strobes")
    to = {
        at: Delay(m, masked(strobes, written[1] & (address == at >> 2)), f"write_{at}", control=True)[1]
        for at in writable
    }
    return Write(to, Delay(m, w.data, "write_data")[2])
