"""The engine's memories, array, accumulator bank and result queue.

Activations and weights meet in the array, and the bank adds up its passes. The sums of a multiply then leave the
engine. Those of a layer are requantised into the activation memory.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal

from systolith.hdl.arith.pipeline import Delay, register
from systolith.hdl.engine.memory import MEMORY_LATENCY, OperandMemory
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.engine.sequencer import Sequencer
from systolith.hdl.engine.walker import Walker
from systolith.hdl.integers import Int
from systolith.hdl.network.constants import Constants
from systolith.hdl.network.drain import build_drain
from systolith.hdl.network.features import FeatureMemory
from systolith.hdl.network.layers import LAYER_FETCH, feed_layers
from systolith.hdl.network.scout import VISIT_LATENCY
from systolith.hdl.network.stillness import still_rows
from systolith.hdl.stream.slot import new_stream
from systolith.hdl.systolic.bank import BANK_LEAD, AccumulatorBank
from systolith.hdl.systolic.results import queue_results
from systolith.hdl.systolic.ws_array import WeightStationaryArray

_WIRE = 1  # a register each way between the walker and the queue's credits, which may lie far apart


@dataclass(frozen=True)
class Datapath:
    """`activations` and `weights` have the write ports of an `OperandMemory`."""

    activations: Any
    weights: Any
    walker: Walker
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
    if not p.networks:
        m.submodules.activations = activations = memory(words=p.a_words, lanes=p.rows, skewed=False)
        m.d.comb += [activations.read_address.eq(walker.a_address), weights.read_address.eq(walker.b_address)]
        a = Cat(activations.read_data[r][: p.a_bits] for r in range(p.rows))
        b = Cat(weights.read_data[c][: p.b_bits] for c in range(p.cols))
        controls = {"row": walker.row, "first": walker.first}
        sums, promised = _multiply(m, p, walker, a, b, controls, fetch=1 + MEMORY_LATENCY, controls_at=1)
        return Datapath(activations, weights, walker, sums, _words(m, p, sums), promised)

    m.submodules.activations = features = FeatureMemory(p)
    freed = Signal()
    feed = feed_layers(m, p, walker, features, weights, freed)
    controls = {"row": feed.row, "first": feed.first, "maximum": feed.maximum}
    sums, promised = _multiply(m, p, walker, feed.a, feed.b, controls, fetch=LAYER_FETCH, controls_at=VISIT_LATENCY)
    visit, swap = (
        Delay(m, event, "at_array", control=True)[LAYER_FETCH - 1] for event in (walker.visit, walker.swapped)
    )
    m.d.comb += sequencer.still.eq(still_rows(m, p.mesh, a=feed.a, visit=visit, swap=swap))

    # The sequencer changes between layers and multiplies only when the queue is empty.
    layers = register(m, sequencer.in_layers, "draining_layers")
    to_store, to_deliver = (new_stream(sums.payload.shape(), name) for name in ("to_store", "to_deliver"))
    m.d.comb += [to_store.valid.eq(sums.valid & layers), to_deliver.valid.eq(sums.valid & ~layers)]
    m.d.comb += [to_store.payload.eq(sums.payload), to_deliver.payload.eq(sums.payload)]
    handed_on, taken = _hand_on(m, to_deliver) if p.sum_lag and 0 < p.axi_bits <= 8 * p.cols else (to_deliver, 1)
    words = _words(m, p, sums, layers | taken)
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


def _multiply(
    m: Module,
    p: EngineParams,
    walker: Walker,
    a: Any,
    b: Any,
    controls: dict[str, Any],
    *,
    fetch: int,
    controls_at: int,
) -> tuple[Any, Any]:
    """`a` and `b` come `fetch` cycles after their handshakes, and the bank's `controls` `controls_at` cycles after.

    Returns the stream of sums, and `promised`.
    """
    mesh = p.mesh
    m.submodules.array = array = WeightStationaryArray(mesh, b_skewed=True, lut_corrections=p.lut_corrections)
    m.submodules.bank = bank = AccumulatorBank(
        cols=p.cols, depth=p.depth, term=array.sum, total=mesh.accumulator, family=p.family, maxima=p.networks
    )
    wait = fetch + mesh.array_latency - BANK_LEAD - 1
    m.d.comb += [
        array.a.eq(a),
        array.b.eq(b),
        array.load.eq(Delay(m, walker.load, "load", control=True)[fetch - 1]),
        array.pad.eq(Delay(m, walker.pad, "pad")[fetch]),
        array.swap.eq(Delay(m, walker.swap, "swap", control=True)[fetch]),
        bank.valid.eq(Delay(m, walker.visit, "visit")[wait]),
        *(getattr(bank, name).eq(Delay(m, value, name)[wait + 1 - controls_at]) for name, value in controls.items()),
        bank.terms.eq(array.sums),
    ]

    sums, reserved_at = new_stream(mesh.port("c").layout, "sums"), 2 + _WIRE
    way_back = _WIRE + p.networks
    promised = Delay(m, walker.visit & walker.final, "promised", control=True)[reserved_at - 1]
    space = queue_results(
        m,
        mesh,
        sums,
        [bank.totals[c] for c in range(p.cols)],
        reserve=promised,
        lead=fetch + mesh.sum_latency - reserved_at,
        flags={"last": Delay(m, walker.pass_end, "pass_end")[reserved_at - 1]},
        slack=reserved_at + way_back,
        min_depth=p.depth,
        lag=max(0, p.sum_lag - 1),
    )
    m.d.comb += walker.space.eq(Delay(m, space, "space", control=True)[way_back])
    return sums, promised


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


def _words(m: Module, p: EngineParams, sums: Any, taken: Any = None) -> Any:
    """With `taken`, they hold the beat that it was last high for."""
    words = [Signal(Int(32, p.result.signed).shape, name=f"sum_{c}") for c in range(p.cols)]
    m.d.comb += [word.eq(sums.payload.data[c]) for c, word in enumerate(words)]
    if not p.sum_lag:
        return Cat(words)
    return register(m, Cat(words), "sums", enable=None if taken is None else Delay(m, taken, "keep")[p.sum_lag - 1])
