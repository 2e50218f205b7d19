"""The compact engine's memories. Each has one port, which loads, the array and the drain take in turns."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal

from systolith.hdl.arith.pipeline import Delay, masked, register
from systolith.hdl.engine.memory import OperandMemory
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.integers import ceil_log
from systolith.hdl.primitives.plan import RAM_LATENCY

READ_LATENCY = 1 + RAM_LATENCY
"""Cycles from a `read_address` to its word."""


class _Loaded:
    """The write port that the loader and the shells expect, in words."""

    def __init__(self, name: str, words: int, lanes: int) -> None:
        self.write, self.write_data = Signal(name=f"{name}_write"), Signal(8 * lanes, name=f"{name}_in")
        self.write_address = Signal(ceil_log(words), name=f"{name}_to")


def _bank(m: Module, p: EngineParams, name: str, words: int, *, write: Any, at: Any, word: Any) -> Any:
    m.submodules[name] = memory = OperandMemory(
        words=words, lanes=len(word) // 8, family=p.family, skewed=False, single_port=True, wires=0
    )
    m.d.comb += [memory.write.eq(write), memory.write_data.eq(word)]
    m.d.comb += [memory.write_address.eq(at), memory.read_address.eq(at)]
    return memory.read_data.as_value()


class Weights(_Loaded):
    """`word` is the array's at `read_address`, or the drain's at `constant_address` if that was `wanted`."""

    def __init__(self, m: Module, p: EngineParams) -> None:
        super().__init__("weights", p.b_words, p.cols)
        self.read_address, self.constant_address = (Signal.like(self.write_address, name=n) for n in ("b", "constant"))
        self.wanted = Signal(name="constant_wanted")
        # A load takes the short way, so its words need no register.
        read_at = register(m, Mux(self.wanted, self.constant_address, self.read_address), "weight_at")
        at = Mux(self.write, self.write_address, read_at)
        self.word = _bank(m, p, "weights", p.b_words, write=self.write, at=at, word=self.write_data)


class Features(_Loaded):
    """`pair` is the two bytes from byte `read_address`. With `store`, `byte` goes to `store_address` instead."""

    def __init__(self, m: Module, p: EngineParams) -> None:
        super().__init__("features", p.a_words, p.rows)
        self.read_address, self.store_address = (Signal(len(self.write_address) + 1, name=n) for n in ("a", "stored"))
        self.store, self.byte = Signal(name="store"), Signal(8, name="stored_byte")
        own = Mux(self.store, self.store_address, self.read_address)
        at = register(m, Mux(self.write, self.write_address.shift_left(1), own), "feature_at")
        word = register(m, Mux(self.write, self.write_data, self.byte.replicate(2)), "feature_in")
        odd = self.store_address[0]
        writes = Delay(m, self.write.replicate(2) | masked(Cat(~odd, odd), self.store), "feature_write", control=True)
        low, high = (
            _bank(m, p, f"features_{i}", p.a_words, write=writes[1][i], at=place, word=word.word_select(i, 8))
            for i, place in enumerate((at[1:] + at[0], at[1:]))
        )
        swapped = Delay(m, at[0], "swapped_bytes")[RAM_LATENCY]
        self.pair = Mux(swapped, high, low), Mux(swapped, low, high)
