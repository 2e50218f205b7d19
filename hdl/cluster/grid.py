"""The cores and their links.

      B      B           Words of A enter at the left and move right, and words of B move down, one place a cycle.
      ▼      ▼           Each core keeps a copy in its spare buffer while it works from the other.
A ─▶ core ─▶ core ─┐     Results move right and then down, so every word takes equally long to come out.
      ▼      ▼     ▼
A ─▶ core ─▶ core ─┴─▶ C
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from amaranth.hdl import Cat, Module, Signal

from systolith.hdl.arith.pipeline import Delay, masked, register
from systolith.hdl.cluster.core import Core, Keeper
from systolith.hdl.cluster.loader import Edge
from systolith.hdl.cluster.messages import word_layout
from systolith.hdl.cluster.params import ClusterParams
from systolith.hdl.probes import probe


def _links(m: Module, p: ClusterParams, edge: Edge, bits: int, name: str) -> Callable[[int], Delay]:
    """Gives the link that starts at each place of an edge."""
    lanes = Cat(edge.write_data.word_select(lane, 8 * p.element_bytes)[:bits] for lane in range(p.link_lanes))
    write, place, word = (
        Delay(m, value, f"{name}_edge_{part}")
        for part, value in (("write", edge.write), ("place", edge.place), ("word", Cat(edge.at, lanes)))
    )

    def link(index: int) -> Delay:
        mine, entered = place[index] == index, Signal(word_layout(p, bits), name=f"{name}_{index}", reset_less=True)
        m.d.sync += entered.write.eq(masked(write[index], mine))
        offered = word[index]
        with m.If(mine):
            m.d.sync += Cat(entered.at, entered.data).eq(offered)
        return Delay(m, entered, f"{name}_{index}")

    return link


def build_grid(m: Module, p: ClusterParams, a: Edge, b: Edge, term: Any, call: Any) -> Any:
    """Returns the word that `call` asked for `merge_latency` cycles ago."""
    rightwards = list(map(_links(m, p, a, p.a.bits, "a"), range(p.rows)))
    downwards = list(map(_links(m, p, b, p.b.bits, "b"), range(p.cols)))
    terms, calls = Delay(m, term, "term"), Delay(m, call, "call")
    merged: Any = 0
    for r in range(p.rows):
        along: Any = 0
        for c in range(p.cols):
            m.submodules[f"keeper_{r}_{c}"] = keeper = Keeper(p, r, c)
            m.d.comb += [keeper.term.eq(terms[r + c]), keeper.call.eq(calls[r + c])]
            sums = keeper.sums_out
            for stage in range(p.cascade):
                m.submodules[f"core_{r}_{c}_{stage}"] = core = Core(p, stage)
                m.d.comb += [core.a.eq(rightwards[r][c]), core.b.eq(downwards[c][r]), core.sums_in.eq(sums)]
                m.d.comb += core.term.eq(terms[r + c + stage * p.adder_latency])
                sums = core.sums_out
            m.d.comb += keeper.sums_in.eq(sums)
            along = register(m, along | keeper.word, f"along_{r}_{c}")
            probe(f"{r},{c}.events", Cat(core.a.write.any(), core.b.write.any(), keeper.term.valid), at=0)
            probe(f"{r},{c}.sums", sums, at=p.sum_latency)
        merged = register(m, merged | along, f"merged_{r}")
    return merged
