"""Merges the finished blocks into one stream: row by row across the grid, each word tagged with its core."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal

from systolith.hdl.arith.pipeline import Delay, masked, register
from systolith.hdl.arith.saturate import saturate
from systolith.hdl.cluster.core import lanes_of
from systolith.hdl.cluster.params import ClusterParams
from systolith.hdl.cluster.walker import Walker, elapsed
from systolith.hdl.integers import ceil_log
from systolith.hdl.probes import probe
from systolith.hdl.stream.queue import OutputQueue

_WRITER_START = 16  # cycles in which the writer plans a line, and words wait for it


@dataclass(frozen=True)
class Drain:
    sums: Any
    promised: Any
    """A pulse for each line behind AXI, and for each beat behind streams.

    Each comes one early, so that something is owed from the moment that a multiply has finished.
    """


def build_drain(m: Module, p: ClusterParams, walker: Walker, call: Any, word: Any) -> Drain:
    """Drives `call`, and queues each `word` that answers it."""
    latency = 1 + p.merge_latency
    m.submodules.results_queue = queue = OutputQueue(
        p.merged, family=p.family, in_flight=latency + 1 + _WRITER_START, slack=1
    )
    side, lane_bits = ceil_log(p.block), ceil_log(p.result_lanes)
    extent, busy, step = Signal(walker.extent.shape(), reset_less=True), Signal(name="draining"), Signal()
    line, piece = Signal.like(extent.m, name="drain_line"), Signal(len(extent.n) - lane_bits, name="drain_piece")
    line_end = piece == extent.n[lane_bits:]
    final = line_end & (line == extent.m)
    with m.If(~busy):
        m.d.sync += [busy.eq(walker.finished), extent.eq(walker.extent), line.eq(0), piece.eq(0)]
    with m.Elif(step):
        m.d.sync += [busy.eq(~final), piece.eq(Mux(line_end, 0, piece + 1)), line.eq(line + line_end)]
    written = elapsed(m, walker.finished, p.sum_latency + 1, "settling")
    m.d.comb += [step.eq(busy & written & queue.space), queue.reserve.eq(step), walker.results_free.eq(~busy)]
    within = side - lane_bits
    m.d.sync += [call.row.eq(line[side:]), call.col.eq(piece[within:]), call.at.eq(Cat(piece[:within], line[:side]))]

    # The writer leaves out the lanes past N by itself. On a stream they are zeros.
    kept = Cat(~line_end | (extent.n[:lane_bits] >= lane) for lane in range(p.result_lanes))
    keep, beat = Delay(m, kept, "kept")[latency], queue.beat
    for lane, total in enumerate(lanes_of(word, p.accumulator)):
        value = Signal(p.merged.element.shape, name=f"result_{lane}")
        m.d.comb += value.eq(lanes_of(saturate(total, p.result), p.result)[0] if p.saturates else total)
        m.d.comb += beat.data[lane].eq(register(m, value if p.axi_bits else masked(value, keep[lane]), "result"))
    m.d.comb += [
        queue.write.eq(Delay(m, step, "called", control=True)[latency + 1]),
        beat.last.eq(Delay(m, final, "final")[latency + 1]),
        Cat(beat.row, beat.col).eq(Delay(m, Cat(call.row, call.col), "tag")[latency]),
    ]
    probe("merged", queue.write, at=0)
    probe("merged.row", beat.row, at=0)
    probe("merged.col", beat.col, at=0)
    more = step & ~final & (line_end if p.axi_bits else 1)
    return Drain(queue.out, Delay(m, walker.finished | more, "promised", control=True)[1])
