"""The `engine` core.

    descriptors ──▶ decoder ──▶ sequencer ──▶ loader ──▶ memories ──▶ array ──▶ bank ──▶ results
                                    └───────▶ walker ───────┘

Descriptors, operands and results come and go over AXI4 (`axi_shell`) or over streams (`stream_shell`).
"""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Module
from amaranth.lib import wiring

from systolith.hdl.engine.axi_shell import attach_axi
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.engine.stream_shell import attach_streams
from systolith.hdl.engine.units import build_units


class Engine(wiring.Component):
    """Runs lists of descriptors. Its ports are `params.ports` and `params.wires`."""

    def __init__(self, params: EngineParams) -> None:
        self.params = params
        super().__init__(params.members)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        attach = attach_axi if self.params.axi_bits else attach_streams
        attach(m, self.params, self, build_units(m, platform, self.params))
        return m
