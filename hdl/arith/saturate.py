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


def shortened(value: Any, kind: Int) -> Any:
    """Bits that `saturate` as `value` does, but are at most three more than `kind` has. Combinational."""
    if not kind.signed:
        return Cat(value[: kind.bits], overflows(value, kind))
    cut = value[kind.bits :]
    return Cat(value[: kind.bits], cut.any(), cut.all(), value[-1])
