"""Moves a line of bytes from one offset within the bus word to another, a word a clock.

in    |. . a b|c d e f|g . . .|        Each word out is a window on two words in. A line may need one word in
out   |a b c d|e f g .|                before its first comes out (`skip`), or one more step after its last (`flush`).
"""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.pipeline import Delay, gate, masked, register
from systolith.hdl.axi.lines import COUNT_BITS, page_bits
from systolith.hdl.integers import Int, ceil_log
from systolith.hdl.params import Family
from systolith.hdl.stream.port import Port, UserField
from systolith.hdl.stream.queue import OutputQueue
from systolith.hdl.stream.slot import new_stream, slot

_SHIFT_STAGES = 3


def words_port(bus_bytes: int) -> Port:
    user = UserField("keep", "the bytes that belong to the line", bus_bytes), UserField("page_end", "ends a burst")
    return Port(name="words", direction="out", lanes=bus_bytes, element=Int(8, signed=False), meaning="", user=user)


def move_layout(bus_bytes: int) -> Any:
    """`source` is the line's offset in its first word in. `target` is its offset in its first page out."""
    byte_bits = ceil_log(bus_bytes)
    return data.StructLayout({"source": byte_bits, "target": byte_bits + page_bits(bus_bytes), "bytes": COUNT_BITS})


class Realigner(wiring.Component):
    """One line for each of `moves`. `line_end` is high while the line's last word in is wanted.

    Bytes outside the line come out as zeros, and `last` marks its end.
    """

    def __init__(self, bus_bytes: int, family: Family) -> None:
        self.bus_bytes, self.family = bus_bytes, family
        super().__init__(
            {
                "moves": In(stream.Signature(move_layout(bus_bytes))),
                "source": In(stream.Signature(8 * bus_bytes)),
                "line_end": Out(1),
                "words": Out(stream.Signature(words_port(bus_bytes).layout)),
            }
        )

    def _plans(self, m: Module) -> Any:
        bits, move = ceil_log(self.bus_bytes), self.moves.payload
        ends = new_stream(data.StructLayout({"move": move.shape(), "source": COUNT_BITS + 1, "target": bits}), "ends")
        with slot(m, self.moves, ends):
            m.d.sync += [ends.payload.move.eq(move), ends.payload.source.eq(move.source + move.bytes - 1)]
            m.d.sync += ends.payload.target.eq(move.target + move.bytes - 1)

        fields = {"window": bits, "skip": 1, "flush": 1, "more": signed(COUNT_BITS + 2 - bits)}
        masks = {"head": self.bus_bytes, "tail": self.bus_bytes, "beat": page_bits(self.bus_bytes)}
        plans = new_stream(data.StructLayout(fields | masks), "plan")
        with slot(m, ends, plans):
            end, plan = ends.payload, plans.payload
            source, target = end.move.source, end.move.target[:bits]
            m.d.sync += [
                plan.window.eq((source - target - 1)[:bits]),
                plan.skip.eq(source > target),
                plan.flush.eq(end.source[:bits] > end.target),
                plan.more.eq(end.source[bits:] - 1),
                plan.head.eq(Cat(target <= byte for byte in range(self.bus_bytes))),
                plan.tail.eq(Cat(end.target >= byte for byte in range(self.bus_bytes))),
                plan.beat.eq(end.move.target[bits:]),
            ]
        return plans

    def elaborate(self, platform: Any) -> Module:
        m, size = Module(), self.bus_bytes
        m.submodules.queue = queue = OutputQueue(words_port(size), family=self.family, in_flight=_SHIFT_STAGES, slack=1)
        wiring.connect(m, queue.out, wiring.flipped(self.words))

        plans = self._plans(m)
        line = Signal(plans.payload.shape(), reset_less=True)
        taking, flushing, step, ending = (Signal(name=name) for name in ("taking", "flushing", "step", "ending"))
        closing = gate(m, taking & queue.space & line.more[-1] & ~line.flush, "closing")
        m.d.comb += [
            self.source.ready.eq(taking & queue.space),
            self.line_end.eq(line.more[-1]),
            step.eq(queue.space & (flushing | (taking & self.source.valid))),
            ending.eq(flushing | (line.more[-1] & ~line.flush)),
            plans.ready.eq(
                gate(m, ~(taking | flushing) | (flushing & queue.space), "idle") | (self.source.valid & closing)
            ),
        ]
        with m.If(plans.ready):
            m.d.sync += [line.eq(plans.payload), taking.eq(plans.valid), flushing.eq(0)]
        with m.Elif(step):
            m.d.sync += [
                line.more.eq(line.more - 1),
                line.skip.eq(0),
                taking.eq(~line.more[-1]),
                flushing.eq(line.more[-1]),
            ]
            with m.If(~line.skip):
                m.d.sync += [line.head.eq(-1), line.beat.eq(line.beat + 1)]

        emitted = Delay(m, step & ~line.skip, "emitted", control=True)
        newer = register(m, self.source.payload, "newer")
        older = register(m, newer, "older", enable=register(m, step, "stepped"))
        window, fine_bits = Delay(m, line.window, "window"), ceil_log(size) // 2
        both = Cat(older[8:], newer, Const(0, 8 << fine_bits))
        coarse = register(
            m, _bytes_from(both, window[1][fine_bits:], 1 << fine_bits, size + (1 << fine_bits)), "coarse"
        )
        fine = _bytes_from(coarse, window[2][:fine_bits], 1, size)
        keep = Delay(m, line.head & Mux(ending, line.tail, -1), "keep")
        kept = Cat(masked(fine.word_select(byte, 8), keep[2][byte]) for byte in range(size))
        m.d.comb += [
            queue.reserve.eq(emitted[1]),
            queue.write.eq(emitted[_SHIFT_STAGES]),
            queue.beat.data.eq(register(m, kept, "aligned")),
            queue.beat.keep.eq(keep[_SHIFT_STAGES]),
            queue.beat.last.eq(Delay(m, ending, "ending")[_SHIFT_STAGES]),
            queue.beat.page_end.eq(Delay(m, ending | line.beat.all(), "page_end")[_SHIFT_STAGES]),
        ]
        return m


def _bytes_from(value: Any, position: Any, step: int, count: int) -> Any:
    """`count` bytes of `value`, from byte `position * step`."""
    for bit in reversed(range(len(position))):
        value = Mux(position[bit], value[8 * step << bit :], value)
    return value[: 8 * count]
