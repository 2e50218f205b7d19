"""A local memory that is written and read in words of different widths."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Module

from systolith.hdl.arith.pipeline import Delay
from systolith.hdl.integers import ceil_log
from systolith.hdl.params import Family
from systolith.hdl.primitives.plan import RAM_LATENCY
from systolith.hdl.primitives.ram import Ram


def store(m: Module, family: Family, name: str, *, write: Any, at: Any, word: Any, read_at: Any) -> Any:
    """The word at `read_at`, `RAM_LATENCY` cycles later.

    Both addresses span the whole memory, so each bit more in `read_at` halves the width of what is read.
    """
    shared = min(len(at), len(read_at))
    bank_bits, piece_bits = len(at) - shared, len(read_at) - shared
    words = []
    for bank in range(1 << bank_bits):
        m.submodules[f"{name}_{bank}"] = ram = Ram(width=len(word), depth=1 << shared, family=family)
        m.d.comb += [
            ram.write.eq(write & (at[:bank_bits] == bank) if bank_bits else write),
            ram.write_address.eq(at[bank_bits:]),
            ram.write_data.eq(word),
            ram.read_address.eq(read_at[piece_bits:]),
        ]
        words.append(ram.read_data)
    if not piece_bits:
        return Cat(words)
    piece = Delay(m, read_at[:piece_bits], f"{name}_piece")[RAM_LATENCY]
    return words[0].word_select(piece, len(word) >> piece_bits)


def address_bits(block: int, lanes: int) -> int:
    """Of a block in words of `lanes` elements."""
    return ceil_log(block * block // lanes)
