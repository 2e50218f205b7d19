"""From finished sums to the output stream."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from amaranth.hdl import Cat, Module

from systolith.hdl.arith.pipeline import Delay, register
from systolith.hdl.arith.plan import SATURATE_LATENCY
from systolith.hdl.arith.saturate import saturate, shortened
from systolith.hdl.stream.queue import OutputQueue
from systolith.hdl.systolic.operands import OperandParams


def queue_results(
    m: Module,
    params: OperandParams,
    out: Any,
    sums: Sequence[Any],
    *,
    reserve: Any,
    lead: int,
    flags: dict[str, Any],
    slack: int,
    min_depth: int = 0,
    skewed: bool = True,
    lag: int = 0,
) -> Any:
    """Saturates `sums` if asked and queues them for the stream `out`. Returns the queue's `space`.

    `reserve` and `flags` (`last` and the user fields) come `lead` cycles before lane 0's sum.
    """
    (port,) = params.outputs
    if params.saturates:
        lead += SATURATE_LATENCY
        sums = [register(m, shortened(s, params.result), f"shortened_{i}") for i, s in enumerate(sums)]
        sums = [register(m, saturate(s, params.result), f"clamped_{i}", kind=params.result) for i, s in enumerate(sums)]
    m.submodules.queue = queue = OutputQueue(
        replace(port, element=params.stored_result),
        family=params.family,
        in_flight=lead + (len(sums) - 1) * skewed,
        slack=slack,
        min_depth=min_depth,
        skewed=skewed,
        lag=lag,
    )
    m.d.comb += [
        queue.reserve.eq(reserve),
        queue.write.eq(Delay(m, reserve, "reserved", control=True)[lead]),
        queue.beat.data.eq(Cat(sums)),
        queue.out.ready.eq(out.ready),
        out.valid.eq(queue.out.valid),
    ]
    for name, value in flags.items():
        m.d.comb += [queue.beat[name].eq(Delay(m, value, name)[lead]), out.payload[name].eq(queue.out.payload[name])]
    m.d.comb += [out.payload.data[lane].eq(queue.out.payload.data[lane]) for lane in range(port.lanes)]
    return queue.space
