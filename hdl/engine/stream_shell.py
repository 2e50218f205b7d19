"""The engine behind streams, for a board without external memory: the host sends blocks, and the sums stay on chip."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Array, Cat, Module, Mux, Signal, signed
from amaranth.lib import wiring

from systolith.hdl.arith.pipeline import Delay, masked, register
from systolith.hdl.engine.counters import in_ram
from systolith.hdl.engine.format import COUNTERS
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.engine.units import Units
from systolith.hdl.stream.queue import tokens
from systolith.hdl.stream.slot import fired


def attach_streams(m: Module, p: EngineParams, ports: Any, units: Units) -> None:
    decoder, sequencer, loader, datapath = units.decoder, units.sequencer, units.loader, units.datapath
    command, report, sums = ports.command, ports.report, datapath.sums
    wiring.connect(m, decoder.descriptor, sequencer.step)
    units.raise_faults(m, {})

    delivered = Delay(m, fired(sums), "delivered", control=True)[1]
    owed = tokens(
        m,
        initial=0,
        most=2 * max(p.depth, 64) if p.compact else 1 << 16,
        give=datapath.promised,
        take=delivered,
        name="owed",
    )
    # A beat is offered once its data has come.
    waited = Signal(p.sum_lag)
    m.d.sync += waited.eq(masked(Cat(1, waited), sums.valid & ~fired(sums)))
    m.d.comb += [
        ports.result.valid.eq(sums.valid & waited[-1:].all()),
        ports.result.payload.data.eq(datapath.words),
        ports.result.payload.last.eq(sums.payload.last),
        sums.ready.eq(ports.result.ready & waited[-1:].all()),
        sequencer.delivering.eq(owed),
        sequencer.results_free.eq(1),
    ]

    # The data of a load follows its descriptor. `left` counts a line's bytes down, and is negative at its last word.
    step, streaming = sequencer.step.payload, Signal()
    length, left = (Signal(signed(len(step.k) + 1), name=name, reset_less=True) for name in ("length", "bytes_left"))
    starting, word_bytes = Delay(m, sequencer.load, "starting", control=True)[1], Mux(loader.to_weights, p.cols, p.rows)
    word = streaming & command.valid
    with m.If(sequencer.load):
        m.d.sync += length.eq(step.k - 1)
    with m.If(starting | word):
        m.d.sync += left.eq(Mux(starting | left[-1], length, left) - word_bytes)
    m.d.sync += streaming.eq(starting | (streaming & ~(word & left[-1] & loader.last_line)))
    data = command.payload.data.as_value()
    m.d.comb += [
        loader.word.eq(word),
        loader.line_end.eq(left[-1]),
        datapath.activations.write_data.eq(data),
        datapath.weights.write_data.eq(data),
        decoder.words.payload.eq(data),
    ]

    ended = Signal(init=1)
    with m.If(fired(command)):
        m.d.sync += ended.eq(command.payload.last)
    index = Signal(range(1 + len(COUNTERS)))
    with m.FSM(name="host"):
        with m.State("IDLE"), m.If(command.valid):
            m.next = "START"
        with m.State("START"):
            m.d.comb += sequencer.start.eq(1)
            m.next = "RUN"
        with m.State("RUN"):
            decoding = loader.step.ready & ~sequencer.stopping
            m.d.comb += decoder.words.valid.eq(command.valid & decoding)
            m.d.comb += command.ready.eq(streaming | (decoding & decoder.words.ready))
            with m.If(sequencer.finished):
                m.next = "SKIP"
        with m.State("SKIP"):  # what is left of a list that had a fault
            skipping = (sequencer.fault != 0) & ~ended
            m.d.comb += command.ready.eq(skipping)
            with m.If(~skipping):
                m.next = "FETCH"
        with m.State("FETCH"):
            m.next = "REPORT"
        with m.State("REPORT"):
            m.d.comb += report.valid.eq(1)
            with m.If(report.ready):
                m.d.sync += index.eq(Mux(report.payload.last, 0, index + 1))
                with m.If(report.payload.last):
                    m.next = "IDLE"
                with m.Else():
                    m.next = "FETCH"
    if in_ram(p):
        m.d.comb += sequencer.chosen.eq(index)
        value = sequencer.counter | masked(sequencer.fault, index == 0)
    else:
        value = register(m, Array([sequencer.fault, *sequencer.counters])[index], "reported")
    m.d.comb += [report.payload.data.eq(value), report.payload.last.eq(index == len(COUNTERS))]
