"""The board's half of the conversation: for each request, a walk over the things that answer it."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from amaranth.hdl import Cat, Module, Signal, Value

from systolith.hdl.arith.pipeline import Delay, masked, register
from systolith.hdl.integers import ceil_log
from systolith.hdl.shell.compare import unequal
from systolith.hdl.shell.frames import Framer
from systolith.hdl.shell.protocol import PAYLOAD_BYTES, POSITION_BITS


@dataclass(frozen=True)
class Source:
    """While `wanted`, a reply has a frame with this address and position.

    If there is an `end`, frames carry the bytes from `position` up to it, and one is empty only if there are none.
    `byte` is the one at the cursor, and may be as late as a RAM's.
    """

    address: Any
    wanted: Any
    position: Any
    end: Any = None
    byte: Any = None


class Replier:
    """`cursor` is the position of the next byte to send, and `moved` pulses when it has been."""

    def __init__(self) -> None:
        self.cursor, self.moved = Signal(POSITION_BITS, name="cursor", reset_less=True), Signal(name="moved")
        self.busy = Signal(name="replying")

    def build(self, m: Module, sources: Sequence[Source], framer: Framer, *, start: Any, step: Any) -> None:
        turn = Signal(len(sources))  # one-hot, and empty between replies

        def chosen(name: str, values: Iterable[Any]) -> Any:
            terms = (masked(Value.cast(v), turn[i]) for i, v in enumerate(values) if v is not None)
            return register(m, reduce(operator.or_, terms), name)

        wanted, address = chosen("wanted", (s.wanted for s in sources)), chosen("address", (s.address for s in sources))
        position, end = chosen("position", (s.position for s in sources)), chosen("end", (s.end for s in sources))
        byte = chosen("byte", (s.byte for s in sources))
        has_bytes = chosen("has_bytes", (s.end is not None for s in sources))
        # This is no quicker than the RAM, so a byte that has just been written is on `byte` when it says so.
        more = register(m, has_bytes & unequal(m, self.cursor, end, "short"), "more")
        filled = register(m, self.cursor[: ceil_log(PAYLOAD_BYTES)].all(), "filled")

        go = Delay(m, step & framer.idle & self.busy, "go", control=True)[1]
        pick, header, low, high, body, split = states = [
            Signal(name=name, init=name == "pick") for name in ("pick", "header", "low", "high", "body", "split")
        ]
        with m.If(go):
            following = (
                (pick & ~wanted) | ((body | split) & ~more),
                (pick & wanted) | (split & more),
                header,
                low,
                high | (body & more & ~filled),
                body & more & filled,
            )
            m.d.sync += Cat(states).eq(Cat(following))

        load, onward = Signal(), Signal()
        parts = ((address, header), (self.cursor[:8], low), (self.cursor[8:], high), (byte, body))
        m.d.sync += [
            framer.byte.eq(reduce(operator.or_, (masked(*part) for part in parts))),
            framer.put.eq(go & (header | low | high | (body & more))),
            framer.close.eq(go & (split | (body & ~more))),
            self.moved.eq(go & body & more),
            load.eq(go & pick),
            onward.eq(go & following[0]),
        ]
        with m.If(load):
            m.d.sync += self.cursor.eq(position)
        with m.Elif(self.moved):
            m.d.sync += self.cursor.eq(self.cursor + 1)
        with m.If(start | onward):
            m.d.sync += [turn.eq(Cat(start, turn)), self.busy.eq(~turn[-1])]
