"""cocotbext-axi's RAM and AXI4-Lite master around a core, with stalls, bus errors and checks of the bus's rules."""

from __future__ import annotations

import random
from typing import Any

import cocotb
from cocotbext.axi import AxiBus, AxiLiteBus, AxiLiteMaster, AxiRam

from systolith.cocotb_tests.bench import Stalls
from systolith.cocotb_tests.brief import Brief
from systolith.hdl.stream.axis import clock_names

MEMORY_BYTES = 1 << 22
"""The RAM repeats all over the bus's addresses."""

_PAGE = 4096
_HELD = {"aw": ("addr", "len"), "w": ("data", "strb", "last"), "ar": ("addr", "len")}


class Contents(bytearray):
    """The RAM answers an access to the byte at `broken` with a slave error."""

    broken: int | None = None

    def _check(self, where: Any) -> None:
        at = -1 if self.broken is None else self.broken % MEMORY_BYTES
        if isinstance(where, slice) and where.start <= at < where.stop:
            raise OSError("a broken byte")

    def __getitem__(self, where: Any) -> Any:
        self._check(where)
        return super().__getitem__(where)

    def __setitem__(self, where: Any, value: Any) -> None:
        self._check(where)
        super().__setitem__(where, value)


class AxiMemory:
    """The RAM itself fails a burst that crosses 4 KiB or misplaces `wlast`."""

    def __init__(self, dut: Any, brief: Brief) -> None:
        self._dut, self._rng = dut, random.Random(brief.seed)
        self._clock, self._reset = (dut[name] for name in clock_names(brief.reset_low))
        self._active = not brief.reset_low
        self.contents = Contents(self._rng.randbytes(MEMORY_BYTES))
        self.ram = AxiRam(AxiBus.from_prefix(dut, "m_axi"), self._clock, self._reset, self._active, mem=self.contents)
        self.registers = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axil"), self._clock, self._reset, self._active)
        self.open_bursts = self.most_open_reads = 0
        self._pages = {0}

    def allow(self, address: int, size: int) -> None:
        """A burst on any page that was not allowed fails the test."""
        self._pages.update(range(address // _PAGE, (address + size - 1) // _PAGE + 1))

    def stall(self, stalls: Stalls | None) -> None:
        """Pauses every channel of both buses."""
        for side in (self.ram, self.registers):
            write, read = side.write_if, side.read_if
            for channel in (write.aw_channel, write.w_channel, write.b_channel, read.ar_channel, read.r_channel):
                channel.set_pause_generator(stalls.pauses(self._rng) if stalls else None)
                channel.pause = False

    def watch(self) -> None:
        cocotb.start_soon(self._watch())

    async def _watch(self) -> None:
        def high(*names: str) -> bool:
            return all(self._dut[f"m_axi_{name}"].value for name in names)

        waiting: dict[str, Any] = {}
        reads = writes = 0
        while True:
            await self._clock.rising_edge
            if bool(self._reset.value) == self._active:
                waiting, reads, writes = {}, 0, 0
                continue
            for name, signals in _HELD.items():
                beat = high(f"{name}valid") and [int(self._dut[f"m_axi_{name}{s}"].value) for s in signals]
                assert waiting.pop(name, beat) == beat, f"{name.upper()} changed a beat before it was taken"
                assert not beat or name == "w" or beat[0] // _PAGE in self._pages, f"a stray {name.upper()}: {beat}"
                if beat and not high(f"{name}ready"):
                    waiting[name] = beat
            reads += high("arvalid", "arready") - high("rvalid", "rready", "rlast")
            writes += high("awvalid", "awready") - high("bvalid", "bready")
            self.open_bursts, self.most_open_reads = reads + writes, max(self.most_open_reads, reads)
