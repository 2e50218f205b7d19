"""A RAM with one write port and one read port whose output is registered."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Module
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.pipeline import register
from systolith.hdl.params import Family
from systolith.hdl.primitives import ecp5, ice40

_ECP5_LUT_RAM_DEPTH = 16
_ICE40_LUT_ROM_BITS = 1024  # Yosys makes a ROM of LUTs up to here


class Ram(wiring.Component):
    """A word comes out `RAM_LATENCY` cycles after its address; both cycles wait while `advance` is low.

    A write is seen by reads from the next cycle on. Reading an address while it is being written is undefined.
    With `init` and no writes, this is a ROM. `single_port` promises that no word is wanted from the cycle of a write,
    that `advance` stays high and that there is no `init`, which lets an iCE40 use its large SPRAMs.
    `late` promises that no word is written in the cycle after it is read. An iCE40, whose block RAM has no output
    register, then spends the second cycle on the address, which has fewer bits than the word.
    """

    def __init__(
        self,
        *,
        width: int,
        depth: int,
        family: Family,
        init: Sequence[int] = (),
        single_port: bool = False,
        late: bool = False,
    ) -> None:
        self.single_port, self.late = single_port, late and family == "ice40"
        self.width, self.depth, self.family, self.init = width, max(2, depth), family, init
        address = range(self.depth)
        super().__init__(
            {
                "write": In(1),
                "write_address": In(address),
                "write_data": In(width),
                "advance": In(1, init=1),
                "read_address": In(address),
                "read_data": Out(width),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        if platform is not None and self.family == "ecp5" and _ECP5_LUT_RAM_DEPTH < self.depth <= ecp5.RAM_MAX_DEPTH:
            ecp5.ram(m, self, self.depth, self.init)
            return m
        if platform is not None and self.family == "ice40" and self.single_port:
            ice40.single_port_ram(m, self)
            return m
        in_blocks = self.width * self.depth > _ICE40_LUT_ROM_BITS and self.depth <= ice40.RAM_MAX_DEPTH
        if platform is not None and self.family == "ice40" and self.init and in_blocks:
            ice40.initialised_ram(m, self, self.depth, self.init)
            return m
        # no_rw_check spares Yosys from building logic for the undefined case.
        m.submodules.words = words = memory.Memory(
            shape=self.width, depth=self.depth, init=self.init, attrs={"no_rw_check": 1}
        )
        writer, reader = words.write_port(), words.read_port()

        def second_cycle(value: Any, name: str, *, here: bool) -> Any:
            return register(m, value, name, enable=self.advance) if here else value

        m.d.comb += [
            writer.en.eq(self.write),
            writer.addr.eq(self.write_address),
            writer.data.eq(self.write_data),
            reader.en.eq(self.advance),
            reader.addr.eq(second_cycle(self.read_address, "address", here=self.late)),
            self.read_data.eq(second_cycle(reader.data, "word", here=not self.late)),
        ]
        return m
