"""The shape of the shared arithmetic, known before any hardware is built."""

from systolith.hdl.integers import Int, ceil_div

_SEGMENT_BITS = 20


def sum_segments(kind: Int) -> list[int]:
    """The widths of an accumulator's segments, lowest first. Each after the first adds a cycle of latency."""
    count = ceil_div(kind.bits, _SEGMENT_BITS)
    return [(kind.bits + index) // count for index in reversed(range(count))]
