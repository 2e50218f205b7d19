"""A UART: eight data bits, no parity, one stop bit. A bit need not last a whole number of cycles."""

from __future__ import annotations

import math
from typing import Any

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import cdc, stream, wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.pipeline import register
from systolith.hdl.integers import ceil_log

_RATE_BITS = 8  # the rate is within 0.2%
_START_LATENCY = 2  # cycles that pass between a start bit's edge and the receiver's count


def _ticks(m: Module, cycles_per_bit: float, run: Any) -> Any:
    """High once a bit. The first comes in the middle of a bit whose edge made `run` rise."""
    bits = ceil_log(math.ceil(cycles_per_bit)) + _RATE_BITS
    step = round((1 << bits) / cycles_per_bit)
    phase = Signal(bits + 1, init=(1 << bits - 1) + _START_LATENCY * step)
    m.d.sync += phase.eq(phase[:-1] + step)
    with m.If(~run):
        m.d.sync += phase.eq(phase.init)
    return phase[-1]


class Receiver(wiring.Component):
    """`came` is high for a cycle, and `byte` then holds for a bit's time. A byte with no stop bit is dropped."""

    def __init__(self, cycles_per_bit: float) -> None:
        self.cycles_per_bit = cycles_per_bit
        super().__init__({"line": In(1, init=1), "byte": Out(8), "came": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        line, busy = Signal(init=1), Signal()
        m.submodules.synchroniser = cdc.FFSynchronizer(self.line, line, init=1)
        tick = _ticks(m, self.cycles_per_bit, busy)
        sampled = Signal(9, reset_less=True)  # one more 1 for each bit
        m.d.sync += self.came.eq(tick & sampled[-1] & line)
        with m.If(~busy):
            m.d.sync += [busy.eq(~line), sampled.eq(0)]
        with m.Elif(tick):
            m.d.sync += [busy.eq(~sampled[-1] & (sampled[0] | ~line)), sampled.eq(Cat(1, sampled))]
        with m.If(tick & ~sampled[-1]):
            m.d.sync += self.byte.eq(Cat(self.byte[1:], line))
        return m


class Transmitter(wiring.Component):
    """A byte that is offered while another is being sent follows it without a gap."""

    def __init__(self, cycles_per_bit: float) -> None:
        self.cycles_per_bit = cycles_per_bit
        super().__init__({"bytes": In(stream.Signature(8)), "line": Out(1, init=1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        tick = _ticks(m, self.cycles_per_bit, Signal(init=1))
        left = Signal(9)  # the bits still to send, under the stop bit
        empty = register(m, left == 0, "empty")
        m.d.sync += self.bytes.ready.eq(tick & empty & self.bytes.valid)
        with m.If(tick & ~empty):
            m.d.sync += Cat(self.line, left).eq(left)
        with m.Elif(tick & self.bytes.valid):
            m.d.sync += Cat(self.line, left).eq(Cat(0, self.bytes.payload, 1))
        return m
