"""Handshakes around the output-stationary array.

Only a tile's last term ever waits: for the previous tile to drain, and for space in the queue.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from amaranth.hdl import Module, Signal

from systolith.hdl.arith.pipeline import Delay, register
from systolith.hdl.systolic.guards import sticky
from systolith.hdl.systolic.params import MeshParams
from systolith.hdl.systolic.results import queue_results

_FLAGS_AT = 2  # cycles from a tile's last term until its flags are known and its first row is reserved


def output_stationary(
    m: Module, p: MeshParams, array: Any, too_long: Callable[..., Any], a: Any, b: Any, c: Any
) -> None:
    """`array` has the ports of an `OutputStationaryArray`."""
    m.submodules.array = array
    space, drained, take = Signal(name="space"), Signal(init=1, name="drained"), Signal(name="take")
    m.d.comb += [
        take.eq(a.valid & b.valid & (~a.payload.last | (space & drained))),
        a.ready.eq(take),
        b.ready.eq(take),
        array.a.eq(a.payload.data),
        array.b.eq(b.payload.data),
        array.valid.eq(take),
        array.last.eq(take & a.payload.last),
    ]

    finished = Delay(m, array.last, "finished", control=True)
    m.d.sync += drained.eq(finished[p.rows - 1] | (drained & ~finished[0]))
    draining = Delay(m, ~drained | finished[p.rows], "draining", control=True)

    taken = Delay(m, take, "taken", control=True)[1]
    disagree = register(m, a.payload.last != b.payload.last, "disagree")
    flags = {
        "last": finished[p.rows + _FLAGS_AT - 1],
        "too_long": too_long(m, taken, finished[1]),
        "misframed": register(m, sticky(m, disagree, taken, finished[1]), "misframed", enable=finished[1]),
    }
    sums = [array.sums[col] for col in range(p.cols)]
    reserve, lead = draining[_FLAGS_AT - 1], p.sum_latency - _FLAGS_AT
    m.d.comb += space.eq(
        queue_results(m, p, c, sums, reserve=reserve, lead=lead, flags=flags, slack=p.rows + _FLAGS_AT)
    )
