"""What travels through the grid. Place (r, c) sees each message r + c cycles after place (0, 0)."""

from __future__ import annotations

from typing import Any

from amaranth.lib import data

from systolith.hdl.cluster.params import ClusterParams
from systolith.hdl.cluster.store import address_bits
from systolith.hdl.integers import ceil_log


def word_layout(p: ClusterParams, bits: int) -> Any:
    """A piece of a line of a block, for the core of the cascade whose bit of `write` is high.

    `at` has the piece in its low bits, then the line, then the buffer.
    """
    at = address_bits(p.block, p.link_lanes) + 1
    return data.StructLayout({"write": p.cascade, "at": at, "data": bits * p.link_lanes})


def term_layout(p: ClusterParams) -> Any:
    """C[i, group] += A[i, k] * B[k, group], where a group is `lanes` columns.

    `fresh` starts from zero, and `finish` makes the sums results. `past` marks the cores of the cascade that have run
    out of K.
    """
    side = ceil_log(p.block)
    place = {"group": ceil_log(p.block // p.lanes), "i": side, "k": side, "a_half": 1, "b_half": 1}
    return data.StructLayout(place | {"valid": 1, "fresh": 1, "finish": 1, "past": p.cascade})


def call_layout(p: ClusterParams) -> Any:
    """A call for a word of results, tagged with the place that has it."""
    tag = {field.name: field.bits for field in p.merged.user}
    return data.StructLayout(tag | {"at": address_bits(p.block, p.result_lanes)})
