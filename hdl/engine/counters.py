"""The counters of a run's cycles, one for each cause."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import data, memory
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.pipeline import Delay, masked, register
from systolith.hdl.engine.format import CAUSES, COUNTER_BITS, COUNTERS
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.integers import ceil_log


def in_ram(p: EngineParams) -> bool:
    """Over streams they are read one at a time, so the compact engine keeps them in a RAM behind one adder."""
    return p.compact and not p.axi_bits


def counter_ports(p: EngineParams) -> dict[str, Any]:
    """After a run, `counter` is number `chosen` of a cycle ago. They count from 1, and number 0 is always 0."""
    if in_ram(p):
        return {"chosen": In(ceil_log(1 + len(CAUSES))), "counter": Out(COUNTER_BITS)}
    return {"counters": Out(data.ArrayLayout(COUNTER_BITS, len(COUNTERS)))}


def count_causes(m: Module, sequencer: Any, holds: dict[str, Any], running: Any) -> None:
    """While `running`, each cycle goes to the first cause that `holds`."""
    p, clear = sequencer.params, Delay(m, sequencer.start, "clear", control=True)[1]
    if in_ram(p):
        m.d.comb += sequencer.counter.eq(_tally(m, list(_claims(m, holds, running)), clear, sequencer.chosen))
        return
    for index, (cause, claimed) in enumerate(zip(CAUSES, _claims(m, holds, running), strict=True)):
        count = Signal(COUNTER_BITS, name=f"count_{cause}")
        with m.If(claimed):
            m.d.sync += count.eq(count + 1)
        with m.If(clear):
            m.d.sync += count.eq(0)
        m.d.comb += sequencer.counters[index].eq(count)
    if p.networks and not p.compact:
        still = Signal(COUNTER_BITS, name="count_still")
        m.d.sync += still.eq(Mux(clear, 0, still + sequencer.still))
        m.d.comb += sequencer.counters[COUNTERS.index("still")].eq(still)


def _claims(m: Module, holds: dict[str, Any], unclaimed: Any) -> Iterator[Any]:
    for cause in CAUSES:
        yield register(m, unclaimed & holds[cause], f"is_{cause}")
        unclaimed &= ~holds[cause] if cause != "sequencing" else 0


def _tally(m: Module, claims: list[Any], clear: Any, chosen: Any) -> Any:
    """A word that this run has not `touched` reads as 0."""
    counting, touched = Cat(claims).any(), Signal(len(claims), name="touched")
    m.d.sync += touched.eq(masked(touched | Cat(claims), ~clear))
    claimed = Cat(Cat(c for i, c in enumerate(claims, 1) if i >> bit & 1).any() for bit in range(len(chosen)))
    at = Mux(counting, claimed, chosen)
    m.submodules.counts = counts = memory.Memory(shape=COUNTER_BITS, depth=1 << len(chosen), init=[])
    writer = counts.write_port()
    reader = counts.read_port(transparent_for=[writer])
    count = masked(reader.data, register(m, Cat(0, touched).bit_select(at, 1), "counted_before"))
    m.d.comb += [reader.addr.eq(at), writer.data.eq(count + 1)]
    m.d.comb += [writer.addr.eq(register(m, at, "counting_at")), writer.en.eq(register(m, counting, "counting"))]
    return count
