"""A core on a board: its self-test at power-up, and then its streams on the UART.

rx ─▶ Receiver ─▶ Deframer ─▶ Inlet, one for each input ───▶┐
                     │ requests                             core ◀─▶ self-test ─▶ LEDs
tx ◀─ Transmitter ◀─ Framer ◀─ Replier ◀─ Outlet, for each ◀┘

The board speaks only when asked, and takes no request while it speaks. Time-outs and retries are the host's.
"""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, ClockDomain, ClockSignal, DomainRenamer, Module, Mux, ResetInserter, Signal
from amaranth.lib import wiring

from systolith.hdl.arith.pipeline import Delay, register
from systolith.hdl.integers import ceil_log
from systolith.hdl.shell import selftest
from systolith.hdl.shell.buffers import Inlet, Outlet, rom
from systolith.hdl.shell.frames import Deframer, Framer
from systolith.hdl.shell.linktest import LinkTester
from systolith.hdl.shell.params import FAILED, PASSED, STEP_CYCLES, TX, Feed, ShellParams
from systolith.hdl.shell.protocol import PATTERN_BYTES, Address
from systolith.hdl.shell.replier import Replier, Source
from systolith.hdl.shell.switch import Switch
from systolith.hdl.shell.uart import Receiver, Transmitter

_REQUESTS = (Address.IDENTIFY, Address.RESET, Address.POLL, Address.TEST)


class Shell(wiring.Component):
    """After the self-test the core is held in reset until a host has asked for one."""

    def __init__(self, params: ShellParams) -> None:
        self.params = params
        super().__init__(params.members)

    def elaborate(self, platform: Any) -> Module:
        m, p, pins = Module(), self.params, self.pins.payload.data
        m.submodules.receiver = receiver = Receiver(p.cycles_per_bit)
        m.submodules.deframer = deframer = Deframer()
        m.submodules.tester = tester = LinkTester()
        m.submodules.framer = framer = Framer()
        m.submodules.transmitter = transmitter = Transmitter(p.cycles_per_bit)
        wiring.connect(m, framer.bytes, transmitter.bytes)
        m.d.comb += [receiver.line.eq(self.rx.payload.data[0]), self.rx.ready.eq(1)]
        m.d.comb += [deframer.byte.eq(receiver.byte), deframer.came.eq(receiver.came)]
        m.d.comb += [pins[TX].eq(transmitter.line), self.pins.valid.eq(1)]

        pace = Signal(ceil_log(STEP_CYCLES))
        m.d.sync += pace.eq(pace + 1)
        step = register(m, pace == 0, "step")
        waiting = Signal(range(-1, p.cycles + 1), init=p.cycles)
        with m.If(~waiting[-1]):
            m.d.sync += waiting.eq(waiting - 1)
        testing = Delay(m, ~waiting[-1], "testing", control=True, init=1)

        heard, replier = deframer.heard, Replier()
        listening = register(m, ~testing[2] & ~replier.busy & framer.idle, "listening")
        start, asked, tag = _requests(m, heard, listening)
        started, resetting = Signal(), asked[Address.RESET] & replier.busy
        m.d.sync += started.eq(started | resetting)
        # The core leaves reset first, so that it is offered nothing while it is in it.
        restart = Delay(m, ~testing[2] & (~started | resetting), "restart", control=True, init=1)
        m.submodules.core = core = _reset_by(m, restart[2], "core", platform)(p.tested.component())
        restarted = _reset_by(m, restart[3], "streams", platform)

        def attach(buffer: Any) -> Any:
            m.submodules[f"buffer_{buffer.port.name}"] = restarted(buffer)
            wiring.connect(m, heard, buffer.heard)
            m.d.comb += [buffer.step.eq(step), buffer.testing.eq(testing[1])]
            return buffer

        polled, sources, wrong = asked[Address.POLL], [], []
        for port, feed in zip(p.tested.inputs, p.feeds, strict=True):
            inlet = attach(Inlet(p, port, feed if isinstance(feed, bytes) else b""))
            sources += [Source(inlet.address, polled, inlet.head), Source(inlet.address + 1, polled, inlet.tail)]
            beats = inlet.beats
            if isinstance(feed, Feed):
                m.submodules[f"switch_{port.name}"] = switch = restarted(Switch(port.layout, feed))
                m.d.comb += switch.testing.eq(testing[1])
                wiring.connect(m, beats, switch.linked)
                beats = switch.out
            wiring.connect(m, beats, getattr(core, port.name))
        for port, signature in zip(p.tested.outputs, p.signatures, strict=True):
            outlet = attach(Outlet(p, port))
            sources.append(Source(outlet.address, polled, outlet.tail, outlet.head, outlet.byte))
            wiring.connect(m, getattr(core, port.name), outlet.beats)
            m.d.comb += [outlet.listening.eq(listening), outlet.cursor.eq(replier.cursor)]
            if signature is not None:
                wrong.append(selftest.differs(m, outlet.beats, signature))
        with m.If(testing[2] & ~testing[1]):
            m.d.sync += [pins[FAILED].eq(Cat(wrong).any()), pins[PASSED].eq(~Cat(wrong).any())]

        wiring.connect(m, heard, tester.heard)
        m.d.sync += tester.advance.eq(replier.moved & asked[Address.TEST])
        identity = rom(m, p.identity, replier.cursor, p)
        sources += [
            Source(Address.IDENTITY, asked[Address.IDENTIFY], 0, len(p.identity), identity),
            Source(Address.STATE, ~asked[Address.TEST], Cat(pins[PASSED], started)),
            Source(Address.ERRORS, asked[Address.TEST], tester.errors),
            Source(Address.PATTERN, asked[Address.TEST], 0, PATTERN_BYTES, tester.byte),
            Source(register(m, _address(asked), "request"), 1, tag),
        ]
        replier.build(m, sources, framer, start=start, step=step)
        return m


def _reset_by(m: Module, reset: Any, name: str, platform: Any) -> Any:
    """Wraps a part so that `reset`, which is high in the shell's own reset too, resets it.

    In Verilog that is a domain of its own, which puts no gate on a net that crosses the chip. Amaranth's simulator
    would run such a domain a step late.
    """
    if platform is None:
        return ResetInserter(reset)
    m.domains += (domain := ClockDomain(name, local=True))
    m.d.comb += [domain.clk.eq(ClockSignal()), domain.rst.eq(reset)]
    return DomainRenamer(name)


def _requests(m: Module, heard: Any, listening: Any) -> tuple[Any, dict[Address, Any], Any]:
    """A pulse for each request taken, and the kind and the position of the latest. `TEST` alone may be damaged."""
    kinds = {kind: register(m, heard.address == kind, f"is_{kind.name.lower()}") for kind in _REQUESTS}
    known = register(m, Cat(kinds.values()).any(), "known")
    sound = (heard.good & known) | (heard.ended & kinds[Address.TEST])
    start = Delay(m, listening & sound, "start", control=True)[1]
    asked = {kind: register(m, now, f"asked_{kind.name.lower()}", enable=start) for kind, now in kinds.items()}
    return start, asked, register(m, heard.position, "tag", enable=start)


def _address(asked: dict[Address, Any]) -> Any:
    address: Any = 0
    for kind, chosen in asked.items():
        address |= Mux(chosen, int(kind), 0)
    return address
