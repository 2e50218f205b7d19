"""Feeds the array of an engine that runs networks: rows of A for a multiply, or the windows of a layer."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal

from systolith.hdl.arith.pipeline import Delay, masked, register
from systolith.hdl.engine.memory import MEMORY_LATENCY, OperandMemory
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.engine.walker import Walker
from systolith.hdl.integers import Int, ceil_log
from systolith.hdl.network.constants import Fetch, fetch_constants
from systolith.hdl.network.features import FEATURE_LATENCY, FeatureMemory
from systolith.hdl.network.skipper import PICK_LATENCY, Skipper
from systolith.hdl.network.window import Events, lanes_inside, walk_windows

LAYER_FETCH = 3 + FEATURE_LATENCY + 1
"""Cycles from a handshake in the walker until the array sees it: offsets, their choice and sum, the memory, the zero
point.
"""


def feed_layers(
    m: Module, p: EngineParams, walker: Walker, features: FeatureMemory, weights: OperandMemory, freed: Any
) -> tuple[Any, Any, Any, Fetch]:
    """The array's `a` and skewed `b`, whether a visit is a maximum's, and the fetch of constants."""
    layer, in_layer = walker.layer, walker.in_layer
    m.submodules.skipper = skipper = Skipper(p, LAYER_FETCH - 1)
    skipping = in_layer & layer.mode.skip_zeros
    m.d.comb += [
        skipper.start.eq(walker.starting & skipping),
        skipper.k.eq(walker.job.k),
        skipper.n.eq(walker.job.n),
        skipper.ready.eq(walker.b_wanted),
        walker.picked.eq(skipper.valid),
        walker.picked_last.eq(skipper.last),
    ]
    fetch = fetch_constants(m, layer, starting=walker.starting, wanted=walker.paused, freed=freed)
    m.d.comb += walker.resume.eq(fetch.done)

    events = Events(walker.starting, walker.swapped, walker.run_closes, walker.panel_closes, walker.visit)
    x, y, live = walk_windows(m, p, layer, events)
    live_layer = register(m, in_layer, "live_in_layer", enable=walker.swapped)
    values = _gather(m, p, walker, features, skipper, x, y, live, live_layer)
    m.d.comb += skipper.values.eq(values)

    # The values that the skipper picks are lined up beside their rows of weights, and make the tile's one row of A.
    load, swap = Delay(m, walker.load, "pick_load")[LAYER_FETCH - 2], Delay(m, walker.swap, "pick_swap")[LAYER_FETCH]
    picked = Delay(m, skipper.value, "picked")[LAYER_FETCH - 1 - PICK_LATENCY]
    lined_up = register(
        m, Cat(register(m, picked, f"picked_{r}", enable=load[r]) for r in range(p.rows)), "lined_up", enable=swap
    )
    a = Mux(Delay(m, live_layer & live.mode.skip_zeros, "skipped")[LAYER_FETCH - 1], lined_up, values)
    return a, _weights(m, p, walker, weights, skipper, fetch), live_layer & live.mode.maximum, fetch


def _gather(
    m: Module,
    p: EngineParams,
    walker: Walker,
    features: FeatureMemory,
    skipper: Skipper,
    x: Any,
    y: Any,
    live: Any,
    live_layer: Any,
) -> Any:
    """`rows` activations less their zero point, with zeros for padding, `LAYER_FETCH - 1` cycles after their
    offsets.
    """
    # A layer that skips zeros overlaps no other, so its scan has the memory to itself.
    scanning = register(m, walker.in_layer & walker.layer.mode.skip_zeros, "scanning")
    layer = live.shape()(register(m, Mux(scanning, walker.layer, live), "gathering"))
    windowed = Delay(m, scanning | live_layer, "windowed")
    row_of_a = walker.a_address.shift_left(ceil_log(p.rows))
    x = register(m, Mux(scanning, skipper.offset, Mux(live_layer, x, row_of_a)), "gather_x", kind=Int.of(x))
    line = register(m, Mux(scanning, walker.layer.base, Mux(live_layer, live.base + y, 0)), "gather_line")
    y = register(m, Mux(scanning, 0, y), "gather_y", kind=Int.of(y))
    m.d.comb += features.read_address.eq(register(m, line + x, "gather_at"))

    arrives = 1 + FEATURE_LATENCY
    inside = Delay(m, lanes_inside(m, p, x, y, layer) | (~windowed[3]).replicate(p.rows), "inside")[arrives - 2]
    zero = Delay(m, masked(layer.limits.input_zero, windowed[1]).as_signed(), "input_zero")[arrives]
    has_sign = windowed[1 + arrives] | p.a.signed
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
    with m.If(walker.starting):
        m.d.sync += shown.eq(1)
    keep = Mux(in_layer & layer.mode.diagonal, shown, -1)
    return Cat(
        masked(weights.read_data[c], Delay(m, keep[c], f"shown_{c}")[LAYER_FETCH - 1 + c]) for c in range(p.cols)
    )
