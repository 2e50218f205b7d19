"""Handshakes around the weight-stationary array and its accumulator bank.

    b ──▶ shadows ── swap ──▶ weights          B loads while A streams past the tile before it. The swap comes
    a ──────────────────────▶ array ──▶ bank ──▶ queue ──▶ c          with the last beat of a pass, if B is ready.

Both `ready`s come from registers. All that is not needed to decide the next handshake works a cycle behind.
"""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal

from systolith.hdl.arith.pipeline import Delay, gate, masked, register
from systolith.hdl.systolic.bank import BANK_LEAD, AccumulatorBank
from systolith.hdl.systolic.guards import too_long, uneven_passes
from systolith.hdl.systolic.params import BANK_LOOP, MeshParams
from systolith.hdl.systolic.results import queue_results
from systolith.hdl.systolic.ws_array import WeightStationaryArray

_FLAGS_AT = 3  # cycles from a beat of A until its flags are known and its row is reserved


def weight_stationary(m: Module, p: MeshParams, a: Any, b: Any, c: Any) -> None:
    m.submodules.array = array = WeightStationaryArray(p)
    m.submodules.bank = bank = AccumulatorBank(
        cols=p.cols, depth=p.depth, term=array.sum, total=p.accumulator, family=p.family
    )
    space = Signal()
    m.d.comb += array.swap.eq(_load_tiles(m, p, b, array) & _run_passes(m, a, array, space))

    # One cycle behind the handshakes.
    swapped = Delay(m, array.swap, "swapped", control=True)
    a_taken, b_taken = (Delay(m, s.valid & s.ready, "taken", control=True)[1] for s in (a, b))
    a_last, b_last = (register(m, s.payload.last, "was_last") for s in (a, b))
    b_ended, first, final = Signal(name="b_ended"), Signal(name="first"), Signal(init=1, name="final")
    with m.If(swapped[1]):
        m.d.sync += [first.eq(final), final.eq(b_ended | (b_taken & b_last)), b_ended.eq(0)]
    with m.Elif(b_taken & b_last):
        m.d.sync += b_ended.eq(1)
    row = Signal.like(bank.row)
    with m.If(a_taken):
        m.d.sync += row.eq(Mux(a_last, 0, row + 1))

    wait = p.array_latency - BANK_LEAD - 1
    m.d.comb += [
        bank.valid.eq(Delay(m, a_taken, "visit")[wait]),
        bank.first.eq(Delay(m, first, "first")[wait]),
        bank.row.eq(Delay(m, row, "row")[wait]),
        bank.terms.eq(array.sums),
    ]

    overlong = register(m, too_long(m, p.longest_k, b_taken, b_last), "tile_too_long", enable=swapped[2])
    flags = {
        "last": Delay(m, a_last, "block_end")[_FLAGS_AT - 1],
        "too_long": Delay(m, overlong, "overlong")[_FLAGS_AT - 2],
        "misframed": uneven_passes(m, p.depth, row, a_taken, a_last, first, final),
    }
    totals = [bank.totals[col] for col in range(p.cols)]
    reserve, lead = Delay(m, a_taken & final, "emit", control=True)[_FLAGS_AT - 1], p.sum_latency - _FLAGS_AT
    # The queue holds a whole block, so that a slow sink drains it during the next product's early passes.
    m.d.comb += space.eq(
        queue_results(m, p, c, totals, reserve=reserve, lead=lead, flags=flags, slack=_FLAGS_AT, min_depth=p.depth)
    )


def _load_tiles(m: Module, p: MeshParams, b: Any, array: WeightStationaryArray) -> Any:
    """Fills the shadows from `b`, with zeros after its last row. High once the tile is, or is now being, completed."""
    taking, padding, row = Signal(init=1, name="taking"), Signal(name="padding"), Signal(p.rows, init=1, name="row")
    step = gate(m, (taking & b.valid) | padding, "step")
    m.d.comb += [
        b.ready.eq(taking),
        array.b.eq(b.payload.data),
        array.pad.eq(padding),
        array.load.eq(masked(row, step)),
    ]
    with m.If(step):
        m.d.sync += row.eq(row.rotate_left(1))
    m.d.sync += [
        taking.eq(array.swap | gate(m, taking & ~(b.valid & (b.payload.last | row[-1])), "wants_more")),
        padding.eq((padding | (taking & b.valid & b.payload.last)) & ~row[-1]),
    ]
    return gate(m, Mux(taking, b.valid & row[-1], ~padding | row[-1]), "loaded")


def _run_passes(m: Module, a: Any, array: WeightStationaryArray, space: Any) -> Any:
    """Streams one pass of `a` after each swap. High once the current weights are no longer needed."""
    active = Signal()
    done = gate(m, ~active | (space & a.valid & a.payload.last), "done")
    m.d.comb += [a.ready.eq(active & space), array.a.eq(a.payload.data)]
    m.d.sync += active.eq(array.swap | ~done)

    # A short pass is followed by idle cycles until the two make BANK_LOOP. Stalls within it do not count:
    # they keep its early rows from their next visit, but not its late ones.
    age = Signal(BANK_LOOP - 1, init=(1 << BANK_LOOP - 1) - 1)
    ageing = gate(m, ~active | (space & a.valid), "ageing")
    m.d.sync += age.eq(masked(age | masked(Cat(1, age), ageing), ~array.swap))
    return done & age[-1]
