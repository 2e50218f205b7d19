"""Frames to and from bytes: the escapes, the CRC and the flag. Bytes are at least 80 cycles apart."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Module, Mux, ResetInserter, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.crc.catalog import CRC32_ETHERNET
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.pipeline import Delay, register
from systolith.hdl.shell.compare import unequal
from systolith.hdl.shell.protocol import CRC_BYTES, ESCAPE, ESCAPE_FLIP, FLAG, HEADER_BYTES, POSITION_BITS

Heard = wiring.Signature(
    {
        "address": Out(8),
        "position": Out(POSITION_BITS),
        "byte": Out(8),
        "payload": Out(1),
        "ended": Out(1),
        "good": Out(1),
        "over": Out(1),
    }
)
"""A frame as it arrives. The last four are pulses, and the header is steady for several cycles before each.

`payload`: `byte` is the next of a frame that may yet prove damaged. `ended`: a frame with a whole header has ended,
and `good` with it if its CRC is right. `over`: a few cycles after the end of any frame.
"""

_OVER_DELAY = 6
_AFTER_GOOD_FRAME = CRC32_ETHERNET().residue() ^ CRC32_ETHERNET.xor_output


def _crc(m: Module, byte: Any, take: Any, clear: Any) -> Any:
    # A reset is free, where the processor's own `start` is a multiplexer in front of every XOR.
    crc = CRC32_ETHERNET(8).create()
    m.submodules.crc = ResetInserter(clear)(crc)
    m.d.comb += [crc.data.eq(byte), crc.valid.eq(take)]
    return crc


class Deframer(wiring.Component):
    """Bytes pass through a line as long as the CRC, which is therefore never taken for payload."""

    def __init__(self) -> None:
        super().__init__({"byte": In(8), "came": In(1), "heard": Out(Heard)})

    def elaborate(self, platform: Any) -> Module:
        m, heard = Module(), self.heard
        came = Delay(m, self.came, "came", control=True)[1]
        flag, escape = register(m, self.byte == FLAG, "flag"), register(m, self.byte == ESCAPE, "escape")
        escaped = Signal()
        with m.If(came):
            m.d.sync += escaped.eq(escape)
        plain = register(m, self.byte ^ Mux(escaped, ESCAPE_FLIP, 0), "plain")
        take = Delay(m, came & ~flag & ~escape, "take", control=True)[1]
        end = Delay(m, came & flag, "end", control=True)
        crc = _crc(m, plain, take, heard.over)

        line = Signal(8 * CRC_BYTES, reset_less=True)
        seen = Signal(HEADER_BYTES + CRC_BYTES)  # one more 1 for each byte
        header = Cat(heard.address, heard.position)
        with m.If(take):
            m.d.sync += [Cat(heard.byte, line).eq(Cat(line, plain)), seen.eq(Cat(1, seen))]
        with m.If(take & ~seen[-1]):
            m.d.sync += header.eq(Cat(header[8:], line[:8]))
        with m.If(heard.over):
            m.d.sync += seen.eq(0)
        matches = ~unequal(m, crc.crc, _AFTER_GOOD_FRAME, "damaged")
        m.d.sync += [
            heard.payload.eq(take & seen[-1]),
            heard.ended.eq(end[1] & seen[-1]),
            heard.good.eq(end[1] & seen[-1] & matches),
            heard.over.eq(end[_OVER_DELAY]),
        ]
        return m


class Framer(wiring.Component):
    """While `idle`, pulse `put` to add `byte` to the frame, or `close` to end it."""

    def __init__(self) -> None:
        super().__init__(
            {"byte": In(8), "put": In(1), "close": In(1), "idle": Out(1), "bytes": Out(stream.Signature(8))}
        )

    def elaborate(self, platform: Any) -> Module:
        m, out = Module(), self.bytes
        byte, fed = Signal(8, reset_less=True), Signal(8, reset_less=True)
        closing = Signal(CRC_BYTES + 1)  # one 1 for each byte of the CRC to come, and one for the flag
        load_crc, load_flag = Signal(), Signal()
        loaded = Delay(m, self.put | load_crc, "loaded", control=True)
        crc = _crc(m, fed, loaded[1], load_flag)
        special = register(m, (byte == FLAG) | (byte == ESCAPE), "special")
        offer, second = loaded[2], Signal()
        sent = Delay(m, out.valid & out.ready, "sent", control=True)[1]
        onward = Delay(m, self.close | (sent & ~second), "onward", control=True)[1]

        with m.If(self.put):
            m.d.sync += [byte.eq(self.byte), fed.eq(self.byte)]
        with m.Elif(load_crc):
            # Fed its own low byte, the register shifts the next one down.
            m.d.sync += [byte.eq(crc.crc[:8]), fed.eq(~crc.crc[:8])]

        m.d.sync += [load_crc.eq(onward & closing[1]), load_flag.eq(onward & closing[0] & ~closing[1])]
        with m.If(self.close):
            m.d.sync += closing.eq(-1)
        with m.Elif(onward):
            m.d.sync += closing.eq(closing[1:])

        busy = Signal()
        m.d.sync += busy.eq(self.put | self.close | (busy & ~(onward & ~closing[0])))
        m.d.comb += self.idle.eq(~busy)

        with m.If(offer):
            m.d.sync += [out.payload.eq(Mux(special, ESCAPE, byte)), second.eq(special)]
        with m.Elif(load_flag):
            m.d.sync += out.payload.eq(FLAG)
        with m.Elif(sent):
            m.d.sync += [out.payload.eq(byte ^ ESCAPE_FLIP), second.eq(0)]
        m.d.sync += out.valid.eq(offer | load_flag | (sent & second) | (out.valid & ~out.ready))
        return m
