"""A core that tests itself: pseudo-random beats in, and a signature of what comes out against the golden model's."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import wiring

from systolith.hdl.arith.pipeline import Delay, register
from systolith.hdl.integers import Int
from systolith.hdl.params import CoreParams, option
from systolith.hdl.shell.prbs import prbs
from systolith.hdl.stream.port import Port

SIGNATURE_MIN_BITS = 32
_COMPARED_AT_ONCE = 16


@dataclass(frozen=True)
class Feed:
    """What one input is sent: `packets` runs of `length` beats from the PRBS that begins with `start`."""

    packets: int
    length: int
    start: int


@dataclass(frozen=True, kw_only=True)
class SelfTestParams(CoreParams):
    """A self-test around one core. Its only stream is the verdict: one beat, 1 for a pass."""

    core: ClassVar[str] = "selftest"

    tested: CoreParams = option(None, "The core under test, which has one output.")
    feeds: tuple[Feed, ...] = option((), "One for each of its inputs.")
    signature: int = option(0, "The signature of the golden model's beats.")
    cycles: int = option(0, "How long to wait before comparing signatures.")

    @property
    def ports(self) -> tuple[Port, ...]:
        return (Port(name="verdict", direction="out", lanes=1, element=Int(1, signed=False), meaning="1 for a pass"),)

    def component(self) -> SelfTest:
        return SelfTest(self)


class SelfTest(wiring.Component):
    """The signature starts at 1. Each beat doubles it modulo x^n + x + 1 and is XORed in, so a missing one shows."""

    def __init__(self, params: SelfTestParams) -> None:
        self.params = params
        super().__init__({port.name: port.member for port in params.ports})

    def elaborate(self, platform: Any) -> Module:
        m, p = Module(), self.params
        m.submodules.core = core = p.tested.component()
        for port, feed in zip(p.tested.inputs, p.feeds, strict=True):
            _send(m, getattr(core, port.name), feed)

        (output,) = (getattr(core, port.name) for port in p.tested.outputs)
        beat, came = register(m, output.payload, "beat"), Delay(m, output.valid, "came", control=True)[1]
        signature = Signal(max(SIGNATURE_MIN_BITS, len(beat)), init=1)
        m.d.comb += output.ready.eq(1)
        with m.If(came):
            m.d.sync += signature.eq(signature.rotate_left(1) ^ signature[-1].shift_left(1) ^ beat)

        differing = signature ^ p.signature
        while len(differing) > 1:
            parts = (differing[i : i + _COMPARED_AT_ONCE].any() for i in range(0, len(differing), _COMPARED_AT_ONCE))
            differing = register(m, Cat(parts), "differing")

        waiting, told = Signal(range(-1, p.cycles + 1), init=p.cycles), Signal()
        with m.If(~waiting[-1]):
            m.d.sync += waiting.eq(waiting - 1)
        with m.Elif(self.verdict.ready):
            m.d.sync += told.eq(1)
        m.d.comb += [
            self.verdict.valid.eq(waiting[-1] & ~told),
            self.verdict.payload.data.eq(~differing),
            self.verdict.payload.last.eq(1),
        ]
        return m


def _send(m: Module, stream: Any, feed: Feed) -> None:
    # Both counters end at -1, so `last` and `valid` are sign bits.
    beats = Signal(range(-1, feed.length), init=feed.length - 2)
    packets = Signal(range(-1, feed.packets), init=feed.packets - 1)
    taken = stream.valid & stream.ready
    m.d.comb += [
        stream.valid.eq(~packets[-1]),
        stream.payload.last.eq(beats[-1]),
        stream.payload.data.eq(prbs(m, len(stream.payload.data.as_value()), feed.start, taken)),
    ]
    with m.If(taken & beats[-1]):
        m.d.sync += [beats.eq(feed.length - 2), packets.eq(packets - 1)]
    with m.Elif(taken):
        m.d.sync += beats.eq(beats - 1)
