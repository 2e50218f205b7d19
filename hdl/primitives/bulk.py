"""A memory of many megabytes, for simulation only."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, ClockSignal, Const, Instance, Module
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out


class BulkMemory(wiring.Component):
    """A word comes a cycle after `read`, and then holds. `write` has a bit for each byte.

    Amaranth would write every word's initial value into the Verilog, so Yosys's own memory cell is exported instead.
    """

    def __init__(self, *, word_bytes: int, words: int) -> None:
        self.words, address, word = words, range(words), 8 * word_bytes
        super().__init__(
            {
                "write": In(word_bytes),
                "write_address": In(address),
                "write_data": In(word),
                "read": In(1),
                "read_address": In(address),
                "read_data": Out(word),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, width = Module(), len(self.read_data)
        if platform is None:
            m.submodules.words = words = memory.Memory(shape=width, depth=self.words, init=[])
            writer, reader = words.write_port(granularity=8), words.read_port()
            m.d.comb += [writer.en.eq(self.write), writer.addr.eq(self.write_address), writer.data.eq(self.write_data)]
            m.d.comb += [reader.en.eq(self.read), reader.addr.eq(self.read_address), self.read_data.eq(reader.data)]
            return m

        ones = ("RD_CLK_ENABLE", "RD_CLK_POLARITY", "WR_CLK_ENABLE", "WR_CLK_POLARITY")
        zeros = ("RD_TRANSPARENCY_MASK", "RD_COLLISION_X_MASK", "RD_WIDE_CONTINUATION", "RD_CE_OVER_SRST")
        zeros_too = ("WR_PRIORITY_MASK", "WR_WIDE_CONTINUATION")
        m.submodules.words = Instance(
            "$mem_v2",
            p_MEMID="\\bulk",
            p_SIZE=self.words,
            p_OFFSET=0,
            p_ABITS=len(self.read_address),
            p_WIDTH=width,
            p_INIT=Const(0, 0),
            p_RD_PORTS=1,
            p_WR_PORTS=1,
            **{f"p_{name}": Const(name in ones, 1) for name in (*ones, *zeros, *zeros_too)},
            **{f"p_RD_{name}_VALUE": Const(0, width) for name in ("INIT", "ARST", "SRST")},
            i_RD_CLK=ClockSignal(),
            i_RD_EN=self.read,
            i_RD_ARST=Const(0),
            i_RD_SRST=Const(0),
            i_RD_ADDR=self.read_address,
            o_RD_DATA=self.read_data,
            i_WR_CLK=ClockSignal(),
            i_WR_EN=Cat(bit.replicate(8) for bit in self.write),
            i_WR_ADDR=self.write_address,
            i_WR_DATA=self.write_data,
        )
        return m
