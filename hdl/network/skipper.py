"""Zero skipping in a fully connected layer.

    words of x ──▶ drop the empty ones ──▶ FIFO ──▶ one value that is not zero a clock, with its row of weights

The scan reads `rows` values a clock, so it keeps ahead, and a zero costs neither a weight fetch nor a cycle.
"""

from __future__ import annotations

from functools import reduce
from operator import or_
from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.pipeline import Delay, masked, register
from systolith.hdl.axi.lines import COUNT_BITS
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.integers import ceil_log
from systolith.hdl.network.table import small_table
from systolith.hdl.stream.slot import buffer

_DEPTH = 32
PICK_LATENCY = 3
"""Cycles from `valid` and `ready` to that value's `row` and `value`."""


class Skipper(wiring.Component):
    """`start` scans k values once for each `cols` of n; both come a cycle before it.

    The caller answers `offset`, `latency` cycles later, with `count` of `values`, and zeros after them.
    The last word of each scan is kept even if it is empty, so that every panel has a `last`.
    """

    def __init__(self, params: EngineParams, latency: int) -> None:
        self.params, self.latency = params, latency
        element = params.mesh.a.shape
        inputs = {
            "start": 1,
            "k": COUNT_BITS,
            "n": COUNT_BITS,
            "values": data.ArrayLayout(element, params.rows),
            "ready": 1,
        }
        outputs = {"offset": COUNT_BITS, "count": range(params.rows + 1), "valid": 1, "last": 1}
        outputs |= {"row": ceil_log(params.b_words), "value": element}
        super().__init__({name: In(s) for name, s in inputs.items()} | {name: Out(s) for name, s in outputs.items()})

    def _scan(self, m: Module, room: Any) -> tuple[Any, Any]:
        p, scanning = self.params, Signal()
        k_left, n_left = (Signal(signed(COUNT_BITS + 1), name=f"scan_{axis}", reset_less=True) for axis in "kn")
        step, ends = scanning & room, k_left[-1]
        k_first, n_first = register(m, self.k - p.rows - 1, "k_first"), register(m, self.n - p.cols - 1, "n_first")
        with m.If(self.start | (step & ends)):
            m.d.sync += [self.offset.eq(0), k_left.eq(k_first), scanning.eq(self.start | ~n_left[-1])]
            m.d.sync += n_left.eq(Mux(self.start, n_first, n_left - p.cols))
        with m.Elif(step):
            m.d.sync += [self.offset.eq(self.offset + p.rows), k_left.eq(k_left - p.rows)]
        m.d.comb += self.count.eq(Mux(ends, register(m, (self.k - 1)[: ceil_log(p.rows)] + 1, "tail"), p.rows))
        return step, ends

    def elaborate(self, platform: Any) -> Module:
        m, p = Module(), self.params
        lane_bits, room, slot = ceil_log(p.rows), Signal(name="room"), Signal(range(_DEPTH), name="slot")
        fields = {"slot": range(_DEPTH), "lanes": p.rows, "more": signed(lane_bits + 1), "ends": 1}
        layout = data.StructLayout(fields | {"word": len(self.row) - lane_bits})
        into, words, level = buffer(m, layout, _DEPTH, "words")
        m.d.sync += room.eq(level < _DEPTH - self.latency - 8)
        step, ends = self._scan(m, room)

        scanned, ends = Delay(m, step, "scanned", control=True), Delay(m, ends, "ends")
        lanes = Delay(m, Cat(value != 0 for value in self.values), "lanes")
        counts = [register(m, sum(lanes[1][at : at + 4]), f"count_{at}") for at in range(0, p.rows, 4)]
        at, word = self.latency + 3, Signal.like(into.payload.word, name="word")
        with m.If(self.start | scanned[at]):
            m.d.sync += word.eq(Mux(self.start, 0, word + 1))
        m.d.comb += [
            into.valid.eq(scanned[at] & register(m, lanes[2].any() | ends[at - 1], "wanted")),
            into.payload.lanes.eq(lanes[3]),
            into.payload.more.eq(register(m, sum(counts) - 2, "more")),
            into.payload.ends.eq(ends[at]),
            into.payload.word.eq(word),
            into.payload.slot.eq(slot),
        ]

        # The values wait beside the FIFO, so that its handshake has few loads.
        held = Signal(layout, reset_less=True)
        values = small_table(m, "values", Delay(m, self.values, "values")[3], write=1, to=slot, read=held.slot)
        with m.If(into.valid):
            m.d.sync += slot.eq(slot + 1)
        m.d.comb += [
            words.ready.eq(~self.valid | (self.ready & held.more[-1])),
            self.last.eq(held.ends & held.more[-1]),
        ]
        with m.If(words.ready):
            m.d.sync += [held.eq(words.payload), self.valid.eq(words.valid)]
        with m.Elif(self.ready):
            m.d.sync += [held.lanes.eq(held.lanes & (held.lanes - 1)), held.more.eq(held.more - 1)]

        lowest = register(m, (held.lanes & -held.lanes)[: p.rows], "lowest")
        lane = Cat(Cat(lowest[i] for i in range(p.rows) if i >> bit & 1).any() for bit in range(lane_bits))
        value = reduce(or_, (masked(values.word_select(i, len(self.value)), lowest[i]) for i in range(p.rows)))
        m.d.comb += [
            self.row.eq(Delay(m, Cat(lane, register(m, held.word, "picked_word")), "row")[PICK_LATENCY - 1]),
            self.value.eq(Delay(m, value, "value")[PICK_LATENCY - 1]),
        ]
        return m
