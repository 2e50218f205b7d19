"""The address generators of a multiply.

    for each panel of `cols` columns:                  B: word b + panel + k * b_stride
        for each tile of `rows` terms:                 A: word a + tile + i * a_stride
            load the tile; pass m rows of A by it      sums: row panel * m + i

A layer has several runs of k terms in each panel, and its weights in the order of their use. Its A is gathered by
`hdl.network`, which also pauses the walker between panels.
"""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Module, Mux, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.pipeline import Delay, gate, masked, register
from systolith.hdl.engine.descriptor import step_layout
from systolith.hdl.engine.format import Kind
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.integers import ceil_log
from systolith.hdl.network.layout import layer_layout
from systolith.hdl.systolic.tiles import TileScheduler

_WITH_HANDSHAKE = ("pad", "swap", "b_wanted", "vector_wanted")
_A_CYCLE_LATER = ("visit", "first", "final", "pass_end", "b_read", "swapped", "panel_closes", "blocked")
_STATE = ("starting", "in_layer", "scouted", "paused", "reading", "lagging", "out_of_range")


class Walker(wiring.Component):
    """Takes the next step as soon as the last tile of this one is in use, so the array never waits between them.

    `pad` and `swap` are the array's. Its `load`, the addresses, and `visit` with all that describes it, come a cycle
    later. `reading` is high while any step has operands left to read, and `lagging` while one before the latest has.
    `step` may be valid only while it is ready. A layer that skips zeros takes its rows of B from `picked` and
    `picked_last`. Any other layer is `scouted`: its visits come from `vector` and `vector_last`, and its step is held
    while `scouting` is high.
    """

    def __init__(self, params: EngineParams) -> None:
        self.params, step, layer = params, step_layout(params), layer_layout(params)
        # Each address has a spare bit, so that it cannot jump over the end of its memory.
        addresses = {"a_address": step["a"].width, "b_address": step["b"].width, "row": ceil_log(params.depth) + 1}
        super().__init__(
            {"step": In(stream.Signature(step)), "next_layer": In(layer), "job": Out(step), "layer": Out(layer)}
            | {
                name: In(1)
                for name in ("space", "resume", "picked", "picked_last", "vector", "vector_last", "scouting")
            }
            | {name: Out(1) for name in (*_WITH_HANDSHAKE, *_A_CYCLE_LATER, *_STATE)}
            | {name: Out(bits + 1) for name, bits in addresses.items()}
            | {"load": Out(params.rows)}
        )

    def elaborate(self, platform: Any) -> Module:
        m, p, step = Module(), self.params, self.step
        m.submodules.tiles = tiles = TileScheduler(p.rows)
        busy, unswapped, loading = (Signal(name=name) for name in ("busy", "unswapped", "loading"))
        m.d.comb += [
            step.ready.eq(~busy & ~self.scouting),
            self.job.eq(register(m, step.payload, "job", enable=step.valid)),
        ]
        m.d.sync += self.starting.eq(step.valid)
        if p.networks:
            m.d.comb += self.layer.eq(register(m, self.next_layer, "layer", enable=step.valid))
            with m.If(step.valid):
                m.d.sync += self.in_layer.eq(step.payload.control.kind == Kind.LAYER)
            m.d.sync += self.scouted.eq(self.in_layer & ~self.layer.mode.skip_zeros)

        run_read, panel_read = self._count(m, tiles, loading)
        self._address(m, run_read, panel_read)
        with m.If(self.swapped):
            m.d.sync += [unswapped.eq(0), busy.eq(loading | ~self.panel_closes)]
        with m.If(step.valid):
            m.d.sync += [busy.eq(1), unswapped.eq(1)]
        m.d.comb += [self.reading.eq(busy | tiles.active), self.lagging.eq(unswapped & tiles.active)]
        return m

    def _count(self, m: Module, tiles: TileScheduler, loading: Signal) -> tuple[Any, Any]:
        """The handshakes. Returns, a cycle later, whether a row of B ended its run, and its panel."""
        p, job, in_layer = self.params, self.job, self.in_layer
        # Each counter ends at -1, so that its sign bit marks the last.
        k_left, n_left, m_left, runs_left = (
            Signal(signed(len(job.k) + 1), name=f"{axis}_left", reset_less=True) for axis in ("k", "n", "m", "runs")
        )
        skipping, offering = register(m, in_layer & self.layer.mode.skip_zeros, "skipping"), Signal(name="offering")
        # The scheduler's own row marker would be drawn across the chip by the array, so the array gets a second one.
        row, stepped = Signal(p.rows, init=1, name="load_row"), Delay(m, tiles.step, "stepped", control=True)[1]
        with m.If(stepped):
            m.d.sync += row.eq(row.rotate_left(1))
        last_run = runs_left[-1] if p.networks else 1
        m.d.comb += [
            tiles.space.eq(self.space),
            tiles.a_valid.eq(self.vector | ~self.scouted if p.networks else 1),
            tiles.a_last.eq(Mux(self.scouted, self.vector_last, m_left[-1]) if p.networks else m_left[-1]),
            self.vector_wanted.eq(tiles.a_ready),
            tiles.b_valid.eq(offering & (self.picked | ~skipping)),
            tiles.b_last.eq(Mux(skipping, self.picked_last, k_left[-1])),
            self.b_wanted.eq(offering & tiles.b_ready),
            self.load.eq(masked(row, stepped)),
            self.pad.eq(tiles.pad),
            self.swap.eq(tiles.swap),
        ]
        taken = gate(m, tiles.b_valid & tiles.b_ready, "taken")
        ending = gate(m, Mux(skipping, self.picked & self.picked_last, k_left[-1]), "ending")
        run_ends = offering & tiles.b_ready & ending
        with m.If(self.starting | taken):
            m.d.sync += k_left.eq(Mux(self.starting | k_left[-1], job.k - 2, k_left - 1))

        # Runs end two cycles apart at the closest, so they are counted a cycle late. With one row, a pause makes it so.
        run_read = Delay(m, run_ends, "run_read", control=True)[1]
        panel_read = run_read & last_run
        runs = register(m, self.layer.runs - 2, "runs")
        with m.If(~self.scouted | self.paused | run_read):
            m.d.sync += runs_left.eq(Mux(self.paused, runs, runs_left - 1) | (~self.scouted).replicate(len(runs_left)))
        with m.If(self.starting | panel_read):
            m.d.sync += n_left.eq(Mux(self.starting, job.n - p.cols - 1, n_left - p.cols))
            m.d.sync += self.paused.eq(in_layer & (self.starting | ~n_left[-1]))
        with m.If(self.resume):
            m.d.sync += self.paused.eq(0)
        closes = last_run & n_left[-1]
        stops = gate(m, tiles.b_ready & (closes | (last_run & in_layer) | (p.rows == 1)), "stops")
        goes_on = run_read & ~closes & ~(last_run & in_layer) & (p.rows == 1)
        offers = gate(m, (self.starting & ~in_layer) | self.resume | goes_on, "offers")
        m.d.sync += [
            offering.eq((offering & ~(ending & stops)) | offers),
            loading.eq(self.starting | (loading & ~(run_ends & closes))),
        ]
        with m.If(~tiles.active | self.space):
            m.d.sync += m_left.eq(Mux(~tiles.active | m_left[-1], job.m - 2, m_left - 1))

        m.d.sync += [
            self.swapped.eq(tiles.swap),
            self.b_read.eq(taken),
            self.visit.eq(tiles.a_ready & tiles.a_valid),
            self.pass_end.eq(tiles.a_last),
            self.blocked.eq(tiles.active & ~self.space),
        ]
        return run_read, panel_read

    def _address(self, m: Module, run_read: Any, panel_read: Any) -> None:
        p, job, in_layer = self.params, self.job, self.in_layer
        b_panel, a_tile, a_stride, panel_row = (
            Signal(len(like), name=name, reset_less=True)
            for name, like in (
                ("b_panel", self.b_address),
                ("a_tile", self.a_address),
                ("a_stride", job.a),
                ("panel_row", self.row),
            )
        )
        panel_loaded, opening, checked = (Signal(name=name) for name in ("panel_loaded", "opening", "checked"))
        m.d.comb += self.panel_closes.eq(panel_loaded | panel_read)
        m.d.sync += panel_loaded.eq(self.panel_closes & ~self.swapped)

        with m.If(self.starting):
            m.d.sync += [self.b_address.eq(job.b), b_panel.eq(job.b + 1)]
        with m.Elif(panel_read & ~in_layer):
            m.d.sync += [self.b_address.eq(b_panel), b_panel.eq(b_panel + 1)]
        with m.Elif(Mux(in_layer & self.layer.mode.diagonal, run_read, self.b_read)):
            m.d.sync += self.b_address.eq(self.b_address + job.b_stride)

        with m.If(self.swapped):
            closing = self.panel_closes
            m.d.sync += [
                self.a_address.eq(a_tile),
                a_stride.eq(job.a_stride),
                self.row.eq(panel_row),
                self.first.eq(opening & ~job.control.accumulate),
                self.final.eq(closing & (in_layer | ~job.control.hold)),
                a_tile.eq(Mux(closing, job.a, a_tile + 1)),
                opening.eq(closing),
                checked.eq(~in_layer),
            ]
            with m.If(closing & ~in_layer):
                m.d.sync += panel_row.eq(panel_row + job.m)
        with m.Elif(self.visit):
            m.d.sync += [self.a_address.eq(self.a_address + a_stride), self.row.eq(self.row + 1)]
        with m.If(self.starting):
            m.d.sync += [a_tile.eq(job.a), panel_row.eq(0), opening.eq(1)]

        a_outside = (checked & (self.a_address >= p.a_words)) | (self.row >= p.depth)
        b_outside = (self.b_address >= p.b_words) | register(m, job.m > p.depth, "too_tall")
        m.d.sync += self.out_of_range.eq((self.visit & a_outside) | (self.b_read & b_outside))
