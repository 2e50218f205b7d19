"""The output-stationary array: C(r,c) stays in PE(r,c), A moves right and B moves down.

          B(k,0)  ·
            ▼   B(k,1)        Term k reaches PE(r,c) r + c cycles after PE(0,0). So the PEs of a column
A(0,k) ──▶ PE ──▶ PE          finish one after another, each shows its sum for one cycle, and an OR tree
            ▼      ▼          collects them while the next tile is already being summed.
· A(1,k) ▶ PE ──▶ PE
"""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Module
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.accumulator import SumControl, accumulate, join_segments
from systolith.hdl.arith.pipeline import Delay
from systolith.hdl.arith.plan import sum_segments
from systolith.hdl.arith.tree import or_tree
from systolith.hdl.primitives.multiplier import Multipliers
from systolith.hdl.systolic.params import DRAIN_FAN_IN, MeshParams


class OutputStationaryArray(wiring.Component):
    """The PEs and their skew, with no back-pressure.

    C(r,c) is on `sums[c]` `array_latency + r + c` cycles after `last`, which implies `valid` and may come once
    in `rows` cycles.
    """

    def __init__(self, params: MeshParams) -> None:
        self.params = params
        super().__init__(
            {
                "a": In(data.ArrayLayout(params.a.shape, params.rows)),
                "b": In(data.ArrayLayout(params.b.shape, params.cols)),
                "valid": In(1),
                "last": In(1),
                "sums": Out(data.ArrayLayout(params.accumulator.shape, params.cols)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, p = Module(), self.params
        multipliers = Multipliers(m, platform, p.family, lut=p.style == "lut")
        a = [Delay(m, self.a[r], f"a_{r}") for r in range(p.rows)]
        b = [Delay(m, self.b[c], f"b_{c}") for c in range(p.cols)]
        valid, last = Delay(m, self.valid, "valid", control=True), Delay(m, self.last, "last", control=True)
        early = range(p.product_delay - 1, p.product_delay + p.rows + p.cols + len(sum_segments(p.accumulator)) - 3)
        wavefronts = [SumControl.after(m, valid[t], last[t], f"wave_{i}") for i, t in enumerate(early)]

        for c in range(p.cols):
            results = []
            for r in range(p.rows):
                at, name = p.operand_delay + r + c, f"pe_{r}_{c}"
                product = multipliers.multiply(a[r][at], b[c][at], f"{name}_product")
                results.append(accumulate(m, product, wavefronts[r + c :], p.accumulator, name).result)
            segments = enumerate(zip(*results, strict=True))
            drained = [or_tree(m, column, f"drain_{c}_{index}", fan_in=DRAIN_FAN_IN) for index, column in segments]
            m.d.comb += self.sums[c].eq(join_segments(m, drained, f"drained_{c}_"))
        return m
