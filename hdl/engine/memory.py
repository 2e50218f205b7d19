"""The on-chip memory of one operand, of any size."""

from __future__ import annotations

from typing import Any, Literal

from amaranth.hdl import Cat, Module, Mux
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.pipeline import Delay, register
from systolith.hdl.integers import ceil_log
from systolith.hdl.params import Family
from systolith.hdl.primitives.plan import RAM_LATENCY, ram_parts
from systolith.hdl.primitives.ram import Ram

MEMORY_LATENCY = 1 + RAM_LATENCY + 1
"""A register on each side of the RAMs, which lie far apart."""


class OperandMemory(wiring.Component):
    """`words` words of `lanes` bytes. A word comes `MEMORY_LATENCY` cycles after its address.

    With `skewed`, byte i comes i cycles later still. The memory is then banked by pairs of bytes, and the addresses
    travel from bank to bank, so that no wire has to reach every RAM of a large memory in one cycle.
    With `single_port`, nothing can be read in the cycle of a write.
    With `wires=0`, the registers on each side are left out, and the latency is the RAM's own.
    """

    def __init__(
        self,
        *,
        words: int,
        lanes: int,
        family: Family,
        skewed: bool,
        single_port: bool,
        write_delay: int = 0,
        wires: Literal[0, 1] = 1,
    ) -> None:
        self.write_delay, self.wires = write_delay, wires
        self.words, self.lanes, self.family, self.skewed, self.single_port = words, lanes, family, skewed, single_port
        address, word = ceil_log(words), data.ArrayLayout(8, lanes)
        super().__init__(
            {
                "write": In(1),
                "write_address": In(address),
                "write_data": In(word),
                "read_address": In(address),
                "read_data": Out(word),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        parts = ram_parts(self.words, self.family)
        write = Delay(m, Cat(self.write & _within(self.write_address, part) for part in parts), "write", control=True)
        write_address, read_address = Delay(m, self.write_address, "to"), Delay(m, self.read_address, "from")
        chosen = Delay(m, Cat(_within(read_address[self.wires], part) for part in parts), "chosen")

        group = min(2, self.lanes) if self.skewed else self.lanes
        for lane in range(0, self.lanes, group):
            lag = lane if self.skewed else 0
            writing = self.wires + self.write_delay + lag
            word_in = Delay(m, self.write_data.as_value()[8 * lane : 8 * (lane + group)], f"in_{lane}")[writing]
            word_out: Any = 0
            for index, part in enumerate(parts):
                ram = Ram(width=8 * group, depth=len(part), family=self.family, single_port=self.single_port)
                m.submodules[f"bank_{lane}_{index}"] = ram
                m.d.comb += [
                    ram.write.eq(write[writing][index]),
                    ram.write_address.eq(write_address[writing]),
                    ram.write_data.eq(word_in),
                    ram.read_address.eq(read_address[self.wires + lag]),
                ]
                word_out = Mux(chosen[lag + RAM_LATENCY][index], ram.read_data, word_out) if index else ram.read_data
            word_out = register(m, word_out, f"out_{lane}") if self.wires else word_out
            for byte in range(group):
                late = Delay(m, word_out.word_select(byte, 8), f"out_{lane + byte}")[byte * self.skewed]
                m.d.comb += self.read_data[lane + byte].eq(late)
        return m


def _within(address: Any, part: range) -> Any:
    """Each part starts at a multiple of its size, rounded up to a power of two."""
    bits = ceil_log(len(part))
    return address[bits:] == part.start >> bits
