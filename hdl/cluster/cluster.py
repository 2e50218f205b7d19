"""The `cluster` core: the engine's decoder, sequencer and shells, around a grid of block processors.

descriptors ──▶ decoder ──▶ sequencer ──▶ loader ──▶ grid ──▶ drain ──▶ results
                                └───────▶ walker ─────┘
"""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import wiring

from systolith.hdl.arith.pipeline import register
from systolith.hdl.cluster.drain import build_drain
from systolith.hdl.cluster.grid import build_grid
from systolith.hdl.cluster.loader import build_loader
from systolith.hdl.cluster.messages import call_layout
from systolith.hdl.cluster.params import ClusterParams
from systolith.hdl.cluster.walker import Walker
from systolith.hdl.engine.axi_shell import attach_axi
from systolith.hdl.engine.datapath import Datapath
from systolith.hdl.engine.descriptor import Decoder
from systolith.hdl.engine.format import Kind
from systolith.hdl.engine.sequencer import Sequencer
from systolith.hdl.engine.stream_shell import attach_streams
from systolith.hdl.engine.units import Units
from systolith.hdl.probes import probe


def _too_large(m: Module, p: ClusterParams, step: Any) -> Any:
    """Two cycles later: whether the grid has no room for the step."""
    tile, size = p.tile, p.element_bytes
    limits = {
        Kind.LOAD_A: {"m": tile.m, "k": tile.k * size},
        Kind.LOAD_B: {"m": tile.k, "k": tile.n * size},
        Kind.MULTIPLY: {"m": tile.m, "k": tile.k, "n": tile.n},
    }
    cases = (
        register(m, step.control.kind == kind, "is_kind") & register(m, step[field] > most, "past_limit")
        for kind, fields in limits.items()
        for field, most in fields.items()
    )
    return register(m, Cat(cases).any(), "too_large")


class Cluster(wiring.Component):
    """Runs lists of descriptors. Its ports are `params.ports` and `params.wires`."""

    def __init__(self, params: ClusterParams) -> None:
        self.params = params
        super().__init__(params.members)

    def elaborate(self, platform: Any) -> Module:
        m, p, front = Module(), self.params, self.params.front
        m.submodules.decoder = decoder = Decoder(front)
        m.submodules.sequencer = sequencer = Sequencer(front, checked=True)
        m.submodules.walker = walker = Walker(p)
        (loader, a, b), call = build_loader(m, p), Signal(call_layout(p), reset_less=True)
        drain = build_drain(m, p, walker, call, build_grid(m, p, a, b, walker.term, call))
        m.d.comb += sequencer.too_large.eq(_too_large(m, p, sequencer.step.payload))
        sums = drain.sums
        datapath = Datapath(a, b, walker, sums, sums.payload.data.as_value(), drain.promised)
        units = Units(decoder, sequencer, loader, datapath)
        units.connect(m)
        probe("running", sequencer.running, at=0)
        if p.axi_bits:
            attach_axi(m, front, self, units, p.blocking)
        else:
            attach_streams(m, front, self, units)
            m.d.comb += [self.result.payload[field.name].eq(sums.payload[field.name]) for field in p.merged.user]
        return m
