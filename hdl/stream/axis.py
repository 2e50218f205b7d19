"""A core behind flat AXI4-Stream ports, as it is exported."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, ClockDomain, Instance, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.integers import Int
from systolith.hdl.params import CoreParams
from systolith.hdl.stream.port import axis_prefix


def clock_names(reset_low: bool) -> tuple[str, str]:
    return ("aclk", "aresetn") if reset_low else ("clk", "rst")


def axis_members(params: CoreParams) -> dict[str, Any]:
    """The exported module's ports, clock and reset aside."""
    members = {wire.name: wire.member for wire in params.wires}
    for port in params.ports:
        prefix = axis_prefix(port, params.ports)
        forward, backward = (In, Out) if port.direction == "in" else (Out, In)
        members |= {f"{prefix}_{wire}": forward(bits) for wire, bits in port.wires.items()}
        members |= {f"{prefix}_tvalid": forward(1), f"{prefix}_tready": backward(1)}
    return members


def exported_instance(name: str, wires: dict[str, Any], params: CoreParams) -> Instance:
    """An instance of the exported module `name`. `wires` gives a value for each of its ports, clock and reset too."""
    outputs = {port for port, member in axis_members(params).items() if member.flow == Out}
    return Instance(name, *(("o" if port in outputs else "i", port, value) for port, value in wires.items()))


class AxisTop(wiring.Component):
    """Wires only. Lane 0 is in the low bits, each lane is padded to whole bytes, and outputs are sign-extended."""

    def __init__(self, params: CoreParams, *, reset_low: bool = False) -> None:
        self.params, self.reset_low = params, reset_low
        super().__init__({name: In(1) for name in clock_names(reset_low)} | axis_members(params))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        clock, reset = (getattr(self, name) for name in clock_names(self.reset_low))
        m.domains.sync = sync = ClockDomain()
        sync.clk = clock  # the port itself, not a copy, so that Amaranth's simulator can drive it
        m.d.comb += sync.rst.eq(~reset if self.reset_low else reset)
        m.submodules.core = core = self.params.component()

        for wire in self.params.wires:
            inner, outer = getattr(core, wire.name), getattr(self, wire.name)
            m.d.comb += inner.eq(outer) if wire.direction == "in" else outer.eq(inner)
        for port in self.params.ports:
            stream, prefix = getattr(core, port.name), axis_prefix(port, self.params.ports)
            padded = Int(8 * port.lane_bytes, port.element.signed)
            tdata, tlast, tvalid, tready = (getattr(self, f"{prefix}_t{w}") for w in ("data", "last", "valid", "ready"))
            pairs = [(stream.valid, tvalid), (stream.payload.last, tlast)]
            if port.user:
                pairs.append((Cat(stream.payload[f.name] for f in port.user), getattr(self, f"{prefix}_tuser")))
            if port.direction == "in":
                lanes = Cat(tdata.word_select(i, padded.bits)[: port.element.bits] for i in range(port.lanes))
                m.d.comb += [inner.eq(outer) for inner, outer in pairs]
                m.d.comb += [stream.payload.data.eq(lanes), tready.eq(stream.ready)]
            else:
                extended = [Signal(padded.shape, name=f"{port.name}_{i}") for i in range(port.lanes)]
                m.d.comb += [lane.eq(stream.payload.data[i]) for i, lane in enumerate(extended)]
                m.d.comb += [outer.eq(inner) for inner, outer in pairs]
                m.d.comb += [tdata.eq(Cat(extended)), stream.ready.eq(tready)]
        return m
