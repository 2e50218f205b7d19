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
from systolith.hdl.stream.port import Port, UserField
from systolith.hdl.stream.slot import fired, new_stream, slot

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

    It steps while `space` is high, and never stalls after that: `latency` cycles later, a step that emits has its word
    on `words`. Bytes outside the line come out as zeros, and `last` marks its end. The payload of `source` comes `lag`
    cycles after its handshake. `promised` is high a cycle after each step that emits.
    """

    def __init__(self, bus_bytes: int, lag: int = 0) -> None:
        self.bus_bytes, self.lag, self.latency = bus_bytes, lag, lag + _SHIFT_STAGES
        super().__init__(
            {
                "moves": In(stream.Signature(move_layout(bus_bytes))),
                "source": In(stream.Signature(8 * bus_bytes)),
                "words": Out(stream.Signature(words_port(bus_bytes).layout, always_ready=True)),
                "space": In(1),
            }
            | {name: Out(1) for name in ("line_end", "step", "promised")}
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
        written, step = self.latency, self.step
        plans = self._plans(m)
        plan, more = plans.payload, Signal.like(plans.payload.more, reset_less=True)
        names = ("taking", "flushing", "flush", "skip")
        taking, flushing, flush, skip = (Signal(name=name) for name in names)
        closing = gate(m, taking & self.space & more[-1] & ~flush, "closing")
        m.d.comb += [
            self.source.ready.eq(taking & self.space),
            self.line_end.eq(more[-1]),
            step.eq(self.space & (flushing | (taking & self.source.valid))),
            plans.ready.eq(gate(m, ~taking & (~flushing | self.space), "idle") | (self.source.valid & closing)),
        ]
        with m.If(plans.ready):
            m.d.sync += [more.eq(plan.more), flush.eq(plan.flush), skip.eq(plan.skip)]
            m.d.sync += [taking.eq(plans.valid), flushing.eq(0)]
        with m.Elif(step):
            m.d.sync += [more.eq(more - 1), skip.eq(0), taking.eq(~more[-1]), flushing.eq(more[-1])]

        # The rest of a plan is taken a cycle later, while the slot still holds it, and is in step with tap 1 of these.
        emitted = Delay(m, step & ~skip, "emitted", control=True)
        ending = Delay(m, flushing | (more[-1] & ~flush), "ending")
        line = Signal(plan.shape(), reset_less=True)
        with m.If(emitted[1]):
            m.d.sync += [line.head.eq(-1), line.beat.eq(line.beat + 1)]
        with m.If(register(m, fired(plans), "planned")):
            m.d.sync += line.eq(plan)

        newer = register(m, self.source.payload, "newer")
        older = register(m, newer, "older", enable=Delay(m, step, "stepped")[self.lag + 1])
        window, fine_bits = Delay(m, line.window, "window"), ceil_log(size) // 2
        both = Cat(older[8:], newer, Const(0, 8 << fine_bits))
        coarse = _bytes_from(both, window[self.lag][fine_bits:], 1 << fine_bits, size + (1 << fine_bits))
        fine = _bytes_from(register(m, coarse, "coarse"), window[self.lag + 1][:fine_bits], 1, size)
        keep = Delay(m, line.head & Mux(ending[1], line.tail, -1), "keep")
        kept = Cat(masked(fine.word_select(byte, 8), keep[self.lag + 1][byte]) for byte in range(size))
        m.d.comb += [
            self.promised.eq(emitted[1]),
            self.words.valid.eq(emitted[written]),
            self.words.payload.data.eq(register(m, kept, "aligned")),
            self.words.payload.keep.eq(keep[written - 1]),
            self.words.payload.last.eq(ending[written]),
            self.words.payload.page_end.eq(Delay(m, ending[1] | line.beat.all(), "page_end")[written - 1]),
        ]
        return m


def _bytes_from(value: Any, position: Any, step: int, count: int) -> Any:
    """`count` bytes of `value`, from byte `position * step`."""
    for bit in reversed(range(len(position))):
        value = Mux(position[bit], value[8 * step << bit :], value)
    return value[: 8 * count]
