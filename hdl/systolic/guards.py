"""Checks on what the inputs were sent. They work from registered copies of the handshakes, off the critical path."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Module, Signal

from systolith.hdl.arith.pipeline import Delay, register


def too_long(m: Module, limit: int, valid: Any, last: Any) -> Signal:
    """Whether the latest reduction had more than `limit` terms: from the cycle after its `last` until the next."""
    left = Signal(range(-1, limit), init=limit - 1, name="terms_left")
    with m.If(valid & last):
        m.d.sync += left.eq(limit - 1)
    with m.Elif(valid & ~left[-1]):
        m.d.sync += left.eq(left - 1)
    return register(m, left[-1], "too_long", enable=valid & last)


def sticky(m: Module, fault: Any, valid: Any, end: Any) -> Any:
    """High from a valid beat with a `fault` up to the beat that `end`s its product. Combinational."""
    earlier = Signal(name="faulted")
    with m.If(valid):
        m.d.sync += earlier.eq((earlier | fault) & ~end)
    return earlier | fault


def uneven_passes(m: Module, depth: int, row: Any, valid: Any, last: Any, first: Any, final: Any) -> Signal:
    """Two cycles later: whether a pass of this product was longer than `depth`, or not as long as the one before."""
    previous_end = register(m, row, "previous_end", enable=valid & last)
    at_depth, at_end = register(m, row == depth - 1, "at_depth"), register(m, row == previous_end, "at_end")
    valid = Delay(m, valid, "checked", control=True)[1]
    last, first, final = (register(m, value, "checked_flag") for value in (last, first, final))
    fault = (at_depth & ~last) | (~first & (at_end != last))
    return register(m, sticky(m, fault, valid, last & final), "misframed")
