"""A layer's fields, with no more bits than this engine can use."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import signed
from amaranth.lib import data

from systolith.hdl.axi.lines import COUNT_BITS
from systolith.hdl.compact.plan import RUN_BITS
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.integers import ceil_log
from systolith.hdl.network.format import LAYER_FIELDS, LIMITS, Mode

LIMITS_LAYOUT = data.StructLayout(dict.fromkeys(LIMITS, signed(8)))


def byte_address_bits(p: EngineParams) -> int:
    return ceil_log(p.a_words * p.rows)


def layer_layout(p: EngineParams) -> Any:
    address = byte_address_bits(p)
    shapes = {
        "mode": data.StructLayout({str(flag.name).lower(): 1 for flag in Mode}),
        "limits": LIMITS_LAYOUT,
        "width": ceil_log(p.depth) + 1,
        **dict.fromkeys(("base", "output", "output_step"), address),
        **dict.fromkeys(("runs", "runs_across", "outputs"), COUNT_BITS),
        **dict.fromkeys(("biases", "scales", "table"), ceil_log(p.b_words)),
    }
    if p.compact:
        shapes |= dict.fromkeys(("runs", "runs_across"), RUN_BITS) | dict.fromkeys(("base", "scales", "outputs"), 0)
    # The rest are offsets, which padding takes below 0 and past the end of the memory.
    return data.StructLayout({name: shapes.get(name, signed(address + 2)) for name in LAYER_FIELDS})


def pair_layout(p: EngineParams) -> Any:
    """Two windows of a line, or a `single` one: the first's offsets and its row of the bank.

    `last` ends a pass. `opens` and `closes` mark the first and the last pass of a panel.
    """
    offsets = dict.fromkeys("xy", layer_layout(p)["x_start"].shape)
    marks = dict.fromkeys(("single", "last", "opens", "closes"), 1)
    return data.StructLayout(marks | offsets | {"row": ceil_log(p.depth) + 1})


def written_layout(p: EngineParams) -> Any:
    """A write to the activation memory: the `bytes` of `word` whose `enables` are high, and their zero point.

    One that `straddles` two words names the second.
    """
    sizes = {"word": ceil_log(p.a_words), "enables": p.rows, "bytes": data.ArrayLayout(8, p.rows), "zero": 8}
    return data.StructLayout(sizes | {"straddles": 1})
