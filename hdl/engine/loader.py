"""Puts the words of a load into the operand memories."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Module, Mux, Signal, signed

from systolith.hdl.arith.pipeline import register
from systolith.hdl.engine.datapath import Datapath
from systolith.hdl.engine.descriptor import step_layout
from systolith.hdl.engine.format import Kind
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.stream.slot import new_stream


@dataclass(frozen=True)
class Loader:
    step: Any
    """Ready while no load is under way."""
    to_weights: Any
    last_line: Any
    word: Any
    line_end: Any
    """The caller drives `word` for each word that it puts on a memory's `write_data`, and `line_end` with it."""
    out_of_range: Any


def build_loader(m: Module, p: EngineParams, datapath: Datapath) -> Loader:
    steps = new_stream(step_layout(p), "load")
    step, bits = steps.payload, max(len(steps.payload.a), len(steps.payload.b))
    address, next_line, stride = (
        Signal(bits + 1, name=f"load_{name}", reset_less=True) for name in ("at", "line", "stride")
    )
    lines_left = Signal(signed(len(step.m) + 1), reset_less=True)
    busy, to_weights, word, line_end = (Signal(name=f"load_{name}") for name in ("busy", "weights", "word", "line_end"))

    m.d.comb += steps.ready.eq(~busy)
    with m.If(~busy):
        weights = step.control.kind == Kind.LOAD_B
        m.d.sync += [busy.eq(steps.valid), to_weights.eq(weights), lines_left.eq(step.m - 2)]
        m.d.sync += [at.eq(Mux(weights, step.b, step.a)) for at in (address, next_line)]
        m.d.sync += stride.eq(Mux(weights, step.b_stride, step.a_stride))
    with m.Elif(word & line_end):
        m.d.sync += [at.eq(next_line + stride) for at in (address, next_line)]
        m.d.sync += [lines_left.eq(lines_left - 1), busy.eq(~lines_left[-1])]
    with m.Elif(word):
        m.d.sync += address.eq(address + 1)

    for memory, chosen in ((datapath.activations, ~to_weights), (datapath.weights, to_weights)):
        m.d.comb += [memory.write.eq(word & chosen), memory.write_address.eq(address)]
    if p.networks and not p.compact:
        m.d.comb += datapath.activations.write_zero.eq(register(m, step.n[:8], "load_zero", enable=~busy))
    outside = word & Mux(to_weights, address >= p.b_words, address >= p.a_words)
    return Loader(steps, to_weights, lines_left[-1], word, line_end, register(m, outside, "load_outside"))
