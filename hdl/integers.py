"""Integer types, for working out widths without Amaranth."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Int:
    """A two's complement or unsigned integer of `bits` bits."""

    bits: int
    signed: bool = True

    @classmethod
    def holding(cls, low: int, high: int) -> Int:
        """The narrowest type that holds every value from `low` to `high`."""
        if low >= 0:
            return cls(max(1, high.bit_length()), signed=False)
        return cls(max((~low).bit_length(), max(high, 0).bit_length()) + 1)

    @classmethod
    def of(cls, value: Any) -> Int:
        """The type of an Amaranth value."""
        return cls(value.shape().width, value.shape().signed)

    @property
    def low(self) -> int:
        return -(1 << self.bits - 1) if self.signed else 0

    @property
    def high(self) -> int:
        return (1 << self.bits - self.signed) - 1

    @property
    def shape(self) -> Any:
        """The Amaranth shape."""
        from amaranth.hdl import Shape

        return Shape(self.bits, self.signed)

    def plus(self, other: Int) -> Int:
        """The type of a sum."""
        return Int.holding(self.low + other.low, self.high + other.high)

    def product_range(self, other: Int) -> tuple[int, int]:
        corners = [x * y for x in (self.low, self.high) for y in (other.low, other.high)]
        return min(corners), max(corners)

    def times(self, other: Int, terms: int = 1) -> Int:
        """The type of a sum of `terms` products."""
        low, high = self.product_range(other)
        return Int.holding(low * terms, high * terms)

    def __str__(self) -> str:
        return f"{'int' if self.signed else 'uint'}{self.bits}"


def ceil_div(count: int, size: int) -> int:
    return -(-count // size)


def ceil_log(count: int, base: int = 2) -> int:
    """The levels of a tree that joins `count` leaves, `base` at a time."""
    return 0 if count <= 1 else 1 + ceil_log(ceil_div(count, base), base)
