"""The multiplier array: a line of cells for each bit of x, `STAGE_BITS` lines to a stage.

  row ──▶ shadow ──▶ active ──▶ * bit b of x ──┐       A line that starts a field of x takes its word from its shadow.
   │                   │ doubled               ├─▶ +   Any other takes twice the word of the line before, so one row
   ▼      shadow ──▶ active ──▶ * bit b + 1 ───┘   │   a cycle fills a field of any width.
                                                   ▼
Rows, swaps, the column partition and the running sum all move down one stage a cycle. So a swap falls between the
same two beats in every stage, and no wire is longer than a line.

The line of a sign bit gives the complement of its product, which is one less than the negative. The caller adds the
missing ones, one for each signed row, to the sum that it starts the array with.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Module, Mux, Signal

from systolith.hdl.arith.pipeline import Delay, gate, register
from systolith.hdl.vector.fields import Tops, compress, doubled
from systolith.hdl.vector.plan import STAGE_BITS


@dataclass(frozen=True)
class Rows:
    """A row for the shadow, from the cycle before the first stage takes it. `low` and `high` are bits of x."""

    valid: Delay
    first: Delay
    signed: Delay
    low: Delay
    high: Delay
    word: Delay


def multiply(m: Module, rows: Rows, swap: Any, tops: Tops, x: Any, sums: list[Any]) -> list[Any]:
    """`sums` plus the products, as two words. `swap` and `tops` are of cycle `FIRST_SWAP`, and `x` of the next."""
    swaps, active = Delay(m, swap, "swap"), None
    for stage in range(len(x) // STAGE_BITS):
        word, products = active, []
        for bit in range(stage * STAGE_BITS, (stage + 1) * STAGE_BITS):
            shadow, starts, sign = _shadow(m, rows, stage, bit)
            word = gate(m, Mux(starts, shadow, doubled(word, tops(stage))), f"next{bit}") if bit else shadow
            active = register(m, word, f"active{bit}", enable=swaps[stage])
            product = Mux(Delay(m, x[bit], f"x{bit}")[stage], active, 0)
            negative = register(m, sign, f"negative{bit}", enable=swaps[stage])
            products.append(gate(m, Mux(negative, ~product, product), f"product{bit}"))
        pair = _registered(m, compress(m, products, tops(stage + 1), f"products{stage}"), f"products{stage}")
        sums = _registered(m, compress(m, sums + pair, tops(stage + 2), f"running{stage}"), f"running{stage}")
    return sums


def _registered(m: Module, words: list[Any], name: str) -> list[Any]:
    return [register(m, word, f"{name}_{index}") for index, word in enumerate(words)]


def _shadow(m: Module, rows: Rows, stage: int, bit: int) -> tuple[Signal, Signal, Signal]:
    """A line's shadow word, whether a field starts at it, and whether it is a sign bit."""
    now = stage + 1
    write = register(m, rows.valid[stage] & (rows.low[stage] == bit), f"write{bit}")
    starts, sign = (Signal(name=f"{name}{bit}", reset_less=True) for name in ("starts", "sign"))
    m.d.sync += [
        starts.eq(starts & ~rows.first[now] | write),
        sign.eq(sign & ~rows.first[now] | rows.signed[now] & (rows.high[now] == bit)),
    ]
    return register(m, rows.word[now], f"shadow{bit}", enable=write), starts, sign
