"""The two terms that turn Winograd's products into a dot product.

    a0*w0 + a1*w1 = (a0 + w1) * (a1 + w0) - a0*a1 - w0*w1

The first correction depends on A alone and serves every column. The second depends on B alone and serves a whole pass.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from amaranth.hdl import Module, Mux, Signal

from systolith.hdl.arith.pipeline import Delay, register
from systolith.hdl.integers import Int
from systolith.hdl.primitives.multiplier import Multipliers
from systolith.hdl.systolic.params import MeshParams


def _product_at(m: Module, multipliers: Multipliers, p: MeshParams, x: Any, y: Any, cycles: int, name: str) -> Any:
    """x*y, `cycles` late. These operands are narrower than a PE's, so their multiplier is never slower."""
    latency = replace(p.element_multiplier, a=Int.of(x), b=Int.of(y)).latency
    return Delay(m, multipliers.multiply(x, y, name), name)[cycles - latency]


def activation_correction(
    m: Module, multipliers: Multipliers, p: MeshParams, a: Sequence[Delay], kind: Int, in_luts: int
) -> Any:
    """The sum of a0*a1 over all pairs, in step with the last PE's sum in column 0. It is one more column of adders.

    The last `in_luts` pairs spare a DSP each. Their multipliers are slower, so they take operands before the skew ends.
    """
    luts, slow = Multipliers(m, None, p.family, lut=True), replace(p.element_multiplier, a=p.a, b=p.a, lut=True).latency
    partial: Any = 0
    for row in range(p.element_rows):
        if p.rows // 2 - in_luts <= row < p.rows // 2:
            a0, a1 = (line[p.product_delay + row - slow] for line in a[2 * row : 2 * row + 2])
            partial += luts.multiply(a0, a1, f"a_pair_{row}")
        elif row < p.rows // 2:
            a0, a1 = (line[p.operand_delay + row] for line in a[2 * row : 2 * row + 2])
            partial += _product_at(m, multipliers, p, a0, a1, p.product_delay - p.operand_delay, f"a_pair_{row}")
        partial = register(m, partial, f"a_pairs_{row}", kind=kind)
    return partial


def weight_corrections(
    m: Module, multipliers: Multipliers, p: MeshParams, buses: Sequence[Any], load: Delay, swap: Delay, kind: Int
) -> list[Signal]:
    """For each column, minus the sum of w0*w1 over the current tile, in step with the first PE's product.

    A pair completes on every second row at most, and neighbouring columns are a cycle apart: two share a multiplier.
    """
    latency = p.multiplier_latency
    # Tap c is high while column c's bus holds the first, or the second, row of a pair.
    opened = Delay(m, load[0][0::2].any(), "opened", control=True)
    paired = Delay(m, load[0][1::2].any(), "paired", control=True)
    firsts = [register(m, bus, f"w_first_{c}", enable=opened[c]) for c, bus in enumerate(buses)]

    corrections = []
    for left in range(0, p.cols, 2):
        right = min(left + 1, p.cols - 1)
        w0, w1 = (
            register(m, Mux(paired[right], side[right], side[left]), f"w_pair_{left}_{i}", kind=p.b)
            for i, side in enumerate((firsts, buses))
        )
        product = _product_at(m, multipliers, p, w0, w1, latency, f"w_pair_{left}")
        for c in range(left, right + 1):
            # The running sum is this correction's shadow. A swap copies it and starts the next one.
            shadow, restart = (
                Signal(kind.shape, name=f"w_pairs_{c}", reset_less=True),
                Signal(init=1, name=f"restart_{c}"),
            )
            m.d.sync += restart.eq(swap[p.product_delay + c - 1])
            with m.If(paired[c + 1 + latency]):
                m.d.sync += shadow.eq(shadow - product)
            with m.If(restart):
                m.d.sync += shadow.eq(0)
            corrections.append(register(m, shadow, f"w_correction_{c}", enable=restart))
    return corrections
