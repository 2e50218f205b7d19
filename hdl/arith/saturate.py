"""Clamping to a narrower integer."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Mux

from systolith.hdl.integers import Int


def overflows(value: Any, kind: Int) -> Any:
    """High where `value`, which has `kind`'s signedness and more bits, does not fit `kind`."""
    if not kind.signed:
        return value[kind.bits :].any()
    top = value[kind.bits - 1 :]
    return top.any() & ~top.all()


def saturate(value: Any, kind: Int) -> Any:
    """The bits of the `kind` nearest to `value`. Combinational."""
    sign = value[-1]
    limit = Cat((~sign).replicate(kind.bits - 1), sign) if kind.signed else kind.high
    return Mux(overflows(value, kind), limit, value[: kind.bits])
