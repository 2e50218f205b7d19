"""The compact engine's array. It is so small that one wire reaches every PE, so nothing is skewed."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Module
from amaranth.lib import wiring

from systolith.hdl.arith.pipeline import Delay, masked, register
from systolith.hdl.primitives.multiplier import Multipliers
from systolith.hdl.systolic.element import stationary_weight
from systolith.hdl.systolic.params import MeshParams
from systolith.hdl.systolic.ws_array import array_ports


class BroadcastArray(wiring.Component):
    """As `WeightStationaryArray`, but all of `b` comes with `load`, and all `sums` come `latency` cycles after `a`."""

    def __init__(self, params: MeshParams) -> None:
        self.params, self.sum = params, params.a.times(params.b, params.rows)
        self.latency = 2 + params.multiplier_latency
        super().__init__(array_ports(params, self.sum))

    def elaborate(self, platform: Any) -> Module:
        m, p = Module(), self.params
        multipliers = Multipliers(m, platform, p.family, lut=p.style == "lut")
        swap, a = Delay(m, self.swap, "swap", control=True)[1], [register(m, lane, "a") for lane in self.a]
        for c in range(p.cols):
            bus = masked(self.b[c], ~self.pad).as_signed()
            weights = (stationary_weight(m, bus, self.load[r], swap, f"w_{r}_{c}") for r in range(p.rows))
            products = [multipliers.multiply(a[r], weight, f"pe_{r}_{c}") for r, weight in enumerate(weights)]
            m.d.comb += self.sums[c].eq(register(m, sum(products[1:], products[0]), f"sum_{c}", kind=self.sum))
        return m
