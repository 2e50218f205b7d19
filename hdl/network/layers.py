"""Feeds the array of an engine that runs networks: rows of A for a multiply, or the windows of a layer."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal

from systolith.hdl.arith.pipeline import Delay, masked, register
from systolith.hdl.engine.memory import MEMORY_LATENCY, OperandMemory
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.engine.walker import Walker
from systolith.hdl.integers import ceil_log
from systolith.hdl.network.constants import Fetch, fetch_constants
from systolith.hdl.network.features import FEATURE_LATENCY, FeatureMemory
from systolith.hdl.network.scout import VISIT_LATENCY, Visit, scout
from systolith.hdl.network.skipper import PICK_LATENCY, Skipper
from systolith.hdl.network.zeros import ZeroMap

LAYER_FETCH = VISIT_LATENCY + FEATURE_LATENCY + 1
"""Cycles from a handshake in the walker until the array sees it: the address, the memory, the zero point."""


@dataclass(frozen=True)
class Feed:
    """The array's operands, `LAYER_FETCH` cycles after a handshake, and the bank's controls, `VISIT_LATENCY` after."""

    a: Any
    b: Any
    row: Any
    first: Any
    maximum: Any
    fetch: Fetch


def feed_layers(
    m: Module, p: EngineParams, walker: Walker, features: FeatureMemory, weights: OperandMemory, freed: Any
) -> Feed:
    layer, in_layer = walker.layer, walker.in_layer
    m.submodules.skipper = skipper = Skipper(p, LAYER_FETCH)
    # A layer that skips zeros overlaps no other, so its scan has the memory to itself.
    scanning = register(m, in_layer & layer.mode.skip_zeros, "scanning")
    m.d.comb += [
        skipper.start.eq(Delay(m, walker.starting & in_layer & layer.mode.skip_zeros, "scan", control=True)[1]),
        skipper.k.eq(walker.job.k),
        skipper.n.eq(walker.job.n),
        skipper.ready.eq(walker.b_wanted),
        walker.picked.eq(skipper.valid),
        walker.picked_last.eq(skipper.last),
    ]
    fetch = fetch_constants(m, layer, starting=walker.starting, wanted=walker.paused, freed=freed)
    m.d.comb += walker.resume.eq(fetch.done)

    visit = scout(m, p, walker, ZeroMap(m, p, features.written))
    scouted = Delay(m, walker.scouted, "scouted")[1]
    values = _gather(m, p, walker, features, skipper, visit, scouted=scouted, scanning=scanning)
    m.d.comb += skipper.values.eq(values)

    # The values that the skipper picks are lined up beside their rows of weights, and make the tile's one row of A.
    load, swap = Delay(m, walker.load, "pick_load")[LAYER_FETCH - 2], Delay(m, walker.swap, "pick_swap")[LAYER_FETCH]
    picked = Delay(m, skipper.value, "picked")[LAYER_FETCH - 1 - PICK_LATENCY]
    lined_up = register(
        m, Cat(register(m, picked, f"picked_{r}", enable=load[r]) for r in range(p.rows)), "lined_up", enable=swap
    )
    row, first = (Delay(m, own, "own")[VISIT_LATENCY - 1] for own in (walker.row, walker.first))
    maximum = register(m, in_layer & layer.mode.maximum, "live_maximum", enable=walker.swapped)
    return Feed(
        a=Mux(Delay(m, scanning, "skipped")[LAYER_FETCH - 1], lined_up, values),
        b=_weights(m, p, walker, weights, skipper, fetch),
        row=Mux(scouted, visit.row, row),
        first=Mux(scouted, visit.first, first),
        maximum=Delay(m, maximum, "maximum_at")[VISIT_LATENCY - 1],
        fetch=fetch,
    )


def _gather(
    m: Module,
    p: EngineParams,
    walker: Walker,
    features: FeatureMemory,
    skipper: Skipper,
    visit: Visit,
    *,
    scouted: Any,
    scanning: Any,
) -> Any:
    """`rows` activations less their zero point, with zeros for padding and between visits."""
    layer, row_of_a = walker.layer, walker.a_address.shift_left(ceil_log(p.rows))
    offset, scan_count = register(m, skipper.offset, "scan_offset"), register(m, skipper.count, "scan_count")
    scanned = Mux(scanning, register(m, layer.base, "scan_base") + offset, row_of_a)
    m.d.comb += features.read_address.eq(Mux(scouted, visit.address, Delay(m, scanned, "direct")[VISIT_LATENCY - 1]))

    count = Delay(m, Mux(scanning, scan_count, walker.visit.shift_left(ceil_log(p.rows))), "count")
    visiting = Delay(m, walker.visit, "visiting")[VISIT_LATENCY - 1]
    low = register(m, masked(visit.low, scouted), "lowest_lane")
    high = register(m, Mux(scouted, masked(visit.high, visiting), count[VISIT_LATENCY - 1]), "highest_lane")
    inside = Delay(m, Cat((low <= r) & (r < high) for r in range(p.rows)), "inside")[FEATURE_LATENCY - 1]

    # The walker may already hold the next layer, so the zero point changes with the weights.
    own_zero = masked(layer.limits.input_zero, walker.in_layer).as_signed()
    live_zero = register(m, own_zero, "live_zero", enable=walker.swapped | scanning)
    zero = Delay(m, live_zero, "input_zero")[LAYER_FETCH - 2]
    has_sign = Delay(m, walker.in_layer, "windowed")[1] | p.a.signed
    lanes = []
    for r in range(p.rows):
        value = Cat(features.read_data[r], features.read_data[r][-1] & has_sign).as_signed() - zero
        lanes.append(register(m, masked(value, inside[r]), f"activation_{r}", kind=p.mesh.a))
    return Cat(lanes)


def _weights(m: Module, p: EngineParams, walker: Walker, weights: OperandMemory, skipper: Skipper, fetch: Fetch) -> Any:
    job, layer, in_layer = walker.job, walker.layer, walker.in_layer
    fetching = fetch.kind.any() | fetch.table
    stepped = Delay(m, Mux(fetching, fetch.address, walker.b_address), "weight_at")[PICK_LATENCY]
    skipped = Delay(m, in_layer & layer.mode.skip_zeros & ~fetching, "weight_skipped")[PICK_LATENCY]
    picked = register(m, Delay(m, job.b, "weight_base")[PICK_LATENCY - 1] + skipper.row, "picked_at")
    wait = LAYER_FETCH - MEMORY_LATENCY - 1 - PICK_LATENCY
    m.d.comb += weights.read_address.eq(Delay(m, Mux(skipped, picked, stepped), "weight_address")[wait])

    # A diagonal tile is one word, read `cols` times: each time, all but one of its weights are hidden.
    shown = Signal(p.cols, init=1)
    with m.If(walker.b_read & in_layer & layer.mode.diagonal):
        m.d.sync += shown.eq(shown.rotate_left(1))
    with m.If(walker.paused):
        m.d.sync += shown.eq(1)
    keep = Mux(in_layer & layer.mode.diagonal, shown, -1)
    return Cat(
        masked(weights.read_data[c], Delay(m, keep[c], f"shown_{c}")[LAYER_FETCH - 1 + c]) for c in range(p.cols)
    )
