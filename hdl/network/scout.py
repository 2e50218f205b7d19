"""Zero skipping in a convolution: runs ahead of the array, and tells it which vectors to visit.

    windows, two a clock ──▶ addresses and padding ──▶ zero map ──▶ drop the empty ones ──▶ FIFO ──▶ one visit a clock

A vector of padding and zeros costs the array no cycle. Some are visited all the same: those of a panel's last pass,
which sends the sums on; the last of each pass, which ends it; and its first few, so that no row of the bank comes round
again too soon.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import data

from systolith.hdl.arith.pipeline import Delay, masked, register
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.engine.walker import Walker
from systolith.hdl.integers import ceil_log
from systolith.hdl.network.format import MOST_SKIPPING_WINDOWS
from systolith.hdl.network.layout import byte_address_bits, pair_layout
from systolith.hdl.network.table import small_table
from systolith.hdl.network.window import walk_windows
from systolith.hdl.network.zeros import ZERO_TEST_LATENCY, ZeroMap
from systolith.hdl.stream.slot import buffer
from systolith.hdl.systolic.params import BANK_LOOP

_DEPTH = 32
_ADDRESSED = 2
_TESTED = _ADDRESSED + ZERO_TEST_LATENCY

VISIT_LATENCY = 3
"""Cycles from a handshake in the walker to the `Visit`."""


@dataclass(frozen=True)
class Visit:
    """Bytes `low` up to `high` from `address` are not padding. `first` is for a row that has no sum yet."""

    address: Any
    low: Any
    high: Any
    row: Any
    first: Any


def _clamped(value: Any, most: int) -> Any:
    """`most` is a power of two."""
    bits = ceil_log(most)
    return masked(Mux(value[bits:].any(), most, value[:bits]), ~value[-1])


def _vectors(m: Module, p: EngineParams, layer: Any, pair: Any) -> list[tuple[Any, Any, Any]]:
    """Each window's address, `_ADDRESSED` cycles later, and the bounds of its bytes a cycle after that."""
    line, vectors = register(m, layer.base + pair.y, "line_at"), []
    in_map = Delay(m, pair.y.as_unsigned() < layer.map_bytes.as_unsigned(), "in_map")[2]
    line_bytes = register(m, layer.line_bytes, "line_bytes")
    for index, offset in enumerate((pair.x, pair.x + layer.x_step)):
        x = register(m, offset[: len(pair.x)].as_signed(), f"x_{index}")
        before, after = register(m, -x, f"before_{index}"), register(m, line_bytes - x, f"after_{index}")
        address = register(m, (line + x)[: byte_address_bits(p)], f"address_{index}")
        low = register(m, _clamped(before, p.rows), f"low_{index}")
        vectors.append((address, low, register(m, masked(_clamped(after, p.rows), in_map), f"high_{index}")))
    return vectors


def _firsts(m: Module, valid: Delay, pairs: list[Any], wanted: Any) -> Any:
    """Which of a pair's rows no earlier pass of this panel has `wanted`. Both come a cycle after the test."""
    index = Signal(range(MOST_SKIPPING_WINDOWS), name="pair_index")
    with m.If(valid[_TESTED]):
        m.d.sync += index.eq(masked(index + 1, ~pairs[_TESTED].last))
    unvisited, at = Signal(2, name="unvisited"), register(m, index, "pair_at")
    first = unvisited | pairs[_TESTED + 1].opens.replicate(2)
    m.d.comb += unvisited.eq(small_table(m, "unvisited", first & ~wanted, write=valid[_TESTED + 1], to=at, read=index))
    return first


def scout(m: Module, p: EngineParams, walker: Walker, zeros: ZeroMap) -> Visit:
    """Drives the walker's handshake for A in every layer that is not fully connected."""
    job, layer, room = walker.job, walker.layer, Signal(name="scout_room")
    start = walker.starting & walker.in_layer & ~layer.mode.skip_zeros
    skips = register(m, layer.mode.skip_vectors & (job.m <= MOST_SKIPPING_WINDOWS), "skips_vectors")
    pair, step, busy = walk_windows(m, p, job, layer, start=start, room=room)
    m.d.sync += walker.scouting.eq(busy)
    vectors = _vectors(m, p, layer, pair)
    empty = Cat(zeros.all_zero(*vector, f"zero_map_{index}") for index, vector in enumerate(vectors))

    valid, line = Delay(m, step, "pair_valid", control=True), Delay(m, pair, "pair")
    *_, early, tested, chosen = pairs = [pair_layout(p)(line[tap]) for tap in range(_TESTED + 2)]
    whole = register(m, ~Delay(m, skips, "skips")[_TESTED - 1] | early.closes | (early.row < BANK_LOOP - 1), "whole")
    wanted = register(m, ~empty | whole.replicate(2) | masked(Cat(tested.single, 1), tested.last), "wanted")
    first, live = _firsts(m, valid, pairs, wanted), wanted & Cat(1, ~chosen.single)

    into, entries, level = buffer(m, data.StructLayout({"two": 1, "last": 1}), _DEPTH, "visits")
    m.d.sync += room.eq(level < _DEPTH - _TESTED - 6)
    m.d.comb += [into.valid.eq(valid[_TESTED + 1] & live.any()), into.payload.eq(Cat(live.all(), chosen.last))]
    wait = _TESTED + 1 - _ADDRESSED
    places = [
        Cat(Delay(m, address, "visit_at")[wait], Delay(m, Cat(low, high), "visit_bounds")[wait - 1], first[index])
        for index, (address, low, high) in enumerate(vectors)
    ]
    return _visit(m, p, walker, entries, Cat(live[1], chosen.row, *places), into.valid)


def _visit(m: Module, p: EngineParams, walker: Walker, entries: Any, payload: Any, push: Any) -> Visit:
    """Only two bits take part in the handshake. The `payload` waits beside the FIFO, and is read afterwards."""
    two, last = Signal(name="two_visits", reset_less=True), Signal(name="pass_ends", reset_less=True)
    done = Delay(m, walker.vector_wanted & walker.vector & ~two, "entry_done", control=True)
    m.d.comb += [entries.ready.eq(~walker.vector | done[0]), walker.vector_last.eq(last & ~two)]
    with m.If(entries.ready):
        m.d.sync += [walker.vector.eq(entries.valid), two.eq(entries.payload.two), last.eq(entries.payload.last)]
    with m.Elif(walker.vector_wanted):
        m.d.sync += two.eq(0)

    head, tail = (Signal(range(_DEPTH), name=name) for name in ("visit_head", "visit_tail"))
    m.d.sync += [head.eq(head + push), tail.eq(tail + done[1])]
    bound, row_bits = ceil_log(p.rows) + 1, pair_layout(p)["row"].width
    place = data.StructLayout({"address": byte_address_bits(p), "low": bound, "high": bound, "first": 1})
    layout = data.StructLayout({"second": 1, "row": row_bits, "places": data.ArrayLayout(place, 2)})
    entry = layout(small_table(m, "visit_places", payload, write=push, to=head, read=tail))
    second = entry.second & done[2]
    visit = place(register(m, Mux(second, entry.places[1], entry.places[0]), "visit"))
    return Visit(visit.address, visit.low, visit.high, register(m, entry.row + second, "visit_row"), visit.first)
