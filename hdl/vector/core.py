"""The `vector` core: the unit between streams. `VectorParams.protocol` says what they carry."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import wiring

from systolith.hdl.arith.pipeline import Delay, gate
from systolith.hdl.stream.queue import OutputQueue
from systolith.hdl.stream.slot import fired
from systolith.hdl.vector.params import VectorParams
from systolith.hdl.vector.plan import KEEP_CYCLES, unit_latency
from systolith.hdl.vector.unit import VectorUnit

_CROSSING = 2  # registers on each wire between the handshakes and the queue, which lie at opposite ends of the array


class Vector(wiring.Component):
    """u + x W on `y` for each beat on `x`, one a clock and `latency` cycles deep, while the next W loads from `w`."""

    def __init__(self, params: VectorParams) -> None:
        self.params = params
        super().__init__(params.members)

    def elaborate(self, platform: Any) -> Module:
        m, params, w, x = Module(), self.params, self.w, self.x
        m.submodules.unit = unit = VectorUnit(params)
        m.submodules.queue = queue = OutputQueue(
            params.port("y"), family=params.family, in_flight=unit_latency(params.word_bits), slack=2 * _CROSSING
        )
        space = Delay(m, queue.space, "space", control=True, init=1)[_CROSSING]
        loaded, started, resting = Signal(name="loaded"), Signal(name="started"), Signal(name="resting")
        swap, offered = x.payload.swap | ~started, gate(m, x.valid & space & ~resting, "offered")
        m.d.comb += [
            x.ready.eq(space & ~resting & (loaded | ~swap)),
            w.ready.eq(~loaded | offered & swap),
            unit.load.eq(fired(w)),
            unit.row.eq(w.payload),
            unit.step.eq(offered & (loaded | ~swap)),
            unit.beat.eq(x.payload),
            unit.beat.swap.eq(swap),
            resting.eq(_rest(m, unit.step, x.payload)),
            queue.reserve.eq(Delay(m, unit.step & ~x.payload.keep, "reserve", control=True)[_CROSSING]),
            queue.write.eq(unit.done),
            queue.beat.eq(unit.result),
        ]
        m.d.sync += [
            loaded.eq(unit.load & w.payload.last | loaded & ~(offered & swap)),
            started.eq(started | unit.step),
        ]
        wiring.connect(m, queue.out, wiring.flipped(self.y))
        return m


def _rest(m: Module, step: Any, beat: Any) -> Any:
    """High for the cycles that fill a packet up to `KEEP_CYCLES`, if it kept a sum."""
    full = (1 << KEEP_CYCLES - 1) - 1
    owed, kept, resting = Signal(KEEP_CYCLES - 1, init=full, name="owed"), Signal(name="kept"), Signal(name="rests")
    ends, waits = step & beat.last | resting, owed[0] & (resting | kept | beat.keep)
    with m.If(step | resting):
        m.d.sync += [owed.eq(Mux(ends & ~waits, full, owed >> 1)), kept.eq(~ends & (kept | beat.keep))]
    m.d.sync += resting.eq(ends & waits)
    return resting
