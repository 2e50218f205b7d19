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
from systolith.hdl.arith.tree import Term, add_terms
from systolith.hdl.engine.blocking import Blocking
from systolith.hdl.engine.descriptor import descriptor_layout, step_layout
from systolith.hdl.engine.format import FIELDS, Kind
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.integers import ceil_log
from systolith.hdl.stream.states import States


class Blocker(wiring.Component):
    """Other descriptors pass unchanged. A reset abandons a product."""

    def __init__(self, params: EngineParams, blocking: Blocking) -> None:
        self.params, self.blocking = params, blocking
        super().__init__(
            {
                "descriptor": In(stream.Signature(descriptor_layout(params))),
                "step": Out(stream.Signature(step_layout(params))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, p, blocking, block = Module(), self.params, self.blocking, self.blocking.block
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
        half, opening, first_chunk = (Signal(name=name) for name in ("half", "opening", "first_chunk"))

        state = States(
            m, "idle", "copy", "row", "block", "size", "load_a", "load_b", "multiply", "next", "right", "down", "done"
        )
        free, product = ~self.step.valid, register(m, job.control.kind == Kind.PRODUCT, "is_product")
        state.move("idle", "row", self.descriptor.valid & product)
        state.move("idle", "copy", self.descriptor.valid & ~product)
        state.move("copy", "done", free)
        state.move("row", "block")
        state.move("block", "size")
        state.move("size", "load_a")
        state.move("load_a", "load_b", free)
        state.move("load_b", "multiply", free)
        state.move("multiply", "next", free)
        state.move("next", "size", ~final["k"])
        state.move("next", "right", final["k"] & ~final["n"])
        state.move("next", "down", final["k"] & final["n"] & ~final["m"])
        state.move("next", "done", final["k"] & final["n"] & final["m"])
        state.move("right", "block")
        state.move("down", "row")
        state.move("done", "idle")
        m.d.comb += self.descriptor.ready.eq(state["done"])

        def walk(value: Any, restart: str, start: Any, advance: str, by: Any) -> None:
            with m.If(state[restart] | state[advance]):
                m.d.sync += value.eq(Mux(state[restart], start, value + by))

        walk(left["m"], "idle", job.m, "down", -block.m)
        walk(a_start, "idle", job.a, "down", _times(m, job.a_stride, block.m))
        walk(c_start, "idle", job.c, "down", _times(m, job.c_stride, block.m))
        walk(left["n"], "row", job.n, "right", -block.n)
        walk(b_start, "row", job.b, "right", block.n * blocking.element_bytes)
        walk(c, "row", c_start, "right", 4 * block.n)
        walk(left["k"], "block", job.k, "next", -block.k)
        walk(a, "block", a_start, "next", block.k * blocking.element_bytes)
        walk(b, "block", b_start, "next", _times(m, job.b_stride, block.k))
        m.d.sync += [
            half.eq(half ^ state["next"]),
            opening.eq(state["idle"] | (opening & ~state["next"])),
            first_chunk.eq(state["block"] | (first_chunk & ~state["next"])),
        ]

        def by_state(load_a: Any, load_b: Any, multiply: Any) -> Any:
            return Mux(state["load_a"], load_a, Mux(state["load_b"], load_b, multiply))

        made, element = Signal(step.shape()), blocking.element_bytes
        a_line, b_line = (_times(m, size[axis], element) for axis in "kn")
        m.d.comb += [
            made.control.kind.eq(by_state(Kind.LOAD_A, Kind.LOAD_B, Kind.MULTIPLY)),
            made.control.end.eq(state["multiply"] & job.control.end & final["m"] & final["k"] & final["n"]),
            made.control.overlap.eq(job.control.overlap | ~opening),
            made.control.accumulate.eq(~first_chunk),
            made.control.hold.eq(~final["k"]),
            made.m.eq(by_state(size["m"], size["k"], size["m"])),
            made.k.eq(by_state(a_line, b_line, size["k"])),
            made.n.eq(size["n"]),
            made.a.eq(Mux(half, blocking.a_half, 0)),
            made.a_stride.eq(blocking.a_stride),
            made.b.eq(Mux(half, blocking.b_half, 0)),
            made.b_stride.eq(blocking.b_stride),
            made.c.eq(by_state(a, b, c)),
            made.c_stride.eq(by_state(job.a_stride, job.b_stride, job.c_stride)),
        ]
        with m.If(free):
            m.d.sync += [step[name].eq(Mux(product, made[name], job[name])) for name in FIELDS]
        offering = state["copy"] | state["load_a"] | state["load_b"] | state["multiply"]
        m.d.sync += self.step.valid.eq(Mux(free, offering, ~self.step.ready))
        return m


def _times(m: Module, value: Any, factor: int) -> Any:
    """Wires for a power of two. Any other factor takes a few cycles, so `value` must be steady."""
    shifts = [bit for bit in range(factor.bit_length()) if factor >> bit & 1]
    return add_terms(m, [Term(value, shift - shifts[0]) for shift in shifts], "scaled").shift_left(shifts[0])
