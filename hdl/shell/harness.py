"""An exported core with a register on every port, so that place and route times the paths through its ports too."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, ClockSignal, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from systolith.hdl.arith.pipeline import register
from systolith.hdl.params import CoreParams
from systolith.hdl.stream.axis import axis_members, exported_instance


class TimingHarness(wiring.Component):
    """For timing only: the registers break the handshakes. It adds no LUT.

    With `few_pins`, for parts that have no out-of-context mode, the inputs are shifted in from one pin and the output
    registers are kept without a load.
    """

    def __init__(self, params: CoreParams, module: str, *, few_pins: bool) -> None:
        self.params, self.module, self.few_pins = params, module, few_pins
        self.core_ports = {"core_rst": In(1)} | axis_members(params)
        super().__init__({"serial": In(1), "shift": In(1)} if few_pins else self.core_ports)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        wires = {
            name: Signal(member.shape, name=f"{name}_q", reset_less=True) for name, member in self.core_ports.items()
        }
        inputs = [name for name, member in self.core_ports.items() if member.flow == In]
        if self.few_pins:
            # The enable keeps Yosys from merging these registers with the core's own delay lines.
            with m.If(self.shift):
                m.d.sync += Cat(wires[name] for name in inputs).eq(Cat(self.serial, *(wires[name] for name in inputs)))
        else:
            m.d.sync += [wires[name].eq(getattr(self, name)) for name in inputs]
        for name in (name for name in wires if name not in inputs):
            stored = register(m, wires[name], f"{name}_out")
            if self.few_pins:
                stored.attrs["keep"] = 1
            else:
                m.d.comb += getattr(self, name).eq(stored)
        wires |= {"clk": ClockSignal(), "rst": wires.pop("core_rst")}
        m.submodules.core = exported_instance(self.module, wires, self.params)
        return m
