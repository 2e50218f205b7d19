"""Back-pressure for a pipeline that never stalls.

reserve ──▶ credits ──▶ space          The core takes input only while `space` is high, and reserves
               ▲                       a place for each beat that the input will produce.
write ────▶  FIFO  ───▶ out            So whatever is in flight always has somewhere to land.
"""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.pipeline import Delay
from systolith.hdl.integers import ceil_log
from systolith.hdl.params import Family
from systolith.hdl.primitives.plan import RAM_LATENCY
from systolith.hdl.primitives.ram import Ram
from systolith.hdl.stream.plan import QUEUE_LATENCY
from systolith.hdl.stream.port import Port

_CREDIT_RETURN = 2  # cycles from reading a word to `space`


def tokens(m: Module, *, initial: int, most: int, give: Any, take: Any, name: str) -> Any:
    """Counts tokens, and is high while there are any. The count is kept less one, so the answer is its sign bit."""
    count = Signal(signed(ceil_log(most) + 1), init=initial - 1, name=name)
    # `take` may come late in the cycle, so it only chooses between two finished sums.
    m.d.sync += count.eq(Mux(take, Mux(give, count, count - 1), Mux(give, count + 1, count)))
    return ~count[-1]


class OutputQueue(wiring.Component):
    """A FIFO with credits. It passes one beat a clock, `QUEUE_LATENCY` cycles late.

    `slack`: the most reservations that can still be made, counted from the first cycle in which `space` is low.
    `in_flight`: the most cycles from a reservation to the write of its last lane. A ready sink never lowers `space`.
    `skewed`: lane i of `beat` comes i cycles after `write` and the flags. Each lane then has a RAM of its own,
    and delayed write addresses take the place of deskew registers.
    `lag`: the data of `out` comes so many cycles after its handshake and flags, which keeps `ready` away from RAMs
    that lie far apart. It is for a skewed queue, and a receiver that can wait for its data.
    """

    def __init__(
        self,
        port: Port,
        *,
        family: Family,
        in_flight: int,
        slack: int,
        min_depth: int = 0,
        skewed: bool = False,
        lag: int = 0,
    ) -> None:
        # An iCE40's RAM reads late, so a word's place is in use for as long as its address waits.
        self.lag, slack = lag, slack + (family == "ice40")
        self.port, self.family, self.slack, self.skewed = port, family, slack, skewed
        self.depth = 1 << ceil_log(max(min_depth, in_flight + QUEUE_LATENCY - RAM_LATENCY + _CREDIT_RETURN + slack))
        super().__init__(
            {
                "reserve": In(1),
                "space": Out(1),
                "write": In(1),
                "beat": In(port.layout),
                "out": Out(stream.Signature(port.layout)),
            }
        )

    def _banks(self, beat: Any) -> list[Any]:
        if not self.skewed:
            return [beat.as_value()]
        flags = Cat(beat.last, *(beat[field.name] for field in self.port.user))
        return [Cat(beat.data[0], flags), *(beat.data[lane] for lane in range(1, self.port.lanes))]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        head, tail = (Signal(range(self.depth), name=name) for name in ("head", "tail"))
        advance, read = Signal(name="advance"), Signal(name="read")
        with m.If(self.write):
            m.d.sync += head.eq(head + 1)
        with m.If(read):
            m.d.sync += tail.eq(tail + 1)

        write, address = Delay(m, self.write, "write", control=True), Delay(m, head, "head")
        banks = list(zip(self._banks(self.beat), self._banks(self.out.payload), strict=True))
        late_advance, late_tail = Delay(m, advance, "advance"), Delay(m, tail, "tail")
        for skew, (word_in, word_out) in enumerate(banks):
            ram = Ram(width=len(word_in), depth=self.depth, family=self.family, late=True)
            m.submodules[f"bank_{skew}"] = ram
            word, lag = ram.read_data, self.lag if skew else 0
            if self.lag and not skew:  # this bank holds the flags too, so it is read on time
                bits = self.port.element.bits
                word = Cat(Delay(m, word[:bits], "first_lane")[self.lag], word[bits:])
            m.d.comb += [
                ram.write.eq(write[skew]),
                ram.write_address.eq(address[skew]),
                ram.write_data.eq(word_in),
                ram.advance.eq(late_advance[lag]),
                ram.read_address.eq(late_tail[lag]),
                word_out.eq(word),
            ]

        stored = tokens(m, initial=0, most=self.depth, give=write[len(banks) - 1], take=read, name="stored")
        reading = Signal(RAM_LATENCY)
        m.d.comb += [
            self.out.valid.eq(reading[-1]),
            advance.eq(self.out.ready | ~reading[-1]),
            read.eq(advance & stored),
        ]
        with m.If(advance):
            m.d.sync += reading.eq(Cat(stored, reading))

        freed = Delay(m, read, "freed", control=True)[_CREDIT_RETURN - 1]
        credits = self.depth - self.slack
        space = tokens(m, initial=credits, most=self.depth, give=freed, take=self.reserve, name="credits")
        m.d.comb += self.space.eq(space)
        return m
