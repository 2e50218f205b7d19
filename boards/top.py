"""A board's top level: the PLL, an exported shell, and the pads of its UART and LEDs."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import ClockSignal, Const, Elaboratable, Module, ResetSignal, Signal
from amaranth.lib import io

from systolith.boards.clocks import PllDomain, PllSetting
from systolith.hdl.shell.params import FAILED, PASSED, TX, ShellParams
from systolith.hdl.stream.axis import exported_instance


def _lights(platform: Any) -> dict[int, Any]:
    """The pads for a failure and for a pass: LEDs 0 and 1, or the red and green of an RGB one, or none."""
    if ("led", 0) in platform.resources and ("led", 1) in platform.resources:
        return {FAILED: platform.request("led", 0, dir="-"), PASSED: platform.request("led", 1, dir="-")}
    if ("rgb_led", 0) in platform.resources:
        colours = platform.request("rgb_led", 0, dir="-")
        return {FAILED: colours.r, PASSED: colours.g}
    return {}


class BoardTop(Elaboratable):
    def __init__(self, shell: ShellParams, module: str, clock: PllSetting) -> None:
        self.shell, self.module, self.clock = shell, module, clock

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.clock = clock = PllDomain(self.clock)
        m.domains.sync = clock.domain
        uart = platform.request("uart", 0, dir="-")
        m.submodules.rx = rx = io.Buffer("i", uart.rx)
        level, pins = Signal(8), Signal(self.shell.port("pins").wires["tdata"])
        m.d.comb += level.eq(rx.i)
        wires = {"clk": ClockSignal(), "rst": ResetSignal(), "m_axis_tdata": pins, "m_axis_tready": Const(1)}
        wires |= {"s_axis_tdata": level, "s_axis_tlast": Const(0), "s_axis_tvalid": Const(1)}
        m.submodules.shell = exported_instance(self.module, wires, self.shell)
        for lane, pad in ({TX: uart.tx} | _lights(platform)).items():
            m.submodules[f"pin_{lane}"] = buffer = io.Buffer("o", pad)
            m.d.comb += buffer.o.eq(pins[8 * lane])
        return m
