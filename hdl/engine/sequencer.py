"""Starts each step when it is safe to, stops on a fault, and gives every cycle of a run a cause.

A multiply waits for the loads before it. A load waits for everything before it; with `OVERLAP`, not for the latest
multiply, nor for results on their way out. A layer waits for everything too; with `OVERLAP`, not for the latest `a`
layers. A fault only stops steps from starting: what has started runs to its end, so the bus is left in order and the
next run needs no reset.
"""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.pipeline import Delay, register
from systolith.hdl.engine.counters import count_causes, counter_ports
from systolith.hdl.engine.descriptor import step_layout
from systolith.hdl.engine.format import Fault, Kind
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.network.format import MOST_AHEAD

FAULT = range(max(Fault) + 1)
_SETTLE = 6  # idle cycles that prove a run over: longer than any report of work or of a fault takes to arrive


class Sequencer(wiring.Component):
    """`start` begins a run, and `finished` is a pulse at its end. `load` and `multiply` are pulses that start `step`;
    `multiply` starts layers too.

    The other inputs say what the units are doing. `retired` is a pulse for each layer that has been stored.
    `raised` is a new fault; `fault` holds a run's first. Where steps are `checked`, one never starts if it is
    `too_large` two cycles after it came.
    """

    def __init__(self, params: EngineParams, *, checked: bool = False) -> None:
        self.params, self.checked = params, checked
        units = (
            "fetching",
            "loading",
            "walker_free",
            "reading",
            "lagging",
            "blocked",
            "visit",
            "delivering",
            "results_free",
            "retired",
            *["too_large"] * checked,
        )
        super().__init__(
            {"step": In(stream.Signature(step_layout(params))), "start": In(1), "raised": In(FAULT)}
            | {name: In(1) for name in units}
            | {name: Out(1) for name in ("load", "multiply", "running", "stopping", "finished", "in_layers")}
            | {"still": In(range(params.rows + 1)), "fault": Out(FAULT)}
            | counter_ports(params)
        )

    def elaborate(self, platform: Any) -> Module:
        m, p, step = Module(), self.params, self.step.payload
        multiplies, overlap = step.control.kind == Kind.MULTIPLY, step.control.overlap & (not p.single_port)
        terms = Signal(len(step.k) + 1, reset_less=True)  # the length of the sums in the bank
        total = register(m, Mux(step.control.accumulate, terms[:-1], 0) + step.k, "total_terms")
        overlong = register(m, multiplies & (total > p.longest_k), "overlong")

        # A step is looked at for two cycles before it may start, and the units show it two cycles after it has.
        seen = Signal(3)
        held = Signal(name="held")
        begun = self.load | self.multiply | held if p.compact else self.step.ready
        m.d.sync += seen.eq(Mux(self.step.valid & ~begun, Cat(1, seen), 0))
        is_layer = register(m, step.control.kind == Kind.LAYER, "is_layer") if p.networks else Const(0)
        storing, stored_enough = self._track_layers(m, is_layer) if p.networks else (Const(0), Const(1))
        walks, idle = register(m, multiplies, "multiplies") | is_layer, ~self.reading & ~self.delivering & ~storing
        may_load = Mux(overlap & ~self.in_layers, ~self.lagging, idle)
        follows = Mux(is_layer, overlap & self.in_layers, ~self.in_layers)
        may_multiply = Mux(follows, self.walker_free & self.results_free & stored_enough, idle)
        go = seen[1] & ~begun & ~self.stopping & ~self.loading & ~self.fetching & ~overlong
        raised = Mux(seen[1] & overlong, Fault.SUM_TOO_LONG, self.raised)
        if self.checked:
            go, raised = go & ~self.too_large, Mux(seen[1] & self.too_large, Fault.OUT_OF_RANGE, raised)
        m.d.sync += [self.load.eq(go & ~walks & may_load), self.multiply.eq(go & walks & may_multiply)]
        m.d.comb += self.step.ready.eq(self.load | (self._hold(m, held, storing) if p.compact else self.multiply))
        with m.If(self.multiply):
            m.d.sync += [terms.eq(total), self.in_layers.eq(is_layer)]

        with m.If(self.running & ((self.step.ready & step.control.end) | (raised != 0))):
            m.d.sync += self.stopping.eq(1)
        with m.If(self.running & (self.fault == 0)):
            m.d.sync += self.fault.eq(raised)

        quiet = Signal(_SETTLE)
        working = register(m, begun | self.fetching | self.loading | ~idle, "working")
        m.d.sync += [quiet.eq(Mux(self.stopping & ~working, Cat(1, quiet), 0)), self.finished.eq(0)]
        with m.If(self.running & quiet[-1]):
            m.d.sync += [self.running.eq(0), self.finished.eq(1)]
        with m.If(self.start):
            m.d.sync += [self.running.eq(1), self.stopping.eq(0), self.fault.eq(0), quiet.eq(0)]

        waits_to_write = seen[1] & self.delivering & (~walks | ~self.results_free)
        self._count(m, waits_to_write, storing)
        return m

    def _hold(self, m: Module, held: Signal, storing: Any) -> Any:
        """The compact engine works from the step itself, so it is let go only once it is done."""
        done, settled = Signal(name="step_done"), Delay(m, held, "held", control=True)[1]
        m.d.sync += [
            held.eq(self.multiply | (held & ~done)),
            done.eq(held & settled & ~self.reading & ~storing & ~done),
        ]
        return done

    def _track_layers(self, m: Module, is_layer: Any) -> tuple[Any, Any]:
        """Whether any layer has yet to be stored, and whether few enough have for the step to start."""
        if self.params.compact:
            storing = Signal(name="storing")
            m.d.sync += storing.eq((self.multiply & is_layer) | (storing & ~self.retired))
            return storing, Const(1)
        unstored, ahead = Signal(range(MOST_AHEAD + 2), name="unstored"), self.step.payload.a & MOST_AHEAD
        m.d.sync += unstored.eq(unstored + (self.multiply & is_layer) - self.retired)
        return register(m, unstored != 0, "storing"), register(m, unstored <= ahead, "stored_enough")

    def _count(self, m: Module, waits_to_write: Any, storing: Any) -> None:
        def late(value: Any) -> Any:
            return register(m, value, "cause")  # `visit` and `blocked` are a cycle late already

        holds = {
            "busy": self.visit,
            "writing": self.blocked | late(waits_to_write & ~self.reading & ~self.loading),
            "requantising": late(storing & ~self.reading),
            "weights": late(self.reading),
            "reading": late(self.loading),
            "draining": late(self.stopping),
            "sequencing": 1,
        }
        count_causes(m, self, holds, late(self.running))
