"""A board's top level: the PLL, an exported self-test, and its verdict on the LEDs."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import ClockSignal, Const, Elaboratable, Module, ResetSignal, Signal
from amaranth.lib import io, wiring
from amaranth.lib.wiring import In, Out

from systolith.boards.clocks import PllDomain, PllSetting
from systolith.hdl.shell.selftest import SelfTestParams
from systolith.hdl.stream.axis import exported_instance


class Lights(wiring.Component):
    """Holds the verdict. Both are dark until it comes."""

    def __init__(self) -> None:
        super().__init__({"valid": In(1), "verdict": In(1), "failed": Out(1), "passed": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        with m.If(self.valid):
            m.d.sync += [self.passed.eq(self.verdict), self.failed.eq(~self.verdict)]
        return m


class BoardTop(Elaboratable):
    """LED 0 lights for a failure and LED 1 for a pass."""

    def __init__(self, test: SelfTestParams, module: str, clock: PllSetting) -> None:
        self.test, self.module, self.clock = test, module, clock

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.clock = clock = PllDomain(self.clock)
        m.domains.sync = clock.domain
        m.submodules.lights = lights = Lights()
        verdict = Signal(8)
        wires = {"m_axis_tdata": verdict, "m_axis_tvalid": lights.valid, "m_axis_tready": Const(1)}
        m.submodules.test = exported_instance(
            self.module, wires | {"clk": ClockSignal(), "rst": ResetSignal()}, self.test
        )
        m.d.comb += lights.verdict.eq(verdict[0])
        for number, lit in enumerate((lights.failed, lights.passed)):
            m.submodules[f"led_{number}"] = led = io.Buffer("o", platform.request("led", number, dir="-"))
            m.d.comb += led.o.eq(lit)
        return m
