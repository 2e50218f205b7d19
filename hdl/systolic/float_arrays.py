"""The floating-point arrays. Each takes the place of an integer array, with its ports.

a[0] ──▶ PE ──▶ PE          B(r,c) stays in PE(r,c) and A moves right, as with integers. But an adder takes seven
a[1] ──▶ PE ──▶ PE          cycles, so a sum that went from PE to PE would need A and B skewed by seven cycles a
         (+)    (+)         row. A column's adders form a tree instead: as many adders, no skew between the rows,
       sums[0] · sums[1]    and less rounding error.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Module
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.pipeline import Delay, register, register_or_zero
from systolith.hdl.floats.format import ACCUMULATOR_LATENCY, ADDER_LATENCY, FP32
from systolith.hdl.floats.multiplier import float_product
from systolith.hdl.floats.sums import register_or_identity, running_sum, sum_levels
from systolith.hdl.probes import probe
from systolith.hdl.systolic.element import stationary_weight
from systolith.hdl.systolic.params import MeshParams


def _data_ports(p: MeshParams) -> dict[str, Any]:
    operands = {port.name: In(data.ArrayLayout(port.element.shape, port.lanes)) for port in p.inputs}
    return operands | {"sums": Out(data.ArrayLayout(FP32.shape, p.cols))}


def _dot_product(m: Module, p: MeshParams, a: Sequence[Any], b: Sequence[Any], col: int) -> Any:
    """A column's multipliers and adders. Its operands come `operand_delay + col` cycles after their beat."""
    products = []
    for lane, pair in enumerate(zip(a, b, strict=True)):
        products.append(float_product(m, p.float_multiplier, *pair, f"pe_{lane}_{col}"))
        for side, operand in zip("ab", pair, strict=True):
            probe(f"pe_{lane}_{col}.{side}", operand, at=p.operand_delay + col)
    levels = sum_levels(m, products, f"adder_{col}")
    for level, sums in enumerate(levels):
        for index, value in enumerate(sums):
            unit = f"adder_{level}_{index}" if level else f"pe_{index}"
            probe(f"{unit}_{col}.sum", value, at=p.product_delay + col + level * ADDER_LATENCY)
    return levels[-1][0]


class HeldFloats(wiring.Component):
    """A `WeightStationaryArray`, or the one column of a tree, which loads all of its lanes as one row.

    A padding row multiplies +0 by -0, whatever its lane of `a` holds: a zero weight alone would not stop a NaN.
    """

    def __init__(self, params: MeshParams) -> None:
        self.params, self.sum = params, FP32
        super().__init__(_data_ports(params) | {"load": In(params.rows), "pad": In(1), "swap": In(1)})

    def elaborate(self, platform: Any) -> Module:
        m, p = Module(), self.params
        assert p.floats
        load, swap = Delay(m, self.load, "load", control=True), Delay(m, self.swap, "swap", control=True)
        pad, lanes = Delay(m, self.pad, "pad"), len(self.a) // p.rows

        # These marks run a cycle ahead of column 0's weights, as they act on the register before it.
        padding = [stationary_weight(m, pad[0], load[0][r], swap[1], f"padding_{r}") if r else 0 for r in range(p.rows)]
        a = []
        for lane, element in enumerate(self.a):
            taken = register(m, element, f"a_{lane}_taken")
            a.append(Delay(m, register_or_zero(m, taken, padding[lane // lanes], f"a_{lane}"), f"a_{lane}"))

        for c in range(p.cols):
            skewed = {f"bus_{i}": Delay(m, self.b[i], f"b_{i}")[c] for i in range(c * lanes, (c + 1) * lanes)}
            buses = [register_or_identity(m, value, pad[c], name, kind=p.floats) for name, value in skewed.items()]
            weights = [
                stationary_weight(m, bus, load[c + 1][r], swap[p.operand_delay + c], f"w_{r * lanes + i}_{c}")
                for r in range(p.rows)
                for i, bus in enumerate(buses)
            ]
            m.d.comb += self.sums[c].eq(_dot_product(m, p, [line[c] for line in a], weights, c))
        return m


class StreamedFloats(wiring.Component):
    """A 1x1 `OutputStationaryArray`: a PE, or a tree whose x is broadcast."""

    def __init__(self, params: MeshParams) -> None:
        self.params = params
        super().__init__(_data_ports(params) | {"valid": In(1), "last": In(1)})

    def elaborate(self, platform: Any) -> Module:
        m, p = Module(), self.params
        a, b = (
            [Delay(m, element, f"{name}_{lane}")[p.operand_delay] for lane, element in enumerate(operands)]
            for name, operands in (("a", self.a), ("b", self.b))
        )
        at = p.array_latency - ACCUMULATOR_LATENCY
        valid, last = (Delay(m, mark, mark.name, control=True)[at] for mark in (self.valid, self.last))
        m.d.comb += self.sums[0].eq(running_sum(m, _dot_product(m, p, a, b, 0), valid, last, "row"))
        probe("total_0.sum", self.sums[0], at=p.array_latency)
        return m
