"""Gowin multipliers with input and output registers. Names follow Yosys's `gowin/cells_xtra_gw1n.v`."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import ClockSignal, Const, Instance, Module, Signal

from systolith.hdl.primitives.operands import product_of_aligned, top_aligned


def multiply(m: Module, a: Any, b: Any, name: str, *, half: bool) -> Any:
    """One MULT18X18, or a MULT9X9, which takes half of one."""
    bits = 9 if half else 18
    product = Signal(2 * bits, name=name)
    m.submodules[f"{name}_dsp"] = Instance(
        f"MULT{bits}X{bits}",
        p_AREG=Const(1),
        p_BREG=Const(1),
        p_OUT_REG=Const(1),
        i_CLK=ClockSignal(),
        i_CE=Const(1),
        i_RESET=Const(0),
        i_A=top_aligned(a, bits),
        i_B=top_aligned(b, bits),
        i_ASIGN=Const(a.shape().signed, 1),
        i_BSIGN=Const(b.shape().signed, 1),
        i_ASEL=Const(0),
        i_BSEL=Const(0),
        i_SIA=Const(0, bits),
        i_SIB=Const(0, bits),
        o_DOUT=product,
    )
    return product_of_aligned(product, a, b)
