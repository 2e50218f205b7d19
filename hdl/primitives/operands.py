"""Placing a narrow operand on a multiplier block's wide input."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Const


def top_aligned(value: Any, bits: int) -> Any:
    """`value` in the top of `bits` bits, zeros below. Unlike sign extension, this gives no wire a large fan-out."""
    return Cat(Const(0, bits - len(value)), value)


def product_of_aligned(product: Any, a: Any, b: Any) -> Any:
    """The bits of `a * b` within the product of their top-aligned forms."""
    return product[len(product) - len(a) - len(b) :]
