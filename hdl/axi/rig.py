"""A core with an AXI master, inside a memory model that is loaded and read through streams. For simulation.

host ──▶ ┌─ registers ──▶ core ─┐          So the same framing and the same simulators serve it as any other core.
         └───────▶ memory ◀─────┘ ──▶ memory, report
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, ClassVar

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import data, wiring

from systolith.hdl.axi.wires import Channel
from systolith.hdl.integers import Int, ceil_log
from systolith.hdl.params import CoreParams, option
from systolith.hdl.primitives.bulk import BulkMemory
from systolith.hdl.stream.port import Port, UserField
from systolith.hdl.stream.slot import buffer, fired

_BURSTS_IN_FLIGHT = 64
_DECODE_ERROR = 0b11


class Action(IntEnum):
    """What a beat of `host` does. Its value is in the low four bytes."""

    STORE = 0
    """The whole beat, at the pointer, which then moves on."""
    POINT = 1
    """At a word of the memory."""
    DUMP = 2
    """So many words from the pointer, on `memory`."""
    SET = 3
    GET = 4
    """A register, on `report`."""
    WAIT = 5
    """For the interrupt."""


@dataclass(frozen=True, kw_only=True)
class RigParams(CoreParams):
    """A core with the ports `m_axi`, `s_axil` and `irq`, and its memory."""

    core: ClassVar[str] = "rig"

    tested: CoreParams = option(None, "The core.")
    memory_bytes: int = option(1 << 24, "A power of two.")
    latency: int = option(
        32, "Cycles from a read's address to its first word, and from a write's last to its response."
    )

    @property
    def bus_bytes(self) -> int:
        return next(wire.bits for wire in self.tested.wires if wire.name == "m_axi_wstrb")

    @property
    def ports(self) -> tuple[Port, ...]:
        byte, user = Int(8, signed=False), (UserField("action", "", 3), UserField("register", "its offset", 8))
        return (
            Port(name="host", direction="in", lanes=self.bus_bytes, element=byte, meaning="an action", user=user),
            Port(name="memory", direction="out", lanes=self.bus_bytes, element=byte, meaning="a word"),
            Port(name="report", direction="out", lanes=1, element=Int(32, signed=False), meaning="a register"),
        )

    def component(self) -> Rig:
        return Rig(self)


class Rig(wiring.Component):
    """Reads and writes each move a word a clock, side by side. An address past the memory gets a decode error."""

    def __init__(self, params: RigParams) -> None:
        self.params = params
        super().__init__(params.members)

    def elaborate(self, platform: Any) -> Module:
        m, p = Module(), self.params
        m.submodules.core = core = p.tested.component()
        m.submodules.words = words = BulkMemory(word_bytes=p.bus_bytes, words=p.memory_bytes // p.bus_bytes)
        now = Signal(48)
        m.d.sync += now.eq(now + 1)
        self._serve_reads(m, core, words, now)
        self._serve_writes(m, core, words, now)
        self._serve_host(m, core, words)
        return m

    def _bursts(self, m: Module, channel: Channel, now: Any, step: Any, name: str) -> tuple[Any, Any, Any, Any]:
        """The oldest burst, and of its current beat: the word's address, whether it is last, and its response."""
        layout = data.StructLayout({"word": 32, "len": 8, "at": len(now)})
        into, bursts, _ = buffer(m, layout, _BURSTS_IN_FLIGHT, name)
        m.d.comb += [into.valid.eq(channel.valid), channel.ready.eq(into.ready), into.payload.at.eq(now)]
        m.d.comb += [
            into.payload.word.eq(channel.addr[ceil_log(self.params.bus_bytes) :]),
            into.payload.len.eq(channel.len),
        ]
        beat = Signal(8, name=f"{name}_beat")
        last = beat == bursts.payload.len
        m.d.comb += bursts.ready.eq(step & last)
        with m.If(step):
            m.d.sync += beat.eq(Mux(last, 0, beat + 1))
        outside = bursts.payload.word >= self.params.memory_bytes // self.params.bus_bytes
        return bursts, bursts.payload.word + beat, last, Mux(outside, _DECODE_ERROR, 0)

    def _serve_reads(self, m: Module, core: Any, words: BulkMemory, now: Any) -> None:
        r, step = Channel(core, "m_axi_r"), Signal(name="read_step")
        bursts, word, last, response = self._bursts(m, Channel(core, "m_axi_ar"), now, step, "reads")
        due = bursts.valid & (now + 1 >= bursts.payload.at + self.params.latency)
        m.d.comb += [step.eq(due & (r.ready | ~r.valid)), words.read.eq(step), words.read_address.eq(word)]
        m.d.comb += r.data.eq(words.read_data)
        with m.If(r.ready | ~r.valid):
            m.d.sync += [r.valid.eq(due), r.last.eq(last), r.resp.eq(response)]

    def _serve_writes(self, m: Module, core: Any, words: BulkMemory, now: Any) -> None:
        w, b = Channel(core, "m_axi_w"), Channel(core, "m_axi_b")
        bursts, word, last, response = self._bursts(m, Channel(core, "m_axi_aw"), now, fired(w), "writes")
        into, answers, _ = buffer(m, data.StructLayout({"resp": 2, "at": len(now)}), _BURSTS_IN_FLIGHT, "answers")
        m.d.comb += [
            w.ready.eq(bursts.valid & into.ready),
            words.write.eq(Mux(fired(w) & (response == 0), w.strb, 0)),
            words.write_address.eq(word),
            words.write_data.eq(w.data),
            into.valid.eq(fired(w) & last),
            into.payload.resp.eq(response),
            into.payload.at.eq(now),
            b.valid.eq(answers.valid & (now >= answers.payload.at + self.params.latency)),
            b.resp.eq(answers.payload.resp),
            answers.ready.eq(fired(b)),
        ]

    def _serve_host(self, m: Module, core: Any, words: BulkMemory) -> None:
        """The host uses the memory only while the core is idle."""
        aw, w, b, ar, r = (Channel(core, f"s_axil_{name}") for name in ("aw", "w", "b", "ar", "r"))
        host, beat = self.host, self.host.payload
        value, pointer, dumped, asked = beat.data.as_value()[:32], Signal(32), Signal(32), Signal()
        m.d.comb += [
            aw.addr.eq(beat.register),
            w.data.eq(value),
            w.strb.eq(-1),
            b.ready.eq(1),
            ar.addr.eq(beat.register),
            self.report.valid.eq(r.valid),
            self.report.payload.data.eq(r.data),
            self.report.payload.last.eq(1),
            r.ready.eq(self.report.ready),
            self.memory.payload.data.eq(words.read_data),
        ]
        m.d.sync += asked.eq((asked | fired(aw) | fired(ar)) & ~fired(host))
        room = self.memory.ready | ~self.memory.valid
        with m.If(room):
            m.d.sync += self.memory.valid.eq(0)
        with m.If(host.valid), m.Switch(beat.action):
            with m.Case(Action.STORE):
                m.d.comb += [words.write.eq(-1), words.write_address.eq(pointer), words.write_data.eq(beat.data)]
                m.d.comb += host.ready.eq(1)
                m.d.sync += pointer.eq(pointer + 1)
            with m.Case(Action.POINT):
                m.d.comb += host.ready.eq(1)
                m.d.sync += pointer.eq(value)
            with m.Case(Action.DUMP), m.If(room):
                m.d.comb += [
                    words.read.eq(1),
                    words.read_address.eq(pointer + dumped),
                    host.ready.eq(dumped + 1 == value),
                ]
                m.d.sync += [self.memory.valid.eq(1), self.memory.payload.last.eq(host.ready)]
                m.d.sync += dumped.eq(Mux(host.ready, 0, dumped + 1))
            with m.Case(Action.SET):
                m.d.comb += [aw.valid.eq(~asked), w.valid.eq(~asked), host.ready.eq(b.valid)]
            with m.Case(Action.GET):
                m.d.comb += [ar.valid.eq(~asked), host.ready.eq(fired(r))]
            with m.Case(Action.WAIT):
                m.d.comb += host.ready.eq(core.irq)
