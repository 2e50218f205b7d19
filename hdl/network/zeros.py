"""Which parts of the activation memory hold nothing but their zero point: a flag for each quarter of a word.

A flag may be low for a quarter that is all zeros, but is never high for one that is not. A write sets the flags of the
quarters that it fills with zeros, and clears the word's others, unless the write just before it had set them.
"""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal

from systolith.hdl.arith.pipeline import Delay, masked, register
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.integers import ceil_log
from systolith.hdl.primitives.plan import RAM_LATENCY
from systolith.hdl.primitives.ram import Ram

ZERO_TEST_LATENCY = 1 + RAM_LATENCY + 2


class ZeroMap:
    """Follows what is `written` to the memory.

    A write that straddles two words clears all flags of the second. So each word of a tensor is written here at least
    once, and keeps no flag of an earlier tensor.
    """

    def __init__(self, m: Module, p: EngineParams, written: Any) -> None:
        enables = Delay(m, written.enables, "zero_enables", control=True)[2]
        written = written.shape()(register(m, written, "written"))
        self._m, self._p, self._grain, word = m, p, max(1, p.rows // 4), written.word
        zeros = register(m, Cat(byte == written.zero for byte in written.bytes), "zero_bytes")
        straddles = register(m, written.straddles, "straddles")
        at, writing = Delay(m, word, "zero_word"), Delay(m, enables.any(), "zero_write", control=True)
        flags, same = (
            Signal(p.rows // self._grain, name="zero_flags", reset_less=True),
            register(m, word == at[1], "same"),
        )
        for index in range(len(flags)):
            touched, kept = enables.word_select(index, self._grain), flags[index] & same & writing[1]
            filled = (zeros & enables).word_select(index, self._grain).all()
            m.d.sync += flags[index].eq(Mux(touched.any(), filled, kept) & ~straddles)
        self._write, self._at, self._flags = writing[2], at[3], register(m, flags, "zero_flags_in")

    def all_zero(self, address: Any, low: Any, high: Any, name: str) -> Any:
        """`ZERO_TEST_LATENCY` cycles later: whether bytes `low` up to `high` from `address` are known to be zeros.

        The bounds come a cycle after the address. Each call has RAMs of its own.
        """
        m, p, lane_bits, flags = self._m, self._p, ceil_log(self._p.rows), []
        for ahead in range(min(2, p.rows)):
            m.submodules[f"{name}_{ahead}"] = ram = Ram(width=len(self._flags), depth=p.a_words, family=p.family)
            m.d.comb += [ram.write.eq(self._write), ram.write_address.eq(self._at), ram.write_data.eq(self._flags)]
            m.d.comb += ram.read_address.eq(register(m, address[lane_bits:] + ahead, f"{name}_word"))
            flags.append(register(m, ram.read_data, f"{name}_flags"))
        lane = register(m, address[:lane_bits], f"{name}_lane")
        start, end = (register(m, lane + bound, f"{name}_bound") for bound in (low, high))
        starts = range(0, len(flags) * p.rows, self._grain)
        covered = register(m, Cat((start < at + self._grain) & (at < end) for at in starts), f"{name}_covered")
        needed = register(m, masked(covered, Delay(m, low < high, f"{name}_any")[2]), f"{name}_needed")
        return register(m, ~(needed & ~Cat(flags)).any(), name)
