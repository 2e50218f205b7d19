"""The compact engine's memories, array, accumulator bank and result queue.

The array keeps its 8-bit operands, two to an iCE40 multiplier: padding reads as the zero point, and the compiler takes
the zero point's share of each sum off its bias.
"""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Module, Mux

from systolith.hdl.arith.pipeline import Delay, masked, register
from systolith.hdl.compact.array import BroadcastArray
from systolith.hdl.compact.drain import build_drain
from systolith.hdl.compact.memories import READ_LATENCY, Features, Weights
from systolith.hdl.compact.walker import A_ADDRESSED, B_ADDRESSED, CompactWalker
from systolith.hdl.engine.datapath import Datapath
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.engine.sequencer import Sequencer
from systolith.hdl.engine.sums import multiply, split_sums, sum_words


def build_compact(m: Module, platform: Any, p: EngineParams, sequencer: Sequencer) -> Datapath:
    weights, features = Weights(m, p), Features(m, p)
    m.submodules.walker = walker = CompactWalker(p)
    m.d.comb += [weights.read_address.eq(walker.b_address), features.read_address.eq(walker.a_address)]
    layer, fetch = walker.next_layer, B_ADDRESSED + READ_LATENCY
    maximum = register(m, walker.in_layer & layer.mode.maximum, "maximum")

    # An unsigned array, and the bank when it keeps maxima, take x + 128.
    raised, inside = maximum | (walker.in_layer & p.a_unsigned), Delay(m, walker.inside, "inside")[READ_LATENCY - 1]
    a = Cat(
        Mux(inside[r], byte, layer.limits.input_zero)[:8] ^ raised.shift_left(7) for r, byte in enumerate(features.pair)
    )
    a = Delay(m, a, "activations")[fetch - A_ADDRESSED - READ_LATENCY]
    shown = Delay(m, walker.shown, "shown")[READ_LATENCY]
    b = Cat(masked(weights.word.word_select(c, 8), shown[c]) for c in range(p.cols))
    controls = {"row": walker.row, "first": walker.first, "maximum": maximum}
    sums, promised = multiply(m, p, walker, BroadcastArray(p.mesh), a, b, controls, fetch=fetch, controls_at=1)

    layers, to_store, to_deliver = split_sums(m, sums, sequencer.in_layers)
    m.d.comb += sequencer.retired.eq(build_drain(m, platform, p, walker, to_store, weights, features))
    m.d.comb += sums.ready.eq(Mux(layers, to_store.ready, to_deliver.ready))
    return Datapath(features, weights, walker, to_deliver, sum_words(m, p, sums), promised & ~layers)
