"""The engine's memories, array, accumulator bank and result queue.

activations ──┐
              ├──▶ array ──▶ bank ──▶ queue ──▶ sums
weights ──────┘
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

from amaranth.hdl import Cat, Module, Signal

from systolith.hdl.arith.pipeline import Delay
from systolith.hdl.engine.memory import MEMORY_LATENCY, OperandMemory
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.engine.walker import Walker
from systolith.hdl.integers import Int
from systolith.hdl.stream.slot import new_stream
from systolith.hdl.systolic.bank import BANK_LEAD, AccumulatorBank
from systolith.hdl.systolic.results import queue_results
from systolith.hdl.systolic.ws_array import WeightStationaryArray

_WIRE = 1  # a register each way between the walker and the queue's credits, which may lie far apart


@dataclass(frozen=True)
class Datapath:
    activations: OperandMemory
    weights: OperandMemory
    walker: Walker
    sums: Any
    words: Any
    """The sums of a beat as 32-bit words."""
    promised: Any
    """A pulse for each beat of `sums`, three cycles after its handshake in the walker."""


def build_datapath(m: Module, p: EngineParams) -> Datapath:
    mesh, memory = p.mesh, partial(OperandMemory, family=p.family, single_port=p.single_port)
    m.submodules.activations = activations = memory(words=p.a_words, lanes=p.rows, skewed=False)
    m.submodules.weights = weights = memory(words=p.b_words, lanes=p.cols, skewed=True)
    m.submodules.walker = walker = Walker(p)
    m.submodules.array = array = WeightStationaryArray(mesh, b_skewed=True)
    m.submodules.bank = bank = AccumulatorBank(
        cols=p.cols, depth=p.depth, term=array.sum, total=p.accumulator, family=p.family
    )

    fetch = 1 + MEMORY_LATENCY  # cycles from a handshake in the walker until the array sees it
    wait = fetch + mesh.array_latency - BANK_LEAD - 1
    m.d.comb += [
        activations.read_address.eq(walker.a_address),
        weights.read_address.eq(walker.b_address),
        array.a.eq(Cat(activations.read_data[r][: p.a_bits] for r in range(p.rows))),
        array.b.eq(Cat(weights.read_data[c][: p.b_bits] for c in range(p.cols))),
        array.load.eq(Delay(m, walker.load, "load", control=True)[fetch]),
        array.pad.eq(Delay(m, walker.pad, "pad")[fetch]),
        array.swap.eq(Delay(m, walker.swap, "swap", control=True)[fetch]),
        bank.valid.eq(Delay(m, walker.visit, "visit")[wait]),
        bank.first.eq(Delay(m, walker.first, "first")[wait]),
        bank.row.eq(Delay(m, walker.row[: len(bank.row)], "row")[wait]),
        bank.terms.eq(array.sums),
    ]

    sums, reserved_at = new_stream(mesh.port("c").layout, "sums"), 2 + _WIRE
    promised = Delay(m, walker.visit & walker.final, "promised", control=True)[reserved_at - 1]
    space = queue_results(
        m,
        mesh,
        sums,
        [bank.totals[c] for c in range(p.cols)],
        reserve=promised,
        lead=fetch + mesh.sum_latency - reserved_at,
        flags={"last": Delay(m, walker.pass_end, "pass_end")[reserved_at - 1]},
        slack=reserved_at + _WIRE,
        min_depth=p.depth,
    )
    m.d.comb += walker.space.eq(Delay(m, space, "space", control=True)[_WIRE])
    words = [Signal(Int(32, p.result.signed).shape, name=f"sum_{c}") for c in range(p.cols)]
    m.d.comb += [word.eq(sums.payload.data[c]) for c, word in enumerate(words)]
    return Datapath(activations, weights, walker, sums, Cat(words), promised)
