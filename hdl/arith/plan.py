"""The shape of the shared arithmetic, known before any hardware is built."""

from dataclasses import dataclass
from functools import cached_property

from systolith.hdl.integers import Int, ceil_div, ceil_log

SATURATE_LATENCY = 2
"""A cycle to look at the bits that are cut from a sum, however many they are, and one to choose."""

_SEGMENT_BITS = 32
_LONGEST_CHAIN = 40  # of a carry, at an iCE40's 48 MHz


def select_latency(count: int) -> int:
    """The levels of a one-hot multiplexer: pairs first, then fours."""
    return 0 if count == 1 else 1 + ceil_log(ceil_div(count, 2), 4)


def sum_segments(kind: Int) -> list[int]:
    """The widths of an accumulator's segments, lowest first. Each after the first adds a cycle of latency."""
    count = ceil_div(kind.bits, _SEGMENT_BITS)
    return [(kind.bits + index) // count for index in reversed(range(count))]


def adder_segments(kind: Int) -> list[int]:
    """The same for a pipelined adder, which is cut only where it would set the clock. Each takes a cycle."""
    return sum_segments(kind) if kind.bits > _LONGEST_CHAIN else [kind.bits]


@dataclass(frozen=True)
class RecodedPlan:
    """x times y on LUTs, with y as `pairs` digits from -1 to 2 under a top digit from -2 to 2."""

    x: Int
    y: Int

    def _top_digits(self, pairs: int) -> range:
        low, high = ((end + 4**pairs // 3) >> 2 * pairs for end in (self.y.low, self.y.high))
        return range(low, high + 1)

    @cached_property
    def pairs(self) -> int:
        return next(n for n in range(self.y.bits) if (top := self._top_digits(n))[0] >= -2 and top[-1] <= 2)

    @property
    def top_digits(self) -> range:
        return self._top_digits(self.pairs)

    @property
    def bias(self) -> int:
        """A 1 in each pair of bits."""
        return 4**self.pairs // 3

    def biased(self, kind: Int) -> Int:
        return Int.holding(kind.low + self.bias, kind.high + self.bias)

    @property
    def latency(self) -> int:
        return max(1, ceil_log(self.pairs + 1))
