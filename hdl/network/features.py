"""An activation memory that is read and written at any byte address: a bank for each byte lane, and rotators."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.pipeline import Delay, masked, register
from systolith.hdl.engine.memory import MEMORY_LATENCY, OperandMemory
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.integers import ceil_log
from systolith.hdl.network.layout import byte_address_bits, written_layout

FEATURE_LATENCY = 2 + MEMORY_LATENCY + 2
"""The two words, each bank's choice of them, the banks, and two steps of rotation."""


def _rotated(value: Any, amount: Any, step: int) -> Any:
    """`value` rotated down by `amount * step` bits."""
    for bit in range(len(amount)):
        value = Mux(amount[bit], value.rotate_right(step << bit), value)
    return value


class FeatureMemory(wiring.Component):
    """`read_data` is the `rows` bytes from `read_address`, `FEATURE_LATENCY` cycles later.

    Whole words are written as in an `OperandMemory`. Or, in another cycle, byte i of `store_data` goes to
    `store_address + i` if bit i of `store` is high. `write_zero` and `store_zero` are the data's zero points, which are
    only passed on in `written`.
    """

    def __init__(self, params: EngineParams) -> None:
        self.params, address, word = params, byte_address_bits(params), data.ArrayLayout(8, params.rows)
        super().__init__(
            {
                "write": In(1),
                "write_address": In(ceil_log(params.a_words)),
                "write_data": In(word),
                "write_zero": In(8),
                "store_zero": In(8),
                "written": Out(written_layout(params)),
                "store": In(params.requantisers),
                "store_address": In(address),
                "store_data": In(8 * params.requantisers),
                "read_address": In(address),
                "read_data": Out(word),
            }
        )

    def _split(self, address: Any) -> tuple[Any, Any, Any]:
        """Its word, the next, and a bit for each bank below its lane: those hold bytes of the next word."""
        lane, word = address[: ceil_log(self.params.rows)], address[ceil_log(self.params.rows) :]
        return word, (word + 1)[: len(word)], Cat(lane > bank for bank in range(self.params.rows))

    def _writes(self, m: Module) -> list[Any]:
        """Drives `written`, and returns each bank's address. A load takes a cycle more, for it comes from afar."""
        p, written = self.params, self.written
        lane_bits, lanes = ceil_log(p.rows), p.requantisers
        loading, backwards = Delay(m, self.write, "loading", control=True), -self.store_address[:lane_bits]
        enables, storing = Signal(p.rows), Signal(p.rows)
        m.d.comb += enables.eq(self.store)
        m.d.sync += storing.eq(_rotated(enables, backwards[:lane_bits], 1) | loading[1].replicate(p.rows))
        stored = register(m, _rotated(self.store_data, backwards[: ceil_log(lanes)], 8), "stored")
        word, following, below = self._split(self.store_address)
        word = register(m, Mux(loading[1], register(m, self.write_address, "load_at"), word), "target")
        following, below = register(m, following, "following"), register(m, masked(below, ~loading[1]), "below")
        m.d.comb += [
            written.enables.eq(storing),
            written.bytes.eq(
                Mux(loading[2], Delay(m, self.write_data, "loaded")[2], stored.replicate(p.rows // lanes))
            ),
            written.zero.eq(
                register(m, Mux(loading[1], register(m, self.write_zero, "zero"), self.store_zero), "zero")
            ),
            written.straddles.eq(below[0] & storing[0]),
            written.word.eq(Mux(written.straddles, following, word)),
        ]
        return [Mux(bit, following, word) for bit in below]

    def elaborate(self, platform: Any) -> Module:
        m, p = Module(), self.params
        lane_bits, words = ceil_log(p.rows), []
        word, following, below = (register(m, part, "read_at") for part in self._split(self.read_address))
        for bank, to in enumerate(self._writes(m)):
            memory = OperandMemory(words=p.a_words, lanes=1, family=p.family, skewed=False, single_port=False)
            m.submodules[f"lane_{bank}"] = memory
            m.d.comb += [
                memory.write.eq(self.written.enables[bank]),
                memory.write_address.eq(to),
                memory.write_data.eq(self.written.bytes[bank]),
                memory.read_address.eq(register(m, Mux(below[bank], following, word), f"source_{bank}")),
            ]
            words.append(memory.read_data)

        lane, fine = Delay(m, self.read_address[:lane_bits], "lane"), lane_bits // 2
        coarse = register(m, _rotated(Cat(words), lane[FEATURE_LATENCY - 2][fine:], 8 << fine), "coarse")
        m.d.comb += self.read_data.eq(register(m, _rotated(coarse, lane[FEATURE_LATENCY - 1][:fine], 8), "aligned"))
        return m
