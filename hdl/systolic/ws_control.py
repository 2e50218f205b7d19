"""Handshakes around the weight-stationary array and its accumulator bank.

    b ──▶ shadows ── swap ──▶ weights
    a ──────────────────────▶ array ──▶ bank ──▶ queue ──▶ c

All that is not needed to decide the next handshake works a cycle behind.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from amaranth.hdl import Module, Mux, Signal

from systolith.hdl.arith.pipeline import Delay, register
from systolith.hdl.probes import probe
from systolith.hdl.systolic.bank import BANK_LEAD, AccumulatorBank
from systolith.hdl.systolic.guards import uneven_passes
from systolith.hdl.systolic.params import MeshParams
from systolith.hdl.systolic.results import queue_results
from systolith.hdl.systolic.tiles import TileScheduler

_FLAGS_AT = 3  # cycles from a beat of A until its flags are known and its row is reserved


def weight_stationary(
    m: Module, p: MeshParams, array: Any, too_long: Callable[..., Any], a: Any, b: Any, c: Any
) -> None:
    """`array` has the ports of a `WeightStationaryArray`."""
    m.submodules.array = array
    m.submodules.bank = bank = AccumulatorBank(
        cols=p.cols, depth=p.depth, term=array.sum, total=p.accumulator, family=p.family
    )
    m.submodules.tiles = tiles = TileScheduler(p.rows, p.bank_loop)
    m.d.comb += [
        tiles.a_valid.eq(a.valid),
        tiles.a_last.eq(a.payload.last),
        tiles.b_valid.eq(b.valid),
        tiles.b_last.eq(b.payload.last),
        a.ready.eq(tiles.a_ready),
        b.ready.eq(tiles.b_ready),
        array.a.eq(a.payload.data),
        array.b.eq(b.payload.data),
        array.load.eq(tiles.load),
        array.pad.eq(tiles.pad),
        array.swap.eq(tiles.swap),
    ]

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

    overlong = register(m, too_long(m, b_taken, b_last), "tile_too_long", enable=swapped[2])
    flags = {
        "last": Delay(m, a_last, "block_end")[_FLAGS_AT - 1],
        "too_long": Delay(m, overlong, "overlong")[_FLAGS_AT - 2],
        "misframed": uneven_passes(m, p.depth, row, a_taken, a_last, first, final),
    }
    totals = [bank.totals[col] for col in range(p.cols)]
    for col, total in enumerate(totals):
        probe(f"total_{col}.sum", total, at=p.sum_latency + col)
    reserve, lead = Delay(m, a_taken & final, "emit", control=True)[_FLAGS_AT - 1], p.sum_latency - _FLAGS_AT
    # The queue holds a whole block, so that a slow sink drains it during the next product's early passes.
    m.d.comb += tiles.space.eq(
        queue_results(m, p, c, totals, reserve=reserve, lead=lead, flags=flags, slack=_FLAGS_AT, min_depth=p.depth)
    )
