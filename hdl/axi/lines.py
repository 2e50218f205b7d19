"""From a block of memory to its lines, and from a line to bursts."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, signed
from amaranth.lib import data

from systolith.hdl.axi.wires import ADDRESS_BITS
from systolith.hdl.integers import ceil_log
from systolith.hdl.stream.slot import fired, new_stream, slot

COUNT_BITS = 17

BLOCK = data.StructLayout({"address": ADDRESS_BITS, "stride": ADDRESS_BITS, "lines": COUNT_BITS, "bytes": COUNT_BITS})
LINE = data.StructLayout({"address": ADDRESS_BITS, "bytes": COUNT_BITS})

_INCREMENTING, _NORMAL_BUFFERABLE = 0b01, 0b0011


def page_bits(bus_bytes: int) -> int:
    """Bursts stay within aligned pages of 2**this beats: 4 KiB, or 256 beats if that is less."""
    return ceil_log(min(256, 4096 // bus_bytes))


def lines_of(m: Module, blocks: Any) -> Any:
    """A stream of each block's lines. `blocks.ready` is high once the last has been taken."""
    lines = new_stream(LINE, "line")
    stride, left = Signal(ADDRESS_BITS, name="stride", reset_less=True), Signal(signed(COUNT_BITS + 1), reset_less=True)
    m.d.comb += blocks.ready.eq(~lines.valid)
    with m.If(~lines.valid):
        block = blocks.payload
        m.d.sync += [lines.payload.address.eq(block.address), lines.payload.bytes.eq(block.bytes)]
        m.d.sync += [lines.valid.eq(blocks.valid), stride.eq(block.stride), left.eq(block.lines - 2)]
    with m.Elif(lines.ready):
        m.d.sync += [lines.payload.address.eq(lines.payload.address + stride), left.eq(left - 1)]
        m.d.sync += lines.valid.eq(~left[-1])
    return lines


def request_bursts(m: Module, lines: Any, channel: Any, bus_bytes: int, *, allowed: Any = 1) -> Any:
    """Drives an AR or AW channel with aligned bursts that cover each line. Returns whether any is still to be sent."""
    byte_bits, beat_bits = ceil_log(bus_bytes), page_bits(bus_bytes)
    within = byte_bits + beat_bits

    # `end` is the line's last byte, counted from the start of its first page.
    spans = new_stream(data.StructLayout({"address": ADDRESS_BITS, "end": COUNT_BITS + 1}), "span")
    with slot(m, lines, spans):
        line = lines.payload
        m.d.sync += [
            spans.payload.address.eq(line.address),
            spans.payload.end.eq(line.address[:within] + line.bytes - 1),
        ]

    page = {
        "page": ADDRESS_BITS - within,
        "first": beat_bits,
        "end": beat_bits,
        "more": signed(COUNT_BITS + 2 - within),
    }
    held, holding = Signal(data.StructLayout(page), name="burst", reset_less=True), Signal(name="bursting")
    send = holding & ~channel.valid & allowed
    m.d.comb += spans.ready.eq(~holding)
    with m.If(~holding):
        span = spans.payload
        m.d.sync += [holding.eq(spans.valid), held.page.eq(span.address[within:]), held.more.eq(span.end[within:] - 1)]
        m.d.sync += [held.first.eq(span.address[byte_bits:within]), held.end.eq(span.end[byte_bits:within])]
    with m.Elif(send):
        m.d.sync += [
            holding.eq(~held.more[-1]),
            held.page.eq(held.page + 1),
            held.more.eq(held.more - 1),
            held.first.eq(0),
        ]

    with m.If(~channel.valid):
        m.d.sync += channel.addr.eq(Cat(Const(0, byte_bits), held.first, held.page))
        m.d.sync += channel.len.eq(Mux(held.more[-1], held.end, (1 << beat_bits) - 1) - held.first)
    m.d.sync += channel.valid.eq(send | (channel.valid & ~fired(channel)))
    m.d.comb += [channel.size.eq(byte_bits), channel.burst.eq(_INCREMENTING), channel.cache.eq(_NORMAL_BUFFERABLE)]
    return spans.valid | holding | channel.valid
