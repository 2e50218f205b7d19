"""The output-stationary array: C(r,c) stays in PE(r,c), A moves right and B moves down.

          B(k,0)  ·
            ▼   B(k,1)        Term k reaches PE(r,c) r + c cycles after PE(0,0). So the PEs of a column
A(0,k) ──▶ PE ──▶ PE          finish one after another, and a multiplexer tree picks up each sum in
            ▼      ▼          the one cycle before the next tile's first term replaces it.
· A(1,k) ▶ PE ──▶ PE
"""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Module
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.accumulator import SumControl, accumulate, join_segments
from systolith.hdl.arith.pipeline import Delay
from systolith.hdl.arith.tree import select_one
from systolith.hdl.primitives.multiplier import Multipliers
from systolith.hdl.probes import probe
from systolith.hdl.systolic.element import probed_product
from systolith.hdl.systolic.params import MeshParams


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
        control = SumControl.of(m, self.valid, self.last, "term")
        # Tap c + 1 of a row's control is in step with the product in column c.
        rows = [control.branch(p.product_delay + r - 1, f"row_{r}") for r in range(p.rows)]

        for c in range(p.cols):
            sums = []
            for r in range(p.rows):
                name = f"pe_{r}_{c}"
                at = p.operand_delay + r + c
                product = probed_product(multipliers, a[r][at], b[c][at], name, at=at)
                product = Delay(m, product, f"{name}_product")[p.product_registers]
                sums.append(accumulate(m, product, rows[r], c + 1, p.accumulator, name))
                probe(f"{name}.sum", *sums[-1], at=p.product_delay + r + c + 1, kind=p.accumulator)
            drained = []
            for index, column in enumerate(zip(*sums, strict=True)):
                finished = [row.last[c + 2 + index] for row in rows]
                drained.append(select_one(m, column, finished, f"drain_{c}_{index}"))
            m.d.comb += self.sums[c].eq(join_segments(m, drained, f"drained_{c}_"))
        return m
