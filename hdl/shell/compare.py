"""Wide comparisons, cut into registered steps so that none limits the clock."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Module

from systolith.hdl.arith.pipeline import register

_AT_ONCE = 4


def unequal(m: Module, a: Any, b: Any, name: str) -> Any:
    """`a != b`, a cycle late for each power of four in their width: two cycles for a position."""
    differing = a ^ b
    while len(differing) > 1:
        parts = (differing[i : i + _AT_ONCE].any() for i in range(0, len(differing), _AT_ONCE))
        differing = register(m, Cat(parts), name)
    return differing
