"""The engine behind an AXI4 master, which fetches its descriptors and operands and writes its results."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, ResetInserter, Signal
from amaranth.lib import data, wiring

from systolith.hdl.arith.pipeline import Delay, register
from systolith.hdl.axi.lines import COUNT_BITS
from systolith.hdl.axi.master import Reader, read_blocks, write_blocks
from systolith.hdl.axi.registers import lite_slave
from systolith.hdl.axi.regroup import regroup
from systolith.hdl.axi.wires import Channel
from systolith.hdl.engine import format
from systolith.hdl.engine.blocker import Blocker
from systolith.hdl.engine.blocking import Blocking
from systolith.hdl.engine.format import DESCRIPTOR_BYTES, Fault, Kind, Register
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.engine.units import Units
from systolith.hdl.network.format import LAYER_FIELDS
from systolith.hdl.stream.slot import buffer, fired, new_stream, slot

_RESULTS_IN_FLIGHT = 8  # multiplies whose results are not yet written


def attach_axi(m: Module, p: EngineParams, ports: Any, units: Units, blocking: Blocking | None = None) -> None:
    """`blocking` is for units that are not the engine's own."""
    blocking = blocking or Blocking.of(p)
    aw, w, b, ar, r = (Channel(ports, f"m_axi_{name}") for name in ("aw", "w", "b", "ar", "r"))
    m.submodules.blocker = blocker = ResetInserter(units.sequencer.finished)(Blocker(p, blocking))
    wiring.connect(m, units.decoder.descriptor, blocker.descriptor)
    wiring.connect(m, blocker.step, units.sequencer.step)

    pause = Signal(max(1, p.axi_bits // 8 // min(4, p.rows, p.cols) - 1), name="pause")
    reader, current = read_blocks(m, ar, r, pause), Signal(32, name="current")
    _read(m, p, units, reader, pause, current, _registers(m, blocking, ports, units, current))
    write_failed = _write(m, p, blocking, units, aw, w, b)
    units.raise_faults(m, {Fault.WRITE_ERROR: write_failed, Fault.READ_ERROR: reader.failed})


def _registers(m: Module, blocking: Blocking, ports: Any, units: Units, current: Any) -> Any:
    """Returns the `LIST` register."""
    sequencer, (rows, cols) = units.sequencer, blocking.grid
    first, enabled, done = Signal(32, name="list"), Signal(name="interrupt_enable"), Signal(name="done")
    busy = Signal()
    readable: dict[int, Any] = {
        Register.CONTROL: Cat(Const(0), enabled),
        Register.STATUS: Cat(busy, done) | sequencer.fault.shift_left(format.FAULT_SHIFT),
        Register.LIST: first,
        Register.CURRENT: current,
        Register.SHAPE: cols << 16 | rows,
    }
    for index, counter in enumerate(sequencer.counters):
        readable |= {Register.COUNTERS + 8 * index: counter[:32], Register.COUNTERS + 8 * index + 4: counter[32:]}
    write = lite_slave(m, ports, "s_axil", readable, (Register.CONTROL, Register.STATUS, Register.LIST))

    for byte in range(4):
        with m.If(write.to[Register.LIST][byte]):
            m.d.sync += first.word_select(byte, 8).eq(write.data.word_select(byte, 8))
    with m.If(write.to[Register.CONTROL][0]):
        m.d.sync += enabled.eq((write.data & format.INTERRUPT_ENABLE) != 0)
    start = write.to[Register.CONTROL][0] & ((write.data & format.START) != 0) & ~busy
    with m.If(start | (write.to[Register.STATUS][0] & ((write.data & format.DONE) != 0))):
        m.d.sync += done.eq(0)
    with m.If(Delay(m, sequencer.finished, "counted", control=True)[2]):
        m.d.sync += [done.eq(1), busy.eq(0)]
    with m.If(start):
        m.d.sync += busy.eq(1)
    m.d.sync += [sequencer.start.eq(start), ports.irq.eq(done & enabled)]
    return first


def _read(m: Module, p: EngineParams, units: Units, reader: Reader, pause: Any, current: Any, first: Any) -> None:
    """The reader does one thing at a time: a load, or the fetch of the next descriptor."""
    decoder, sequencer, loader, datapath = units.decoder, units.sequencer, units.loader, units.datapath
    step, block, fetching = sequencer.step.payload, reader.blocks.payload, sequencer.fetching

    # A descriptor is fetched once the last step of the one before has started, so `current` is where a fault arose.
    wanted, fetch = Signal(name="wanted"), Signal(name="fetch")
    with m.If(fired(decoder.descriptor) | sequencer.start):
        m.d.sync += wanted.eq(1)
    pointer, extending = Signal(32, name="pointer", reset_less=True), Signal(name="extending")
    length = register(m, Mux(decoder.extended, 4 * len(LAYER_FIELDS), DESCRIPTOR_BYTES), "fetch_bytes")
    m.d.sync += fetch.eq(decoder.extended)
    with m.If(wanted & sequencer.running & ~sequencer.stopping & ~sequencer.step.valid & loader.step.ready):
        m.d.sync += [wanted.eq(0), fetch.eq(1), fetching.eq(1), current.eq(pointer)]
    with m.If(decoder.extended):
        m.d.sync += extending.eq(1)
    with m.If(sequencer.start | fetch):
        m.d.sync += pointer.eq(Mux(fetch, pointer + length, first))
    m.d.comb += [
        reader.blocks.valid.eq(fetch | sequencer.load),
        block.address.eq(Mux(fetch, pointer, step.c)),
        block.stride.eq(step.c_stride),
        block.lines.eq(Mux(fetch, 1, step.m)),
        block.bytes.eq(Mux(fetch, length, step.k)),
    ]

    targets = {
        "descriptor_word": (fetching, 4),
        "a_word": (~fetching & ~loader.to_weights, p.rows),
        "b_word": (~fetching & loader.to_weights, p.cols),
    }
    words, gaps = [], Const(0)
    for name, (selected, size) in targets.items():
        selected = register(m, selected, f"for_{name}")
        words.append(regroup(m, reader.words, selected, size, name))
        gaps |= selected.replicate(max(0, p.axi_bits // 8 // size - 1))
    m.d.sync += pause.eq(gaps)
    descriptor, a, b = words
    with m.If(descriptor.valid & descriptor.payload.last):
        m.d.sync += [fetching.eq(extending), extending.eq(0)]
    m.d.comb += [
        decoder.words.valid.eq(descriptor.valid),
        decoder.words.payload.eq(descriptor.payload.data),
        datapath.activations.write_data.eq(a.payload.data),
        datapath.weights.write_data.eq(b.payload.data),
        loader.word.eq(a.valid | b.valid),
        loader.line_end.eq(Mux(a.valid, a.payload.last, b.payload.last)),
    ]


def _write(m: Module, p: EngineParams, blocking: Blocking, units: Units, aw: Any, w: Any, b: Any) -> Any:
    """Each panel of a multiply's results is one block for the writer. Returns the pulse of a bus error."""
    sequencer, datapath, step = units.sequencer, units.datapath, units.sequencer.step.payload
    # Sums that were read from outside the memories are wrong, and so are those that follow them.
    muted = register(m, sequencer.fault == Fault.OUT_OF_RANGE, "muted")
    writer = write_blocks(
        m,
        aw,
        w,
        b,
        p.family,
        beats=datapath.sums,
        value=datapath.words,
        lag=p.sum_lag,
        promised=datapath.promised,
        muted=muted,
        whole_lines=blocking.whole_lines,
    )

    layout = data.StructLayout({"c": 32, "c_stride": 32, "m": COUNT_BITS, "n": COUNT_BITS})
    into, results, waiting = buffer(m, layout, _RESULTS_IN_FLIGHT, "results")
    m.d.comb += [
        into.valid.eq(sequencer.multiply & (step.control.kind == Kind.MULTIPLY) & ~step.control.hold),
        *(into.payload[f].eq(step[f]) for f, _ in layout),
    ]

    panels = new_stream(layout, "panel")  # `n` counts the columns that are left
    panel, block, width = panels.payload, writer.blocks.payload, blocking.panel
    final = panel.n <= width
    with slot(m, panels, writer.blocks):
        m.d.sync += [block.address.eq(panel.c), block.stride.eq(panel.c_stride), block.lines.eq(panel.m)]
        m.d.sync += block.bytes.eq(Mux(final, panel.n[: width.bit_length()], width).shift_left(2))
    m.d.comb += results.ready.eq(~panels.valid)
    with m.If(~panels.valid):
        m.d.sync += [panels.valid.eq(results.valid), panel.eq(results.payload)]
    with m.Elif(panels.ready):
        m.d.sync += [panels.valid.eq(~final), panel.n.eq(panel.n - width), panel.c.eq(panel.c + 4 * width)]

    m.d.sync += [
        sequencer.results_free.eq(into.ready),
        sequencer.delivering.eq((waiting != 0) | panels.valid | writer.blocks.valid | writer.busy),
    ]
    return writer.failed
