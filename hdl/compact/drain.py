"""Takes a layer's sums from the result queue one at a time, and stores them as int8 while the array goes on.

Each sum's bias, table entry and digits come straight from the weight memory, on a fixed timetable. So the drain can
tell the walker in time when it will want a memory, and a tile's load in turn goes before the next sum.
"""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal

from systolith.hdl.arith.pipeline import Delay, counter, register
from systolith.hdl.compact.memories import READ_LATENCY, Features, Weights
from systolith.hdl.compact.plan import DIGITS, LOOKUP_CYCLES, WORDS_PER_OUTPUT
from systolith.hdl.compact.requantiser import requantise, requantiser_latency
from systolith.hdl.compact.walker import A_ADDRESSED, B_ADDRESSED, CompactWalker, is_last
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.integers import Int, ceil_log
from systolith.hdl.network.format import LINEAR_SHIFT

_FETCH = B_ADDRESSED + READ_LATENCY  # from a slot in the timetable to its word


def build_drain(
    m: Module, platform: Any, p: EngineParams, walker: CompactWalker, sums: Any, weights: Weights, features: Features
) -> Any:
    """Returns a pulse for each layer, once it is stored."""
    layer, begun = walker.next_layer, walker.step.valid
    go, holding = Signal(name="drain_go"), walker.b_held
    # Tap 0 of `biasing` is the bias's slot, and taps 1 and up of `scaling` are those of the digits.
    biasing = Delay(m, go, "biasing", control=True)
    scaling = Delay(m, Mux(layer.mode.lookup, biasing[LOOKUP_CYCLES], go), "scaling", control=True)
    stays = holding & ~scaling[DIGITS]
    goes = ~stays & sums.valid & ~walker.b_wanted
    m.d.sync += [go.eq(goes), holding.eq(goes | stays)]

    column = counter(m, "drain_column", ceil_log(p.cols), step=go, restart=begun)
    m.d.comb += sums.ready.eq(go & column.all())
    closing = register(m, sums.payload.last & column.all(), "closing", enable=go)

    # With `lookup`, the biased sum goes round again: its low byte, shifted up, plus the entry for its second byte.
    x, again = Signal(Int(32).shape, name="x", reset_less=True), biasing[_FETCH + 1]
    operand = register(m, sums.payload.data[column], "operand", enable=go)
    with m.If(go & layer.mode.maximum):
        m.d.sync += operand[8:].eq(0)
    with m.If(looking_up := again & layer.mode.lookup):
        m.d.sync += operand.eq(x[:8].shift_left(LINEAR_SHIFT))
    with m.If(biasing[_FETCH] | scaling[_FETCH]):
        m.d.sync += x.eq(operand + weights.word)

    _address_constants(m, p, walker, weights, biasing, scaling, closing, looking_up, x[8:16])
    before = Delay(m, scaling[_FETCH], "requantising", control=True)
    plan = p.requantiser_multiplier
    m.d.comb += features.byte.eq(
        requantise(m, platform, plan, x=x, word=weights.word, before=before, limits=layer.limits)
    )

    latency = 1 + requantiser_latency(plan)
    for tap in range(0, latency, WORDS_PER_OUTPUT):
        closing = register(m, closing, "closing", enable=before[tap])
    m.d.comb += walker.a_held.eq(before[latency - A_ADDRESSED])
    return _store(m, p, walker, features, before[latency], closing)


def _address_constants(
    m: Module,
    p: EngineParams,
    walker: CompactWalker,
    weights: Weights,
    biasing: Delay,
    scaling: Delay,
    closing: Any,
    looking_up: Any,
    entry: Any,
) -> None:
    """Each row of sums reads its panel's words from the start. The next panel's lie behind them."""
    layer, begun, at = walker.next_layer, walker.step.valid, B_ADDRESSED - 1
    words, reads = p.cols * WORDS_PER_OUTPUT, Cat(biasing[at], *(scaling[at + 1 + i] for i in range(DIGITS))).any()
    wraps = Signal(name="constants_wrap")
    index = counter(m, "constant", ceil_log(words), step=reads, restart=begun | wraps)
    m.d.comb += wraps.eq(index == words - 1)
    onward = closing & scaling[at + DIGITS - 1]
    offset = counter(m, "panel_offset", len(layer.biases), step=onward, restart=begun, by=words)
    start = register(m, layer.biases + offset, "panel_constants")
    m.d.sync += weights.constant_address.eq(Mux(looking_up, layer.table, start) + Mux(looking_up, entry, index))
    m.d.comb += weights.wanted.eq(Delay(m, walker.b_held, "constants_wanted")[B_ADDRESSED])


def _store(m: Module, p: EngineParams, walker: CompactWalker, features: Features, ready: Any, closing: Any) -> Any:
    """Every column of a panel is requantised, and those past the last output are dropped here."""
    layer, outputs, begun = walker.next_layer, walker.step.payload.n, walker.step.valid
    column = counter(m, "store_column", ceil_log(p.cols), step=ready, restart=begun)
    panel = counter(m, "store_panel", len(outputs) - len(column), step=ready & closing, restart=begun)
    step, restart = ready & column.all(), begun | (ready & closing)
    window = counter(m, "store_window", len(layer.output), step=step, restart=restart, by=layer.output_step)
    last_panel = is_last(m, panel, outputs, p.cols, "last_stored")
    kept = register(m, ~last_panel | (column <= (outputs - 1)[: len(column)]), "kept")
    m.d.sync += features.store_address.eq(register(m, layer.output + window, "window_at") + Cat(column, panel))
    m.d.comb += features.store.eq(ready & kept)
    return Delay(m, ready & closing & last_panel, "retired", control=True)[1]
