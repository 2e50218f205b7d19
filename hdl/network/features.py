"""An activation memory that is read and written at any byte address: a bank for each byte lane, and rotators."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.pipeline import Delay, register
from systolith.hdl.engine.memory import MEMORY_LATENCY, OperandMemory
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.integers import ceil_log
from systolith.hdl.network.layout import byte_address_bits

FEATURE_LATENCY = 1 + MEMORY_LATENCY + 2
"""The banks' addresses, the banks, and two steps of rotation."""


def _rotated(value: Any, amount: Any, step: int) -> Any:
    """`value` rotated down by `amount * step` bits."""
    for bit in range(len(amount)):
        value = Mux(amount[bit], value.rotate_right(step << bit), value)
    return value


class FeatureMemory(wiring.Component):
    """`read_data` is the `rows` bytes from `read_address`, `FEATURE_LATENCY` cycles later.

    Whole words are written as in an `OperandMemory`. Or, in another cycle, byte i of `store_data` goes to
    `store_address + i` if bit i of `store` is high.
    """

    def __init__(self, params: EngineParams) -> None:
        self.params, address, word = params, byte_address_bits(params), data.ArrayLayout(8, params.rows)
        super().__init__(
            {
                "write": In(1),
                "write_address": In(ceil_log(params.a_words)),
                "write_data": In(word),
                "store": In(params.requantisers),
                "store_address": In(address),
                "store_data": In(8 * params.requantisers),
                "read_address": In(address),
                "read_data": Out(word),
            }
        )

    def _bank_addresses(self, address: Any) -> list[Any]:
        """The banks below the address's own lane hold bytes of the next word."""
        lane, word = address[: ceil_log(self.params.rows)], address[ceil_log(self.params.rows) :]
        following = (word + 1)[: len(word)]
        return [Mux(lane > bank, following, word) for bank in range(self.params.rows)]

    def elaborate(self, platform: Any) -> Module:
        m, p = Module(), self.params
        lane_bits, lanes = ceil_log(p.rows), p.requantisers
        loading, storing = Delay(m, self.write, "loading", control=True)[1], Signal(p.rows)
        backwards = -self.store_address[:lane_bits]
        enables = Signal(p.rows)
        m.d.comb += enables.eq(self.store)
        m.d.sync += storing.eq(_rotated(enables, backwards[:lane_bits], 1) | self.write.replicate(p.rows))
        stored = register(m, _rotated(self.store_data, backwards[: ceil_log(lanes)], 8), "stored").replicate(
            p.rows // lanes
        )
        loaded = register(m, self.write_data, "loaded")
        target = register(m, Mux(self.write, self.write_address.shift_left(lane_bits), self.store_address), "target")

        words = []
        for bank, (to, source) in enumerate(
            zip(self._bank_addresses(target), self._bank_addresses(self.read_address), strict=True)
        ):
            memory = OperandMemory(words=p.a_words, lanes=1, family=p.family, skewed=False, single_port=False)
            m.submodules[f"lane_{bank}"] = memory
            m.d.comb += [
                memory.write.eq(storing[bank]),
                memory.write_address.eq(to),
                memory.write_data.eq(Mux(loading, loaded, stored).word_select(bank, 8)),
                memory.read_address.eq(register(m, source, f"source_{bank}")),
            ]
            words.append(memory.read_data)

        lane, fine = Delay(m, self.read_address[:lane_bits], "lane"), lane_bits // 2
        coarse = register(m, _rotated(Cat(words), lane[1 + MEMORY_LATENCY][fine:], 8 << fine), "coarse")
        m.d.comb += self.read_data.eq(register(m, _rotated(coarse, lane[2 + MEMORY_LATENCY][:fine], 8), "aligned"))
        return m
