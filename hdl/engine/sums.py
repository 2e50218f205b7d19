"""From an engine's operands to its stream of sums: the array, the accumulator bank and the result queue."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Module, Signal

from systolith.hdl.arith.pipeline import Delay, register
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.integers import Int
from systolith.hdl.stream.slot import new_stream
from systolith.hdl.systolic.bank import BANK_LEAD, AccumulatorBank
from systolith.hdl.systolic.params import bank_latency
from systolith.hdl.systolic.results import queue_results

_WIRE = 1  # a register each way between the walker and the queue's credits, which may lie far apart


def multiply(
    m: Module,
    p: EngineParams,
    walker: Any,
    array: Any,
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
    mesh, skewed, m.submodules.array = p.mesh, not p.compact, array
    m.submodules.bank = bank = AccumulatorBank(
        cols=p.cols,
        depth=p.depth,
        term=array.sum,
        total=mesh.accumulator,
        family=p.family,
        maxima=p.networks,
        skewed=skewed,
    )
    wait = fetch + array.latency - BANK_LEAD - 1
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
        lead=fetch + array.latency + bank_latency(mesh.accumulator) - reserved_at,
        flags={"last": Delay(m, walker.pass_end, "pass_end")[reserved_at - 1]},
        slack=reserved_at + way_back,
        min_depth=p.depth,
        skewed=skewed,
        lag=max(0, p.sum_lag - 1),
    )
    m.d.comb += walker.space.eq(Delay(m, space, "space", control=True)[way_back])
    return sums, promised


def split_sums(m: Module, sums: Any, in_layers: Any) -> tuple[Any, Any, Any]:
    """Whether the sums are a layer's, their stream if so, and their stream if not. The caller joins the `ready`s.

    The sequencer changes between layers and multiplies only when the queue is empty.
    """
    layers = register(m, in_layers, "draining_layers")
    to_store, to_deliver = (new_stream(sums.payload.shape(), name) for name in ("to_store", "to_deliver"))
    m.d.comb += [to_store.valid.eq(sums.valid & layers), to_deliver.valid.eq(sums.valid & ~layers)]
    m.d.comb += [to_store.payload.eq(sums.payload), to_deliver.payload.eq(sums.payload)]
    return layers, to_store, to_deliver


def sum_words(m: Module, p: EngineParams, sums: Any, taken: Any = None) -> Any:
    """With `taken`, they hold the beat that it was last high for."""
    words = [Signal(Int(32, p.result.signed).shape, name=f"sum_{c}") for c in range(p.cols)]
    m.d.comb += [word.eq(sums.payload.data[c]) for c, word in enumerate(words)]
    if not p.sum_lag:
        return Cat(words)
    return register(m, Cat(words), "sums", enable=None if taken is None else Delay(m, taken, "keep")[p.sum_lag - 1])
