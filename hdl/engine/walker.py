"""The address generators of a multiply.

for each panel of `cols` columns:                  B: word b + panel + k * b_stride
    for each tile of `rows` terms:                 A: word a + tile + i * a_stride
        load the tile; pass m rows of A by it      sums: row panel * m + i
"""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Module, Mux, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.pipeline import Delay, register
from systolith.hdl.engine.descriptor import step_layout
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.integers import ceil_log
from systolith.hdl.stream.slot import fired
from systolith.hdl.systolic.tiles import TileScheduler


class Walker(wiring.Component):
    """Takes the next multiply as soon as the last tile of this one is in use, so the array never waits between them.

    `load`, `pad` and `swap` are the array's. The addresses, and `visit` with all that describes it, come a cycle later.
    `reading` is high while any multiply has operands left to read, and `lagging` while one before the latest has.
    """

    def __init__(self, params: EngineParams) -> None:
        self.params, layout = params, step_layout(params)
        flags = ("pad", "swap", "visit", "first", "final", "pass_end", "reading", "lagging", "blocked", "out_of_range")
        # Each address has a spare bit, so that it cannot jump over the end of its memory.
        addresses = {"a_address": layout["a"].width, "b_address": layout["b"].width, "row": ceil_log(params.depth) + 1}
        super().__init__(
            {"step": In(stream.Signature(layout)), "space": In(1), "load": Out(params.rows)}
            | {name: Out(1) for name in flags}
            | {name: Out(bits + 1) for name, bits in addresses.items()}
        )

    def elaborate(self, platform: Any) -> Module:
        m, p = Module(), self.params
        m.submodules.tiles = tiles = TileScheduler(p.rows)
        job, busy = register(m, self.step.payload, "job", enable=self.step.ready), Signal()
        job = self.step.payload.shape()(job)
        starting = Delay(m, fired(self.step), "starting", control=True)[1]
        too_tall = register(m, job.m > p.depth, "too_tall")

        # Each counter ends at -1, so that its sign bit marks the last.
        k_left, n_left, m_left = (
            Signal(signed(len(job.k) + 1), name=f"{axis}_left", reset_less=True) for axis in "knm"
        )
        m.d.comb += [
            self.step.ready.eq(~busy),
            tiles.space.eq(self.space),
            tiles.a_valid.eq(1),
            tiles.a_last.eq(m_left[-1]),
            tiles.b_last.eq(k_left[-1]),
            self.load.eq(tiles.load),
            self.pad.eq(tiles.pad),
            self.swap.eq(tiles.swap),
        ]
        b_taken = tiles.b_valid & tiles.b_ready
        with m.If(starting):
            m.d.sync += [tiles.b_valid.eq(1), k_left.eq(job.k - 2), n_left.eq(job.n - p.cols - 1)]
        with m.Elif(b_taken):
            m.d.sync += k_left.eq(Mux(k_left[-1], job.k, k_left) - Mux(k_left[-1], 2, 1))
            with m.If(k_left[-1]):
                m.d.sync += [tiles.b_valid.eq(~n_left[-1]), n_left.eq(n_left - p.cols)]
        with m.If(~tiles.active | (self.space & m_left[-1])):
            m.d.sync += m_left.eq(job.m - 2)
        with m.Elif(self.space):
            m.d.sync += m_left.eq(m_left - 1)

        # One cycle behind the handshakes.
        swapped, b_read = Delay(m, tiles.swap, "swapped", control=True)[1], Delay(m, b_taken, "b_read", control=True)[1]
        panel_read = b_read & register(m, k_left[-1], "panel_read")
        m.d.sync += [self.visit.eq(tiles.a_ready), self.pass_end.eq(m_left[-1])]
        b_panel, a_tile, a_stride, panel_row = (
            Signal.like(like, name=name, reset_less=True)
            for name, like in (
                ("b_panel", self.b_address),
                ("a_tile", self.a_address),
                ("a_stride", job.a),
                ("panel_row", self.row),
            )
        )
        panel_loaded, opening, unswapped = Signal(name="panel_loaded"), Signal(name="opening"), Signal(name="unswapped")
        with m.If(panel_read):
            m.d.sync += [self.b_address.eq(b_panel), b_panel.eq(b_panel + 1), panel_loaded.eq(1)]
        with m.Elif(b_read):
            m.d.sync += self.b_address.eq(self.b_address + job.b_stride)
        with m.If(self.visit):
            m.d.sync += [self.a_address.eq(self.a_address + a_stride), self.row.eq(self.row + 1)]
        with m.If(swapped):
            closing = panel_loaded | panel_read
            m.d.sync += [
                self.a_address.eq(a_tile),
                a_stride.eq(job.a_stride),
                self.row.eq(panel_row),
                self.first.eq(opening & ~job.control.accumulate),
                self.final.eq(closing & ~job.control.hold),
                a_tile.eq(Mux(closing, job.a, a_tile + 1)),
                opening.eq(closing),
                panel_loaded.eq(0),
                unswapped.eq(0),
            ]
            with m.If(closing):
                m.d.sync += [panel_row.eq(panel_row + job.m), busy.eq(tiles.b_valid)]
        with m.If(starting):
            m.d.sync += [
                self.b_address.eq(job.b),
                b_panel.eq(job.b + 1),
                a_tile.eq(job.a),
                panel_row.eq(0),
                opening.eq(1),
            ]
        with m.If(fired(self.step)):
            m.d.sync += [busy.eq(1), unswapped.eq(1)]

        m.d.comb += [self.reading.eq(busy | tiles.active), self.lagging.eq(unswapped & tiles.active)]
        m.d.sync += self.blocked.eq(tiles.active & ~self.space)
        a_outside = (self.a_address >= p.a_words) | (self.row >= p.depth)
        outside = (self.visit & a_outside) | (b_read & (self.b_address >= p.b_words)) | (b_read & too_tall)
        m.d.sync += self.out_of_range.eq(outside)
        return m
