"""The shape of the shared arithmetic, known before any hardware is built."""

from systolith.hdl.integers import Int, ceil_div, ceil_log

_SEGMENT_BITS = 32


def select_latency(count: int) -> int:
    """The levels of a one-hot multiplexer: pairs first, then fours."""
    return 0 if count == 1 else 1 + ceil_log(ceil_div(count, 2), 4)


def sum_segments(kind: Int) -> list[int]:
    """The widths of an accumulator's segments, lowest first. Each after the first adds a cycle of latency."""
    count = ceil_div(kind.bits, _SEGMENT_BITS)
    return [(kind.bits + index) // count for index in reversed(range(count))]
