"""A layer's biases, scales and table, from the weight memory to the requantisers.

Before each panel the walker pauses, and 3 x GROUPS words are read in place of weights: the biases, then the
multipliers' low words, then the shifts with the multipliers' high bits. A layer that pools has one word of each. They
wait in small RAMs until the panel's sums come.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, signed
from amaranth.lib import data

from systolith.hdl.arith.pipeline import Delay, masked, register
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.integers import ceil_log
from systolith.hdl.network.format import GROUPS, MULTIPLIER_BITS, PANELS, TABLE_ENTRIES
from systolith.hdl.network.layout import LIMITS_LAYOUT
from systolith.hdl.network.table import small_table
from systolith.hdl.stream.queue import tokens
from systolith.hdl.stream.states import States

CONSTANTS = data.StructLayout({"bias": signed(32), "multiplier": MULTIPLIER_BITS, "shift": 5, "limits": LIMITS_LAYOUT})
_KINDS = ("biases", "multipliers", "shifts")


@dataclass(frozen=True)
class Fetch:
    """`address` is read while any bit of `kind` or `table` is high. `done` is high with the last."""

    address: Any
    kind: Any
    table: Any
    index: Any
    done: Any


@dataclass(frozen=True)
class Constants:
    """The fetched `word`s come skewed, `latency` cycles late. `freed` is driven by whoever has used a panel's."""

    fetch: Fetch
    freed: Any
    word: Any
    latency: int


def fetch_constants(m: Module, layer: Any, *, starting: Any, wanted: Any, freed: Any) -> Fetch:
    """Fetches one panel's constants each time that `wanted` is high, once `freed` pulses have made room."""
    state = States(m, "waiting", "table", *_KINDS)
    index = Signal(range(TABLE_ENTRIES), name="constant")
    biases, scales, address = (
        Signal.like(layer.biases, name=f"next_{name}", reset_less=True) for name in ("bias", "scale", "constant")
    )
    table_due, go = Signal(name="table_due"), Signal(name="fetch_constants")
    pools = register(m, layer.mode.pool, "pools")
    each, counting = Mux(pools, 1, GROUPS), ~state["waiting"]
    group_ends = register(m, layer.mode.pool | (counting & (index[: ceil_log(GROUPS)] == GROUPS - 2)), "group_ends")
    room = tokens(m, initial=PANELS, most=PANELS, give=freed, take=go & ~table_due, name="constant_room")
    m.d.comb += go.eq(state["waiting"] & wanted & room)
    state.move("waiting", "table", go & table_due)
    state.move("waiting", "biases", go & ~table_due)
    state.move("table", "waiting", register(m, index == TABLE_ENTRIES - 2, "table_ends"))
    state.move("biases", "multipliers", group_ends)
    state.move("multipliers", "shifts", group_ends)
    done = state.move("shifts", "waiting", group_ends)

    m.d.sync += [index.eq(masked(index + 1, counting & ~pools)), address.eq(address + 1)]
    with m.If(state["waiting"]):
        m.d.sync += address.eq(Mux(table_due, layer.table, biases))
    with m.If(state["biases"] & group_ends):
        m.d.sync += [
            address.eq(scales),
            biases.eq(biases + each),
            scales.eq(scales + Mux(layer.mode.uniform, 0, each.shift_left(1))),
        ]
    with m.If(state["table"]):
        m.d.sync += table_due.eq(0)
    with m.If(starting):
        m.d.sync += [biases.eq(layer.biases), scales.eq(layer.scales), table_due.eq(layer.mode.load_table)]
    return Fetch(address, Cat(state[kind] for kind in _KINDS), state["table"], index, done)


def hold_constants(m: Module, p: EngineParams, source: Constants, limits: Any, entries: dict[str, Any]) -> list[Any]:
    """Each lane's `CONSTANTS`. A field comes a cycle after its place in `entries`, which is a group and a panel."""
    fetch, word, latency = source.fetch, source.word, source.latency
    panel = Signal(range(PANELS), name="filling")
    with m.If(fetch.done):
        m.d.sync += panel.eq(panel + 1)
    kind, words = Delay(m, fetch.kind, "constant_kind"), [register(m, byte, "constant_byte") for byte in word]
    place = Delay(m, Cat(fetch.index[: ceil_log(GROUPS)], panel), "constant_place")

    def byte(field: str, which: int, column: int) -> Any:
        name, at = f"{_KINDS[which]}_{column}", latency + column + 1
        return small_table(m, name, words[column], write=kind[at][which], to=place[at], read=entries[field])

    shared = small_table(m, "limits", limits, write=kind[0][0], to=panel, read=entries["limits"][-len(panel) :])
    lanes = []
    for first in range(0, p.cols, 4):
        bias = Cat(byte("bias", 0, first + i) for i in range(4))
        multiplier = Cat(*(byte("multiplier", 1, first + i) for i in range(4)), byte("multiplier", 2, first + 1))
        lanes.append(CONSTANTS(Cat(bias, multiplier[:MULTIPLIER_BITS], byte("shift", 2, first)[:5], shared)))
    return lanes


def table_writes(m: Module, source: Constants) -> tuple[Any, Any, Any]:
    """Enable, index and value. An entry is the low four bytes of a word."""
    fetch, word, latency = source.fetch, source.word, source.latency
    value = Cat(Delay(m, word[byte], f"table_byte_{byte}")[3 - byte] for byte in range(4))
    write, index = Delay(m, fetch.table, "table_write")[latency + 4], Delay(m, fetch.index, "table_index")[latency + 4]
    return write, index, register(m, value, "table_value")
