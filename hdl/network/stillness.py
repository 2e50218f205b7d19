"""How many of the array's multipliers hold still.

Activations reach the array less their zero point, so a zero is a real one, and between visits they are all zeros. A
multiplier whose activations are zeros sees only its weights: a plain one 0 and w, and Winograd's w1 and w0. So it moves
at the first zero and with new weights, and then no more.
"""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Module

from systolith.hdl.arith.pipeline import Delay, masked, register
from systolith.hdl.arith.tree import Term, add_terms
from systolith.hdl.systolic.params import MeshParams


def still_rows(m: Module, p: MeshParams, *, a: Any, visit: Any, swap: Any) -> Any:
    """Some cycles after a `visit` with `a`: the rows of PEs whose operands are those of the cycle before."""
    bits = len(a) // p.element_rows
    a = register(m, a, "taken")
    zero = Delay(m, Cat(a.word_select(row, bits) == 0 for row in range(p.element_rows)), "zero_rows")
    counted = Delay(m, visit & ~Delay(m, swap, "just_swapped")[1], "counted", control=True)[2]
    still = register(m, masked(zero[1] & zero[2], counted), "still")
    return add_terms(m, [Term(bit) for bit in still], "still_rows")
