"""The `tree` core: one dot product of `size` terms a clock, between the mesh's handshakes.

a[0] x[0]  a[1] x[1]  a[2] x[2]      A register follows every level, and each level is a bit wider than the last.
   (*)        (*)        (*)         A row longer than the tree comes in pieces. With x held, their sums meet in the
    └── (+) ───┘          │          weight-stationary mesh's accumulator bank; with x broadcast, in one accumulator.
         └───── (+) ──────┘
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Cat, Module
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.accumulator import SumControl, accumulate, join_segments
from systolith.hdl.arith.pipeline import Delay, register
from systolith.hdl.arith.tree import AdderTree
from systolith.hdl.primitives.multiplier import Multipliers
from systolith.hdl.probes import probe
from systolith.hdl.systolic.element import probed_product, stationary_weight
from systolith.hdl.systolic.guards import too_long
from systolith.hdl.systolic.line_params import TreeMesh
from systolith.hdl.systolic.mesh import Mesh


def _operands(p: TreeMesh) -> dict[str, Any]:
    return {"a": In(data.ArrayLayout(p.a.shape, p.size)), "b": In(data.ArrayLayout(p.b.shape, p.size))}


def _dot_product(m: Module, platform: Any, p: TreeMesh, a: Any, x: Sequence[Any]) -> Any:
    """The sum, `dot_delay` cycles after the beat `a`. `x` comes `operand_delay` cycles after it."""
    multipliers = Multipliers(m, platform, p.family, lut=p.style == "lut")
    m.submodules.adders = adders = AdderTree(count=p.size, term=p.element_multiplier.product)
    for lane in range(p.size):
        name, element = f"pe_{lane}", Delay(m, a[lane], f"a_{lane}")[p.operand_delay]
        product = probed_product(multipliers, element, x[lane], name, at=p.operand_delay)
        m.d.comb += adders.terms[lane].eq(Delay(m, product, f"{name}_product")[p.product_registers])
        probe(f"{name}.sum", adders.terms[lane], at=p.product_delay)
    for level, sums in enumerate(adders.levels, start=1):
        for index, value in enumerate(sums):
            probe(f"adder_{level}_{index}.sum", value, at=p.product_delay + level)
    return adders.total


class HeldTree(wiring.Component):
    """Takes the place of a one-row `WeightStationaryArray`, with its ports and timing. One row needs no `pad`."""

    def __init__(self, params: TreeMesh) -> None:
        self.params, self.sum = params, params.dot
        control = {name: In(1) for name in ("load", "pad", "swap")}
        super().__init__(_operands(params) | control | {"sums": Out(data.ArrayLayout(self.sum.shape, 1))})

    def elaborate(self, platform: Any) -> Module:
        m, p = Module(), self.params
        load = Delay(m, self.load, "load", control=True)[1]
        swap = Delay(m, self.swap, "swap", control=True)[p.operand_delay]
        buses = [register(m, self.b[lane], f"bus_{lane}") for lane in range(p.size)]
        x = [stationary_weight(m, bus, load, swap, f"x_{lane}") for lane, bus in enumerate(buses)]
        m.d.comb += self.sums[0].eq(_dot_product(m, platform, p, self.a, x))
        return m


class BroadcastTree(wiring.Component):
    """Takes the place of a 1x1 `OutputStationaryArray`, with its ports and timing."""

    def __init__(self, params: TreeMesh) -> None:
        self.params = params
        sums = Out(data.ArrayLayout(params.accumulator.shape, 1))
        super().__init__(_operands(params) | {"valid": In(1), "last": In(1), "sums": sums})

    def elaborate(self, platform: Any) -> Module:
        m, p = Module(), self.params
        x = [Delay(m, self.b[lane], f"x_{lane}")[p.operand_delay] for lane in range(p.size)]
        control = SumControl.of(m, self.valid, self.last, "term")
        segments = accumulate(m, _dot_product(m, platform, p, self.a, x), control, p.dot_delay, p.accumulator, "row")
        probe("total_0.sum", *segments, at=p.dot_delay + 1, kind=p.accumulator)
        m.d.comb += self.sums[0].eq(join_segments(m, segments, "row_"))
        return m


class Tree(Mesh):
    """y = A x on the streams `a`, `b` and `c`. `TreeParams.component` makes one, and `protocol` says what to send."""

    params: TreeMesh

    def array(self) -> Any:
        return HeldTree(self.params) if self.params.dataflow == "ws" else BroadcastTree(self.params)

    def overlong(self, m: Module, valid: Any, last: Any) -> Any:
        """Where `max_k` ends within a piece of x, that piece is too long if it has more than zeros beyond the end."""
        size = self.params.size
        pieces, rest = divmod(self.params.longest_k, size)
        past_whole_pieces = too_long(m, pieces, valid, last)
        if not rest:
            return past_whole_pieces
        beyond = register(m, Cat(self.b.payload.data[lane].any() for lane in range(rest, size)), "beyond")
        spilled = register(m, beyond.any(), "spilled", enable=valid & last)
        return too_long(m, pieces + 1, valid, last) | (past_whole_pieces & spilled)
