"""A top module for `--waves`: the core's ports, with the expected output beside each real one."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from systolith.hdl.params import CoreParams
from systolith.hdl.stream.axis import axis_members, clock_names, exported_instance
from systolith.hdl.stream.port import axis_prefix


def expected_name(signal: str) -> str:
    """A name that sorts beside the real signal's."""
    return f"{signal}_expected"


class WavesTop(wiring.Component):
    def __init__(self, params: CoreParams, module: str, *, reset_low: bool) -> None:
        self.params, self.module = params, module
        self.core_ports = {name: In(1) for name in clock_names(reset_low)} | axis_members(params)
        expected = {
            expected_name(f"{axis_prefix(port, params.ports)}_{wire}"): In(bits)
            for port in params.outputs
            for wire, bits in port.wires.items()
        }
        super().__init__(self.core_ports | expected)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        wires = {name: getattr(self, name) for name in self.core_ports}
        m.submodules.core = exported_instance(self.module, wires, self.params)
        return m
