"""One block processor, and the block of C that a cascade of them keeps.

A ──▶ buffers ─┐                      Each cycle takes one element of A and `lanes` of B. K is the outer loop, so a
B ──▶ buffers ─┴▶ multipliers         sum comes round only once a pass, and no adder is in a short loop.
                      ▼
      sums_in ──▶   adders   ──▶ sums_out
"""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Const, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.pipeline import Delay, register, register_or_zero
from systolith.hdl.cluster.messages import call_layout, term_layout, word_layout
from systolith.hdl.cluster.params import FETCH_LATENCY, ClusterParams
from systolith.hdl.cluster.store import store
from systolith.hdl.floats.adder import float_sum
from systolith.hdl.floats.format import Float
from systolith.hdl.floats.multiplier import float_product
from systolith.hdl.integers import Int
from systolith.hdl.primitives.multiplier import Multipliers
from systolith.hdl.primitives.plan import RAM_LATENCY


def lanes_of(word: Any, kind: Int) -> list[Any]:
    lanes = [word[low : low + kind.bits] for low in range(0, len(word), kind.bits)]
    return [lane.as_signed() if kind.signed else lane for lane in lanes]


def _or_nothing(m: Module, word: Any, kind: Int, nothing: Any, name: str) -> Any:
    """`word` a cycle later, or lanes of zeros that change no sum. In floating point, those are -0."""
    stored = register(m, word, name)
    with m.If(nothing):
        m.d.sync += [lane.eq(kind.sign_bit if isinstance(kind, Float) else 0) for lane in lanes_of(stored, kind)]
    return stored


class Core(wiring.Component):
    """Number `stage` of its cascade. It adds a term's products to the sums that come in step with them."""

    def __init__(self, params: ClusterParams, stage: int) -> None:
        self.params, self.stage, sums = params, stage, params.lanes * params.accumulator.bits
        super().__init__(
            {
                "a": In(word_layout(params, params.a.bits)),
                "b": In(word_layout(params, params.b.bits)),
                "term": In(term_layout(params)),
                "sums_in": In(sums),
                "sums_out": Out(sums),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, p, term = Module(), self.params, self.term
        # Both operands of a term past K are zeroed, because a stale one may be infinite.
        past = Delay(m, term.past[self.stage], "past")[RAM_LATENCY] if self.stage else Const(0)

        def fetch(name: str, link: Any, at: Any) -> Any:
            return store(m, p.family, name, write=link.write[self.stage], at=link.at, word=link.data, read_at=at)

        a, b = (
            fetch("a", self.a, Cat(term.k, term.i, term.a_half)),
            fetch("b", self.b, Cat(term.group, term.k, term.b_half)),
        )
        (a,) = lanes_of(_or_nothing(m, a, p.a, past, "a_fetched"), p.a)
        b = lanes_of(register_or_zero(m, b, past, "b_fetched"), p.b)
        multipliers, sums = Multipliers(m, platform, p.family), []
        for lane, before in enumerate(lanes_of(self.sums_in, p.accumulator)):
            if p.float_plan:
                product = float_product(m, p.float_plan, a, b[lane], f"product_{lane}")
                sums.append(float_sum(m, before, product, f"sum_{lane}"))
            else:
                product = multipliers.multiply(a, b[lane], f"product_{lane}")
                sums.append(register(m, before + product, f"sum_{lane}", kind=p.accumulator))
        m.d.comb += self.sums_out.eq(Cat(sums))
        return m


class Keeper(wiring.Component):
    """Sends a term's sums into the cascade, and stores those that come back.

    Finished sums go to a second memory, where they wait while the next block is worked on. `word` is the one that
    `call` asked for `FETCH_LATENCY` cycles ago, or zeros if its tag was another place's.
    """

    def __init__(self, params: ClusterParams, row: int, col: int) -> None:
        self.params, self.row, self.col, bits = params, row, col, params.accumulator.bits
        super().__init__(
            {
                "term": In(term_layout(params)),
                "sums_out": Out(params.lanes * bits),
                "sums_in": In(params.lanes * bits),
                "call": In(call_layout(params)),
                "word": Out(params.result_lanes * bits),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, p, term, call = Module(), self.params, self.term, self.call
        at, written = Delay(m, Cat(term.group, term.i), "at"), p.sum_latency
        valid, finish = (Delay(m, term[name], name)[written] for name in ("valid", "finish"))
        read = p.multiplier_latency  # so that a sum meets the first core's product
        writes = {"at": at[written], "word": self.sums_in}
        running = store(m, p.family, "running", write=valid, read_at=at[read], **writes)
        fresh = Delay(m, term.fresh, "fresh")[read + FETCH_LATENCY - 1]
        m.d.comb += self.sums_out.eq(_or_nothing(m, running, p.accumulator, fresh, "before"))

        finished = store(m, p.family, "finished", write=finish, read_at=call.at, **writes)
        other = Delay(m, (call.row != self.row) | (call.col != self.col), "other")[FETCH_LATENCY - 1]
        m.d.comb += self.word.eq(register_or_zero(m, finished, other, "called"))
        return m
