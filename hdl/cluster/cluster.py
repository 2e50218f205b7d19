"""The `cluster` core: the engine's decoder, sequencer and shells, around a grid of block processors.

descriptors ──▶ decoder ──▶ sequencer ──▶ loader ──▶ grid ──▶ drain ──▶ results
                                └───────▶ walker ─────┘
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import stream, wiring

from systolith.hdl.arith.pipeline import Delay
from systolith.hdl.cluster.drain import build_drain
from systolith.hdl.cluster.grid import build_grid
from systolith.hdl.cluster.loader import Edge, build_loader
from systolith.hdl.cluster.messages import call_layout
from systolith.hdl.cluster.params import ClusterParams, Front
from systolith.hdl.cluster.walker import Walker
from systolith.hdl.engine.axi_shell import attach_axi
from systolith.hdl.engine.blocker import product_layout
from systolith.hdl.engine.descriptor import Decoder
from systolith.hdl.engine.format import Fault, Kind
from systolith.hdl.engine.loader import Loader
from systolith.hdl.engine.sequencer import Sequencer
from systolith.hdl.engine.stream_shell import attach_streams
from systolith.hdl.probes import probe


class _Decoder(Decoder):
    """The engine's, whose checks follow the widths of its output."""

    def __init__(self, front: Front) -> None:
        super().__init__(front)
        if front.axi_bits:
            self.descriptor = stream.Signature(product_layout(front)).create()


@dataclass(frozen=True)
class _Datapath:
    """The part of the engine's `Datapath` that the shells use."""

    activations: Edge
    weights: Edge
    sums: Any
    words: Any
    promised: Any


@dataclass(frozen=True)
class _Units:
    """What the shells take in place of the engine's `Units`."""

    params: ClusterParams
    decoder: Decoder
    sequencer: Sequencer
    loader: Loader
    datapath: _Datapath

    def raise_faults(self, m: Module, bus_faults: dict[Fault, Any]) -> None:
        """A step that is too large for the grid is caught while the sequencer looks at it, and never starts."""
        steps, tile, size = self.sequencer.step, self.params.tile, self.params.element_bytes
        step, fault = steps.payload, self.decoder.fault
        too_large = {
            Kind.LOAD_A: (step.m > tile.m) | (step.k > tile.k * size),
            Kind.LOAD_B: (step.m > tile.k) | (step.k > tile.n * size),
            Kind.MULTIPLY: (step.m > tile.m) | (step.k > tile.k) | (step.n > tile.n),
        }
        for kind, outside in too_large.items():
            fault = Mux(steps.valid & (step.control.kind == kind) & outside, Fault.OUT_OF_RANGE, fault)
        for code, pulse in bus_faults.items():
            fault = Mux(pulse, code, fault)
        m.d.comb += self.sequencer.raised.eq(Delay(m, fault, "raised", control=True)[1])


class Cluster(wiring.Component):
    """Runs lists of descriptors. Its ports are `params.ports` and `params.wires`."""

    def __init__(self, params: ClusterParams) -> None:
        self.params = params
        super().__init__({port.name: port.member for port in params.ports} | {w.name: w.member for w in params.wires})

    def elaborate(self, platform: Any) -> Module:
        m, p, front = Module(), self.params, self.params.front
        m.submodules.decoder = decoder = _Decoder(front)
        m.submodules.sequencer = sequencer = Sequencer(front)
        m.submodules.walker = walker = Walker(p)
        (loader, a, b), call = build_loader(m, p), Signal(call_layout(p), reset_less=True)
        drain = build_drain(m, p, walker, call, build_grid(m, p, a, b, walker.term, call))
        m.d.comb += [
            decoder.clear.eq(sequencer.finished),
            loader.step.valid.eq(sequencer.load),
            loader.step.payload.eq(sequencer.step.payload),
            walker.start.eq(sequencer.multiply),
            walker.step.eq(sequencer.step.payload),
        ]
        m.d.sync += [
            sequencer.loading.eq(~loader.step.ready),
            sequencer.walker_free.eq(walker.free),
            *(
                getattr(sequencer, name).eq(getattr(walker, name))
                for name in ("reading", "lagging", "blocked", "visit")
            ),
        ]
        probe("running", sequencer.running, at=0)

        sums = drain.sums
        units: Any = _Units(
            p, decoder, sequencer, loader, _Datapath(a, b, sums, sums.payload.data.as_value(), drain.promised)
        )
        if p.axi_bits:
            attach_axi(m, front, self, units, p.blocking)
        else:
            attach_streams(m, front, self, units)
            m.d.comb += [self.result.payload[field.name].eq(sums.payload[field.name]) for field in p.merged.user]
        return m
