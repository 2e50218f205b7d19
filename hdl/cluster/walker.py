"""Walks the terms of a multiply, for all cores at once.

for each k of a block:                        A pass. It waits until the adders have returned the sums of the pass
    for each row i, for each group of lanes:      before, and a multiply's last one until the old results have left.
"""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.pipeline import gate
from systolith.hdl.cluster.messages import term_layout
from systolith.hdl.cluster.params import ClusterParams
from systolith.hdl.engine.descriptor import step_layout
from systolith.hdl.integers import ceil_log


def elapsed(m: Module, since: Any, cycles: int, name: str) -> Any:
    """High from `cycles` after the latest `since`, and after reset."""
    count = Signal(signed(ceil_log(cycles) + 1), init=-1, name=name)
    with m.If(since):
        m.d.sync += count.eq(cycles - 2)
    with m.Elif(~count[-1]):
        m.d.sync += count.eq(count - 1)
    return count[-1]


def extent_layout(p: ClusterParams) -> Any:
    """The last row, term and column of a multiply."""
    return data.StructLayout({axis: ceil_log(getattr(p.tile, axis)) for axis in "mkn"})


class Walker(wiring.Component):
    """Queues `step`, which may be valid only while it is ready, behind the multiply in hand.

    `finished` is high with the last term of a multiply that has results, whose `extent` it then gives. `reading`,
    `lagging`, `blocked` and `visit` are as the sequencer wants them. No step that reaches it is `out_of_range`.
    """

    def __init__(self, params: ClusterParams) -> None:
        self.params = params
        super().__init__(
            {"step": In(stream.Signature(step_layout(params.front))), "results_free": In(1)}
            | {"term": Out(term_layout(params)), "extent": Out(extent_layout(params))}
            | {name: Out(1) for name in ("finished", "reading", "lagging", "blocked", "visit", "out_of_range")}
        )

    def elaborate(self, platform: Any) -> Module:
        m, p, step, term = Module(), self.params, self.step.payload, self.term
        flags = ("a", "b", "accumulate", "hold")
        layout = data.StructLayout({"extent": extent_layout(p)} | dict.fromkeys(flags, 1))
        waiting, job = (Signal(layout, name=name, reset_less=True) for name in ("waiting", "job"))
        queued, active = Signal(), Signal()
        with m.If(~queued):
            m.d.sync += [waiting.extent[axis].eq(step[axis] - 1) for axis in "mkn"]
            m.d.sync += [waiting.a.eq(step.a), waiting.b.eq(step.b)]
            m.d.sync += [waiting.accumulate.eq(step.control.accumulate), waiting.hold.eq(step.control.hold)]
        m.d.sync += queued.eq(self.step.valid | (queued & active))

        # The loops, innermost first. The first core of the grid has the most to do, and all keep its pace.
        side, due, waits = ceil_log(p.block), Signal(), Signal()
        go, index, ends = active & due & ~waits, {}, dict[str, Any]()
        for name, axis, low in (("group", "n", ceil_log(p.lanes)), ("i", "m", 0), ("k", "k", 0)):
            index[name] = count = Signal(side - low, name=name, reset_less=True)
            inner = gate(m, Cat(ends.values()).all(), f"{name}_moves")
            ends[name] = end = Signal(name=f"{name}_ends", reset_less=True)
            last, first = Signal.like(count, name=f"{name}_last"), waiting.extent[axis]
            within = Mux(first[side:].any(), p.block - 1, first[:side])[low:side]
            with m.If(~active):
                m.d.sync += [count.eq(0), last.eq(within), end.eq(within == 0)]
            with m.Elif(due & ~waits & inner):
                m.d.sync += [count.eq(Mux(end, 0, count + 1)), end.eq(Mux(end, last == 0, count + 1 == last))]
        carry = go & Cat(ends.values()).all()

        opening, fresh, finishing = Signal(init=1), Signal(), ends["k"] & ~job.hold
        with m.If(~active):
            m.d.sync += [active.eq(queued), job.eq(waiting), fresh.eq(~waiting.accumulate)]
        with m.Elif(go):
            closing = ends["group"] & ends["i"]
            m.d.sync += [opening.eq(closing), fresh.eq(fresh & ~closing), active.eq(~carry)]
        returned = elapsed(m, go & opening, p.shortest_pass, "round_trip")
        m.d.comb += [
            waits.eq(gate(m, finishing & ~self.results_free, "waits")),
            due.eq(gate(m, returned | ~opening, "due")),
            self.blocked.eq(active & waits),
        ]

        m.d.sync += [term[name].eq(count) for name, count in index.items()]
        m.d.sync += [
            term.a_half.eq(job.a),
            term.b_half.eq(job.b),
            term.valid.eq(go),
            term.fresh.eq(fresh),
            term.finish.eq(go & finishing),
            term.past.eq(Cat(index["k"] + stage * p.block > job.extent.k for stage in range(p.cascade))),
        ]
        # The later cores of a cascade are still reading for a while after the walker has ended.
        trailing = ~elapsed(m, carry, 1 + (p.cascade - 1) * p.adder_latency, "trail")
        m.d.comb += [
            self.step.ready.eq(~queued),
            self.finished.eq(carry & finishing),
            self.extent.eq(job.extent),
            self.reading.eq(queued | active | trailing),
            self.lagging.eq(queued | trailing),
            self.visit.eq(go),
        ]
        return m
