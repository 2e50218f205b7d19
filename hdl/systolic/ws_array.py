"""The weight-stationary array: B(r,c) stays in PE(r,c), A moves right and partial sums move down.

    a[0] ────▶ PE ──▶ PE          A tile loads a row a clock into the shadows, over one skewed bus per column.
                ▼      ▼          `swap` then travels with the same wavefront as the data, so every PE changes
    a[1] · ──▶ PE ──▶ PE          weights between the same two rows of A, and no cycle is lost.
                ▼      ▼
             sums[0] · sums[1]

With Winograd multipliers a PE holds two rows of B, and corrections enter at the top and the bottom of each column.
PEs that `max_dsps` leaves without a DSP take the weight that they recode from a second bus, which has its bias added.
"""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Module
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.pipeline import Delay, register, register_or_zero
from systolith.hdl.arith.recoded import add_with_carry
from systolith.hdl.integers import Int
from systolith.hdl.primitives.multiplier import Multipliers
from systolith.hdl.probes import probe
from systolith.hdl.systolic.corrections import activation_correction, weight_corrections
from systolith.hdl.systolic.element import lut_product, probed_product, stationary_weight, winograd_product
from systolith.hdl.systolic.params import MeshParams


def array_ports(p: MeshParams, total: Int) -> dict[str, Any]:
    return {
        "a": In(data.ArrayLayout(p.a.shape, p.rows)),
        "b": In(data.ArrayLayout(p.b.shape, p.cols)),
        "load": In(p.rows),
        "pad": In(1),
        "swap": In(1),
        "sums": Out(data.ArrayLayout(total.shape, p.cols)),
    }


class WeightStationaryArray(wiring.Component):
    """The PEs and their skew, with no back-pressure.

    Bit r of `load` takes `b`, or zeros if `pad` is high, as row r of the next tile. Rows load in order, each once,
    from the cycle after a swap. `swap` may come with the last row, and `a` meets the new tile from the next cycle on.
    The dot product of `a` with column c is on `sums[c]` `latency + c` cycles later.
    With `b_skewed`, lane c of `b` comes c cycles after `load`. `lut_corrections` of A's are made without DSPs.
    """

    def __init__(self, params: MeshParams, *, b_skewed: bool = False, lut_corrections: int = 0) -> None:
        self.params, self.b_skewed, self.lut_corrections = params, b_skewed, lut_corrections
        self.sum = params.a.times(params.b, params.rows)
        self.latency = params.array_latency
        super().__init__(array_ports(params, self.sum))

    def elaborate(self, platform: Any) -> Module:
        m, p = Module(), self.params
        multipliers = Multipliers(m, platform, p.family, lut=p.style == "lut")
        a = [Delay(m, self.a[r], f"a_{r}") for r in range(p.rows)]
        swap = Delay(m, self.swap, "swap", control=True)
        # Tap c of these lines is what column c sees, 1 + c cycles after the handshake.
        # A stale load is harmless, so a mesh that fills a chip spares the reset its way to every PE.
        load = Delay(m, Delay(m, self.load, "load_in", control=True)[1], "load", control=not p.lut_elements)
        pad = Delay(m, self.pad, "pad")
        skewed = [Delay(m, self.b[c], f"b_{c}")[0 if self.b_skewed else c] for c in range(p.cols)]
        buses = [register_or_zero(m, skewed[c], pad[c], f"bus_{c}") for c in range(p.cols)]

        if p.winograd:
            tops = weight_corrections(m, multipliers, p, buses, load, swap, self.sum)
            bottom = Delay(
                m, activation_correction(m, multipliers, p, a, self.sum, self.lut_corrections), "a_correction"
            )

        swaps = [swap.branch(p.operand_delay + row - 1, f"swap_{row}") for row in range(p.element_rows)]
        terms, block_wait = 2 if p.winograd else 1, p.multiplier_latency - p.element_multiplier.latency
        for c in range(p.cols):
            partial = tops[c] if p.winograd else 0
            on_luts = [p.on_luts(row, c) for row in range(p.element_rows)]
            biased = _biased_bus(m, p, skewed[c], pad[c], f"biased_{c}") if any(on_luts) else None
            for row in range(p.element_rows):
                at, name = p.operand_delay + row + c, f"pe_{row}_{c}"
                held = range(p.rows)[terms * row : terms * (row + 1)]
                weights = [
                    stationary_weight(m, bus, load[c][r], swaps[row][c + 1], f"w_{r}_{c}")
                    for r, bus in zip(held, (biased if on_luts[row] else buses[c], buses[c]), strict=False)
                ]
                if on_luts[row]:
                    product, carry = lut_product(m, p, [a[r][at] for r in held], weights, name, at=at)
                    total = add_with_carry(product, partial, carry)
                else:
                    if p.winograd:
                        product = winograd_product(m, multipliers, [a[r][at] for r in held], weights, name)
                    else:
                        product = probed_product(multipliers, a[row][at], weights[0], name, at=at)
                    total = Delay(m, product, f"{name}_product")[block_wait] + partial
                # Winograd's partial sums may wrap: the corrected total fits, so its bits come out right.
                kind = self.sum if p.winograd else p.a.times(p.b, row + 1)
                partial = register(m, total, f"{name}_sum", kind=kind)
                probe(f"{name}.sum", partial, at=p.product_delay + row + c + 1)
            if p.winograd:
                partial = register(m, partial - bottom[c], f"corrected_{c}", kind=self.sum)
            m.d.comb += self.sums[c].eq(partial)
        return m


def _biased_bus(m: Module, p: MeshParams, weight: Any, pad: Any, name: str) -> Any:
    plan = p.lut_multiplier
    bus = register(m, weight + plan.bias, name, kind=plan.biased(p.b))
    with m.If(pad):
        m.d.sync += bus.eq(plan.bias)
    return bus
