"""Turns a whole product into loads and multiplies that fit on chip.

for each block of M, for each block of N:          The sums of a block of C stay in the accumulator bank.
    for each chunk of K:                           Chunks alternate between two halves of each memory, so one
        load A; load B; multiply                   loads while the one before is multiplied.
"""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.pipeline import register
from systolith.hdl.engine.descriptor import descriptor_layout, step_layout
from systolith.hdl.engine.format import FIELDS, Kind
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.integers import ceil_div, ceil_log


class Blocker(wiring.Component):
    """Other descriptors pass unchanged. A reset abandons a product."""

    def __init__(self, params: EngineParams) -> None:
        self.params = params
        super().__init__(
            {
                "descriptor": In(stream.Signature(descriptor_layout(params))),
                "step": Out(stream.Signature(step_layout(params))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, p, block = Module(), self.params, self.params.block
        job, step = self.descriptor.payload, Signal(step_layout(p), reset_less=True)
        m.d.comb += self.step.payload.eq(step)
        # Where the current chunk is in memory, and where its row of blocks (A, C) or its column of blocks (B) starts.
        a, b, c, a_start, b_start, c_start = (
            Signal(32, name=name, reset_less=True) for name in ("a", "b", "c", "a_start", "b_start", "c_start")
        )
        left = {axis: Signal.like(job[axis], name=f"{axis}_left", reset_less=True) for axis in "mkn"}
        final = {axis: register(m, left[axis] <= getattr(block, axis), f"{axis}_final") for axis in "mkn"}
        size = {
            axis: Mux(final[axis], left[axis][: ceil_log(getattr(block, axis)) + 1], getattr(block, axis))
            for axis in "mkn"
        }
        half, opening, first_chunk = Signal(), Signal(), Signal()
        a_stride, b_stride = ceil_div(block.k, p.rows), block.n // p.cols
        on_chip = [
            step.a.eq(Mux(half, block.m * a_stride, 0)),
            step.a_stride.eq(a_stride),
            step.b.eq(Mux(half, block.k * b_stride, 0)),
            step.b_stride.eq(b_stride),
        ]

        def offer(kind: Kind, lines: str, length: str, address: Any, stride: Any, then: str) -> None:
            with m.If(~self.step.valid):
                m.d.sync += [*on_chip, step.m.eq(size[lines]), step.k.eq(size[length]), step.n.eq(size["n"])]
                m.d.sync += [step.c.eq(address), step.c_stride.eq(stride), self.step.valid.eq(1)]
                m.d.sync += [
                    step.control.kind.eq(kind),
                    step.control.end.eq(
                        (kind == Kind.MULTIPLY) & job.control.end & final["m"] & final["k"] & final["n"]
                    ),
                    step.control.overlap.eq(job.control.overlap | ~opening),
                    step.control.accumulate.eq(~first_chunk),
                    step.control.hold.eq(~final["k"]),
                ]
                m.next = then

        with m.If(self.step.ready):
            m.d.sync += self.step.valid.eq(0)
        with m.FSM(name="blocker"):
            with m.State("IDLE"):
                m.d.sync += [left["m"].eq(job.m), a_start.eq(job.a), c_start.eq(job.c), opening.eq(1)]
                with m.If(self.descriptor.valid):
                    with m.If(job.control.kind == Kind.PRODUCT):
                        m.next = "ROW"
                    with m.Elif(~self.step.valid):
                        m.d.sync += [self.step.valid.eq(1), *(step[name].eq(job[name]) for name in FIELDS)]
                        m.next = "DONE"
            with m.State("ROW"):
                m.d.sync += [left["n"].eq(job.n), b_start.eq(job.b), c.eq(c_start)]
                m.next = "BLOCK"
            with m.State("BLOCK"):
                m.d.sync += [left["k"].eq(job.k), a.eq(a_start), b.eq(b_start), first_chunk.eq(1)]
                m.next = "SIZE"
            with m.State("SIZE"):
                m.next = "LOAD_A"
            with m.State("LOAD_A"):
                offer(Kind.LOAD_A, "m", "k", a, job.a_stride, "LOAD_B")
            with m.State("LOAD_B"):
                offer(Kind.LOAD_B, "k", "n", b, job.b_stride, "MULTIPLY")
            with m.State("MULTIPLY"):
                offer(Kind.MULTIPLY, "m", "k", c, job.c_stride, "NEXT")
            with m.State("NEXT"):
                m.d.sync += [half.eq(~half), opening.eq(0), first_chunk.eq(0)]
                m.d.sync += [
                    left["k"].eq(left["k"] - block.k),
                    a.eq(a + block.k),
                    b.eq(b + job.b_stride.shift_left(ceil_log(block.k))),
                ]
                with m.If(~final["k"]):
                    m.next = "SIZE"
                with m.Elif(~final["n"]):
                    m.d.sync += [
                        left["n"].eq(left["n"] - block.n),
                        b_start.eq(b_start + block.n),
                        c.eq(c + 4 * block.n),
                    ]
                    m.next = "BLOCK"
                with m.Elif(~final["m"]):
                    m.d.sync += [
                        left["m"].eq(left["m"] - block.m),
                        a_start.eq(a_start + job.a_stride.shift_left(ceil_log(block.m))),
                        c_start.eq(c_start + job.c_stride.shift_left(ceil_log(block.m))),
                    ]
                    m.next = "ROW"
                with m.Else():
                    m.next = "DONE"
            with m.State("DONE"):
                m.d.comb += self.descriptor.ready.eq(1)
                m.next = "IDLE"
        return m
