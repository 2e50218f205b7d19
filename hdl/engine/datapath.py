"""The engine's memories, array, accumulator bank and result queue.

Activations and weights meet in the array, and the bank adds up its passes. The sums of a multiply then leave the
engine. Those of a layer are requantised into the activation memory.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal

from systolith.hdl.arith.pipeline import Delay
from systolith.hdl.engine.memory import MEMORY_LATENCY, OperandMemory
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.engine.sequencer import Sequencer
from systolith.hdl.engine.sums import multiply, split_sums, sum_words
from systolith.hdl.engine.walker import Walker
from systolith.hdl.network.constants import Constants
from systolith.hdl.network.drain import build_drain
from systolith.hdl.network.features import FeatureMemory
from systolith.hdl.network.layers import LAYER_FETCH, feed_layers
from systolith.hdl.network.scout import VISIT_LATENCY
from systolith.hdl.network.stillness import still_rows
from systolith.hdl.stream.slot import new_stream
from systolith.hdl.systolic.ws_array import WeightStationaryArray


@dataclass(frozen=True)
class Datapath:
    """`activations` and `weights` have the write ports of an `OperandMemory`."""

    activations: Any
    weights: Any
    walker: Any
    sums: Any
    words: Any
    """The sums of a beat as 32-bit words, `sum_lag` cycles after it."""
    promised: Any
    """A pulse for each beat of `sums`, three cycles after its handshake in the walker."""


def build_datapath(m: Module, platform: Any, p: EngineParams, sequencer: Sequencer) -> Datapath:
    memory = partial(OperandMemory, family=p.family, single_port=p.single_port)
    # Writes wait as long as the slower reads of a layer, so that a load cannot overtake the step before it.
    m.submodules.weights = weights = memory(words=p.b_words, lanes=p.cols, skewed=True, write_delay=3 * p.networks)
    m.submodules.walker = walker = Walker(p)
    array = WeightStationaryArray(p.mesh, b_skewed=True, lut_corrections=p.lut_corrections)
    if not p.networks:
        m.submodules.activations = activations = memory(words=p.a_words, lanes=p.rows, skewed=False)
        m.d.comb += [activations.read_address.eq(walker.a_address), weights.read_address.eq(walker.b_address)]
        a = Cat(activations.read_data[r][: p.a_bits] for r in range(p.rows))
        b = Cat(weights.read_data[c][: p.b_bits] for c in range(p.cols))
        controls = {"row": walker.row, "first": walker.first}
        sums, promised = multiply(m, p, walker, array, a, b, controls, fetch=1 + MEMORY_LATENCY, controls_at=1)
        return Datapath(activations, weights, walker, sums, sum_words(m, p, sums), promised)

    m.submodules.activations = features = FeatureMemory(p)
    freed = Signal()
    feed = feed_layers(m, p, walker, features, weights, freed)
    controls = {"row": feed.row, "first": feed.first, "maximum": feed.maximum}
    sums, promised = multiply(
        m, p, walker, array, feed.a, feed.b, controls, fetch=LAYER_FETCH, controls_at=VISIT_LATENCY
    )
    visit, swap = (
        Delay(m, event, "at_array", control=True)[LAYER_FETCH - 1] for event in (walker.visit, walker.swapped)
    )
    m.d.comb += sequencer.still.eq(still_rows(m, p.mesh, a=feed.a, visit=visit, swap=swap))

    layers, to_store, to_deliver = split_sums(m, sums, sequencer.in_layers)
    handed_on, taken = _hand_on(m, to_deliver) if p.sum_lag and 0 < p.axi_bits <= 8 * p.cols else (to_deliver, 1)
    words = sum_words(m, p, sums, layers | taken)
    retired = build_drain(
        m,
        platform,
        p,
        walker,
        to_store,
        words,
        Constants(feed.fetch, freed, weights.read_data, LAYER_FETCH - 1),
        features,
    )
    m.d.comb += sums.ready.eq(Mux(layers, to_store.ready, to_deliver.ready))
    m.d.comb += sequencer.retired.eq(retired)
    return Datapath(features, weights, walker, handed_on, words, promised & ~layers)


def _hand_on(m: Module, sums: Any) -> tuple[Any, Any]:
    """The same beats, with a register in each direction, and a pulse as each is taken from `sums`.

    The bus's writer is far from the queue when the requantisers are beside it. A beat passes every third cycle at most,
    which is no loss where it takes four on the bus.
    """
    out, offered, taken = new_stream(sums.payload.shape(), "handed_on"), Signal(name="offered"), Signal(name="taken")
    take = offered & (~out.valid | out.ready)
    m.d.sync += [offered.eq(sums.valid & ~take & ~taken), taken.eq(take), out.valid.eq(take | (out.valid & ~out.ready))]
    m.d.comb += sums.ready.eq(taken)
    return out, taken
