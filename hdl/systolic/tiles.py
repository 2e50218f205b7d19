"""When a weight-stationary array loads a row, swaps its weights and takes a beat.

The next tile loads while a pass streams by the current one. The swap comes with the last beat of the pass, if the tile
is complete by then. Both `ready`s come from registers.
"""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.pipeline import gate, masked
from systolith.hdl.systolic.params import BANK_LOOP


class TileScheduler(wiring.Component):
    """Handshakes for rows of B and beats of A, and from them the array's `load`, `pad` and `swap`.

    `b_last` ends a reduction, and its tile is filled up with zeros. `a_last` ends a pass. A waits while `space` is low.
    `active` is high from a swap until its pass has ended. `step` is high with any bit of `load`.
    A row of A comes back no sooner than `loop` cycles later.
    """

    def __init__(self, rows: int, loop: int = BANK_LOOP) -> None:
        self.rows, self.loop = rows, loop
        inputs = {name: In(1) for name in ("a_valid", "a_last", "b_valid", "b_last", "space")}
        outputs = {name: Out(1) for name in ("a_ready", "pad", "swap", "active", "step")}
        super().__init__(inputs | outputs | {"b_ready": Out(1, init=1), "load": Out(rows)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.d.comb += self.swap.eq(self._load_tiles(m) & self._run_passes(m))
        return m

    def _load_tiles(self, m: Module) -> Any:
        """High once the shadows hold a whole tile, or are taking its last row."""
        taking, padding, row = self.b_ready, self.pad, Signal(self.rows, init=1, name="row")
        step = gate(m, (taking & self.b_valid) | padding, "step")
        m.d.comb += [self.load.eq(masked(row, step)), self.step.eq(step)]
        with m.If(step):
            m.d.sync += row.eq(row.rotate_left(1))
        m.d.sync += [
            taking.eq(self.swap | gate(m, taking & ~(self.b_valid & (self.b_last | row[-1])), "wants_more")),
            padding.eq((padding | (taking & self.b_valid & self.b_last)) & ~row[-1]),
        ]
        return gate(m, Mux(taking, self.b_valid & row[-1], ~padding | row[-1]), "loaded")

    def _run_passes(self, m: Module) -> Any:
        """High once the current weights are no longer needed."""
        done = gate(m, ~self.active | (self.space & self.a_valid & self.a_last), "done")
        m.d.comb += self.a_ready.eq(self.active & self.space)
        m.d.sync += self.active.eq(self.swap | ~done)

        # A short pass is followed by idle cycles until the two make `loop`. Stalls within it do not count:
        # they keep its early rows from their next visit, but not its late ones.
        age = Signal(self.loop - 1, init=(1 << self.loop - 1) - 1)
        ageing = gate(m, ~self.active | (self.space & self.a_valid), "ageing")
        m.d.sync += age.eq(masked(age | masked(Cat(1, age), ageing), ~self.swap))
        return done & age[-1]
