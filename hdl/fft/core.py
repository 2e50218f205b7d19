"""The `fft` core. `FFTParams.protocol` says what its streams carry.

x ──▶ intake ──▶ stage ──▶ ... ──▶ stage ──▶ finish ──▶ reorder ──▶ queue ──▶ y
        ▲                                                             │
        └──────────────────────────── space ──────────────────────────┘

Each lane has butterflies, delay lines and control of its own, until the last stages join the lanes of a beat.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from amaranth.hdl import Cat, Const, Module, Signal
from amaranth.lib import wiring

from systolith.hdl.arith.pipeline import Delay, register
from systolith.hdl.fft.butterfly import parallel_butterfly, serial_butterfly
from systolith.hdl.fft.finish import Bins, finish, stored_result
from systolith.hdl.fft.flow import Flow, count
from systolith.hdl.fft.intake import FLAGS_LATENCY, intake
from systolith.hdl.fft.params import FFTParams
from systolith.hdl.fft.plan import LEAD, Pipeline, Stage
from systolith.hdl.fft.reorder import reorder
from systolith.hdl.fft.rotator import constant_rotator, count_beats, quarter_rotator, table_rotator
from systolith.hdl.integers import ceil_log
from systolith.hdl.stream.queue import OutputQueue


class FFT(wiring.Component):
    """The transform of each frame on `x`, on `y`: `lanes` samples a clock, `latency` cycles deep."""

    def __init__(self, params: FFTParams) -> None:
        self.params = params
        super().__init__(params.members)

    def elaborate(self, platform: Any) -> Module:
        m, params, plan = Module(), self.params, self.params.pipeline
        space = Signal()
        flows, flags = intake(_part(m, "intake"), params, self.x, space)
        for before, stage in zip((None, *plan.stages), plan.stages, strict=False):
            flows = _butterflies(m, plan, before, stage, flows)
            flows = [_rotator(m, platform, plan, stage, lane, flow) for lane, flow in enumerate(flows)]

        # However the streams pause, a frame's first bin follows its last sample by the same time.
        flags = Delay(m, flags, "flags")[params.bins_latency - LEAD - (params.beats - 1) - FLAGS_LATENCY]
        bins = finish(_part(m, "finish"), params, flows, flags)
        if params.order == "natural":
            bins = reorder(_part(m, "reorder"), params, bins)
        m.d.comb += space.eq(_deliver(m, params, bins, self.y))
        return m


def _part(m: Module, name: str) -> Module:
    m.submodules[name] = part = Module()
    return part


def _butterflies(m: Module, plan: Pipeline, before: Stage | None, stage: Stage, flows: Sequence[Flow]) -> list[Flow]:
    """The butterflies of `stage`. A quarter turn after the stage `before` shares their counter."""
    flows = list(flows)
    for lane, flow in enumerate(flows):
        part = _part(m, f"butterfly_{stage.remaining}_{lane}")
        if before and before.rotation == "quarter":
            beat = count_beats(part, plan, before, flow)
            flows[lane] = quarter_rotator(part, plan, before, lane, flow, beat)
        else:
            beat = count(part, flow.valid, plan.distance(stage).bit_length(), "beat")
        if plan.distance(stage):
            flows[lane] = serial_butterfly(part, plan, stage, flows[lane], beat)
        elif lane >> stage.remaining & 1:
            other = lane - (1 << stage.remaining)
            flows[other], flows[lane] = parallel_butterfly(part, stage, (flows[other], flows[lane]))
    return flows


def _rotator(m: Module, platform: Any, plan: Pipeline, stage: Stage, lane: int, flow: Flow) -> Flow:
    name = f"rotator_{stage.remaining}_{lane}"
    if stage.rotation == "table":
        return table_rotator(_part(m, name), platform, plan, stage, lane, flow)
    return constant_rotator(_part(m, name), plan, stage, lane, flow) if stage.rotation == "constant" else flow


def _deliver(m: Module, params: FFTParams, bins: Bins, y: Any) -> Any:
    """Queues the bins for the stream `y`, and returns the queue's `space`."""
    port = params.port("y")
    stored = replace(port, element=stored_result(params), user=tuple(f for f in port.user if f.name != "bin"))
    m.submodules.queue = queue = OutputQueue(stored, family=params.family, in_flight=0, slack=params.overrun + 1)
    write, earlier = Delay(m, bins.valid, "write", control=True)[1], Signal(name="overflow_earlier")
    overflow = earlier | Cat(lane[-1] for lane in bins.lanes).any()
    with m.If(bins.valid):
        m.d.sync += earlier.eq(overflow & ~bins.last)

    fields = {"data": Cat(lane[:-1] for lane in bins.lanes), "last": bins.last}
    fields |= {"overflow": overflow, "misframed": bins.misframed}
    m.d.comb += [queue.beat[name].eq(register(m, value, name)) for name, value in fields.items()]
    m.d.comb += [
        queue.reserve.eq(write),
        queue.write.eq(write),
        queue.out.ready.eq(y.ready),
        y.valid.eq(queue.out.valid),
    ]
    m.d.comb += [y.payload[name].eq(queue.out.payload[name]) for name in fields if name != "data"]
    m.d.comb += [y.payload.data[lane].eq(queue.out.payload.data[lane]) for lane in range(port.lanes)]
    if params.index:
        beat = count(m, y.valid & y.ready, ceil_log(params.beats), "bin")
        position = Cat(Const(0, ceil_log(params.lanes)), beat)
        m.d.comb += y.payload.bin.eq(position if params.order == "natural" else position[::-1])
    # The queue and the intake are at opposite ends of the pipeline, so the wire gets a cycle.
    return Delay(m, queue.space, "space", control=True, init=1)[1]
