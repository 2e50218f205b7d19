"""The parts of the engine that are the same behind AXI and behind streams, wired together."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Module, Mux

from systolith.hdl.arith.pipeline import Delay
from systolith.hdl.compact.datapath import build_compact
from systolith.hdl.engine.datapath import Datapath, build_datapath
from systolith.hdl.engine.descriptor import Decoder
from systolith.hdl.engine.format import Fault
from systolith.hdl.engine.loader import Loader, build_loader
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.engine.sequencer import Sequencer


@dataclass(frozen=True)
class Units:
    decoder: Decoder
    sequencer: Sequencer
    loader: Loader
    datapath: Datapath

    def connect(self, m: Module) -> None:
        """Wires the sequencer to the units that it starts and watches."""
        sequencer, loader, walker = self.sequencer, self.loader, self.datapath.walker
        m.d.comb += [
            self.decoder.clear.eq(sequencer.finished),
            loader.step.valid.eq(sequencer.load),
            loader.step.payload.eq(sequencer.step.payload),
            walker.step.valid.eq(sequencer.multiply),
            walker.step.payload.eq(sequencer.step.payload),
        ]
        m.d.sync += [
            sequencer.loading.eq(~loader.step.ready),
            sequencer.walker_free.eq(walker.step.ready),
            sequencer.reading.eq(walker.reading),
            sequencer.lagging.eq(walker.lagging),
            sequencer.blocked.eq(walker.blocked),
            sequencer.visit.eq(walker.visit),
        ]

    def raise_faults(self, m: Module, bus_faults: dict[Fault, Any]) -> None:
        """Each of `bus_faults` is a pulse."""
        outside = self.loader.out_of_range | self.datapath.walker.out_of_range
        fault = Mux(outside, Fault.OUT_OF_RANGE, self.decoder.fault)
        for code, pulse in bus_faults.items():
            fault = Mux(pulse, code, fault)
        m.d.comb += self.sequencer.raised.eq(Delay(m, fault, "raised", control=True)[1])


def build_units(m: Module, platform: Any, p: EngineParams) -> Units:
    m.submodules.decoder = decoder = Decoder(p)
    m.submodules.sequencer = sequencer = Sequencer(p)
    datapath = (build_compact if p.compact else build_datapath)(m, platform, p, sequencer)
    units = Units(decoder, sequencer, build_loader(m, p, datapath), datapath)
    units.connect(m)
    m.d.comb += datapath.walker.next_layer.eq(decoder.layer)
    return units
