"""Addresses each word of a load to the cores that want it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, signed

from systolith.hdl.cluster.params import ClusterParams
from systolith.hdl.engine.descriptor import step_layout
from systolith.hdl.engine.format import Kind
from systolith.hdl.engine.loader import Loader
from systolith.hdl.integers import ceil_log
from systolith.hdl.stream.slot import new_stream


@dataclass(frozen=True)
class Edge:
    """A word for the row or the column `place`. The shell drives `write_data`; the rest is as in `word_layout`."""

    place: Any
    write: Any
    at: Any
    write_data: Any


def build_loader(m: Module, p: ClusterParams) -> tuple[Loader, Edge, Edge]:
    """The loader, and what it sends along the left edge and along the top."""
    steps = new_stream(step_layout(p.front), "load")
    step, tile, side, pieces = steps.payload, p.tile, ceil_log(p.block), ceil_log(p.block // p.link_lanes)
    line = Signal(range(max(tile.m, tile.k)), name="load_line", reset_less=True)
    piece = Signal(range(max(tile.k, tile.n) // p.link_lanes), name="load_piece", reset_less=True)
    lines_left = Signal(signed(len(line) + 1), reset_less=True)
    busy, to_b, half, word, line_end = (Signal(name=f"load_{name}") for name in ("busy", "b", "half", "word", "end"))

    m.d.comb += steps.ready.eq(~busy)
    with m.If(~busy):
        is_b = step.control.kind == Kind.LOAD_B
        m.d.sync += [busy.eq(steps.valid), to_b.eq(is_b), half.eq(Mux(is_b, step.b, step.a))]
        m.d.sync += [line.eq(0), piece.eq(0), lines_left.eq(step.m - 2)]
    with m.Elif(word & line_end):
        m.d.sync += [line.eq(line + 1), piece.eq(0), lines_left.eq(lines_left - 1), busy.eq(~lines_left[-1])]
    with m.Elif(word):
        m.d.sync += piece.eq(piece + 1)

    def edge(name: str, chosen: Any, place: Any, stage: Any) -> Edge:
        write = Cat(word & chosen & (stage == index) for index in range(p.cascade))
        data = Signal(8 * p.element_bytes * p.link_lanes, name=f"{name}_data")
        return Edge(place, write, Cat(piece[:pieces], line[:side], half), data)

    down, across = (Cat(count, Const(0)) for count in (line[side:], piece[pieces:]))  # in blocks
    loader = Loader(steps, to_b, lines_left[-1], word, line_end, out_of_range=Const(0))
    return loader, edge("a", ~to_b, down, across), edge("b", to_b, across, down)
