"""PRBS-31, many bits a clock.

The sequence is x[n] = x[n-31] ^ x[n-28]. Squaring its polynomial gives x[n] = x[n-62] ^ x[n-56], and so on, so a
window twice as long yields twice as many bits, each from one XOR.
"""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Module, Signal

from systolith.hdl.integers import ceil_div, ceil_log

LONG_TAP, SHORT_TAP = 31, 28


def window_bits(width: int) -> int:
    return LONG_TAP << ceil_log(ceil_div(width, SHORT_TAP))


def following(window: Any, width: int) -> Any:
    """The `width` bits that come after those in `window`."""
    apart = len(window) // LONG_TAP * (LONG_TAP - SHORT_TAP)
    return window[:width] ^ window[apart : apart + width]


def prbs(m: Module, width: int, start: int, advance: Any) -> Any:
    """The next `width` bits, earliest first. `start` is the first `window_bits(width)` bits of the sequence."""
    window = Signal(window_bits(width), init=start, name="prbs")
    with m.If(advance):
        m.d.sync += window.eq(Cat(window[width:], following(window, width)))
    return window[:width]
