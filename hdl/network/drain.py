"""Takes a layer's sums from the result queue, a quarter of a row a clock, and stores them as int8.

With `pool`, the four quarters of a row are the four places of a 2x2 window: their maximum is taken first, and the row
takes one cycle. The requantiser never lowers a larger sum below a smaller one, so the result is the same.
"""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, signed
from amaranth.lib import data

from systolith.hdl.arith.pipeline import Delay, masked, register
from systolith.hdl.axi.lines import COUNT_BITS
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.engine.walker import Walker
from systolith.hdl.network.constants import Constants, hold_constants, table_writes
from systolith.hdl.network.features import FeatureMemory
from systolith.hdl.network.format import GROUPS, MOST_AHEAD, PANELS
from systolith.hdl.network.layout import layer_layout
from systolith.hdl.network.requantiser import constants_wanted, requantise, requantiser_latency
from systolith.hdl.stream.slot import buffer
from systolith.hdl.stream.states import States

_HEAD_START = 5


def _choose(m: Module, first: Any, second: Any, larger: Any, which: Any, name: str) -> Any:
    """Two cycles later: the `larger`, or else the one that `which` says. Both controls come a cycle after the
    values.
    """
    less, first, second = (register(m, value, name) for value in (first < second, first, second))
    return register(m, Mux(Mux(larger, less, which), second, first), name)


def build_drain(
    m: Module,
    platform: Any,
    p: EngineParams,
    walker: Walker,
    sums: Any,
    words: Any,
    source: Constants,
    features: FeatureMemory,
) -> Any:
    """Each layer that the walker starts is queued here. Returns a pulse for each, once it is stored."""
    start = Delay(m, walker.starting & walker.in_layer, "drain_start", control=True)[1]
    n, layer, freed = register(m, walker.job.n - p.cols - 1, "later_columns"), walker.layer, source.freed
    choosing = p.sum_lag + 4
    lanes, kept = p.requantisers, ("mode", "output", "output_step", "outputs")
    layout = data.StructLayout({"n": n.shape()} | {name: layer_layout(p)[name].shape for name in kept})
    into, jobs, _ = buffer(m, layout, 2 * (MOST_AHEAD + 1), "drain_jobs")
    m.d.comb += [into.valid.eq(start), into.payload.n.eq(n), *(into.payload[name].eq(layer[name]) for name in kept)]
    job = jobs.payload

    columns_left, outputs_left = (
        Signal(signed(COUNT_BITS + 2), name=name, reset_less=True) for name in ("columns_left", "outputs_left")
    )
    panel_at, row_at = (Signal.like(job.output, name=name, reset_less=True) for name in ("panel_at", "row_at"))
    # A bit for each output of the panel, and the same shifted down to the current group.
    in_panel, in_row = (Signal(p.cols, name=name, reset_less=True) for name in ("in_panel", "in_row"))
    group, panel = Signal(range(GROUPS), name="group"), Signal(range(PANELS), name="draining")
    state = States(m, "no_layer", "panel_start", "rows", "panel_end", "layer_end")
    step, row_ends = state["rows"] & sums.valid, ~in_row[lanes]
    state.move("no_layer", "panel_start", jobs.valid)
    state.move("panel_start", "rows")
    state.move("rows", "panel_end", sums.valid & row_ends & sums.payload.last)
    state.move("panel_end", "layer_end", columns_left[-1])
    state.move("panel_end", "panel_start", ~columns_left[-1])
    state.move("layer_end", "no_layer")
    m.d.comb += jobs.ready.eq(state["layer_end"])

    per_panel = Mux(job.mode.pool, lanes, p.cols)
    with m.If(state["no_layer"]):
        m.d.sync += [columns_left.eq(job.n), outputs_left.eq(job.outputs), panel_at.eq(job.output)]
    with m.If(state["panel_start"]):
        wanted = Cat(
            (outputs_left[p.cols.bit_length() :].any() | (outputs_left[: p.cols.bit_length()] > c))
            & (~job.mode.pool | (c < lanes))
            for c in range(p.cols)
        )
        m.d.sync += [in_panel.eq(wanted), in_row.eq(wanted), row_at.eq(panel_at)]
    with m.If(step):
        m.d.sync += [group.eq(Mux(row_ends, 0, group + 1)), in_row.eq(Mux(row_ends, in_panel, in_row[lanes:]))]
        with m.If(row_ends):
            m.d.sync += row_at.eq(row_at + job.output_step)
    with m.If(state["panel_end"]):
        m.d.sync += [columns_left.eq(columns_left - p.cols), outputs_left.eq(outputs_left - per_panel)]
        m.d.sync += [panel_at.eq(panel_at + per_panel), panel.eq(panel + 1)]

    pool, entry = Delay(m, job.mode.pool, "pool"), Delay(m, Cat(group, panel), "entry")
    quarters, at = [words.word_select(c, 32).as_signed() for c in range(p.cols)], p.sum_lag
    for bit in range(2):
        pairs = [(quarters[x], quarters[x + lanes]) for x in range(len(quarters)) if not x // lanes & 1]
        quarters = [
            _choose(m, *pair, pool[at + 1], entry[at + 1][bit], f"chosen_{bit}_{i}") for i, pair in enumerate(pairs)
        ]
        at += 2

    plan = p.requantiser_multiplier
    entries = {name: entry[choosing - 1 + later] for name, later in constants_wanted(plan).items()}
    constants, table = hold_constants(m, p, source, layer.limits, entries), table_writes(m, source)
    lookup = Delay(m, Delay(m, job.mode.lookup, "lookup_in")[choosing], "lookup")
    results = [
        requantise(m, platform, plan, total=total, constants=constants[i], lookup=lookup, table=table, name=f"lane_{i}")
        for i, total in enumerate(quarters)
    ]
    latency = choosing + requantiser_latency(plan)
    m.d.comb += freed.eq(Delay(m, state["panel_end"], "freed", control=True)[latency])
    zero_wait = requantiser_latency(plan) - constants_wanted(plan)["limits"]
    stored = Delay(m, masked(in_row[:lanes], step), "stored", control=True)
    address = register(m, row_at + group.shift_left(lanes.bit_length() - 1), "store_at")
    m.d.comb += [
        features.store.eq(stored[latency]),
        features.store_address.eq(Delay(m, address, "store_at")[latency - 1]),
        features.store_data.eq(Cat(results)),
        features.store_zero.eq(Delay(m, constants[0].limits.output_zero, "store_zero")[zero_wait]),
    ]

    m.d.comb += sums.ready.eq(state["rows"] & row_ends)
    # A step reaches the memory some cycles after it starts, so the last stores need not be waited for to the end.
    return Delay(m, state["layer_end"], "retired", control=True)[latency - _HEAD_START]
