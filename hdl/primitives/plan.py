"""Latency and cost of the primitives, known before any hardware is built."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

from systolith.hdl.integers import Int, ceil_log
from systolith.hdl.params import Family

RAM_LATENCY = 2
"""Cycles from a read address to its word, in every family."""

BLOCK_LATENCY = 2
"""A multiplier block's own input and output registers."""

# Operand widths of a whole multiplier block, and of each half where it splits in two.
_BLOCK_BITS: dict[Family, tuple[int, int]] = {"ecp5": (18, 0), "ice40": (16, 8), "gowin": (18, 9)}


def ram_parts(depth: int, family: Family) -> list[range]:
    """Cuts a deep memory into parts that waste no block RAM, largest first. Yosys does this itself for inferred RAM."""
    if family not in ("ecp5", "ice40"):
        return [range(depth)]
    parts, start = [], 0
    while left := depth - start:
        whole = family == "ice40" or left <= 1024
        size = min(16384, left if whole else 1 << left.bit_length() - 1)
        parts.append(range(start, start + size))
        start += size
    return parts


@dataclass(frozen=True, kw_only=True)
class MultiplierPlan:
    """How one `a` times `b` is built: from the family's blocks, or from LUTs alone."""

    a: Int
    b: Int
    family: Family
    lut: bool = False

    @property
    def product(self) -> Int:
        return self.a.times(self.b)

    @property
    def halved(self) -> bool:
        """Whether two such multipliers share one block."""
        return self.family != "generic" and max(self.a.bits, self.b.bits) <= _BLOCK_BITS[self.family][1]

    def slices(self, operand: Int) -> list[tuple[int, Int]]:
        """Offset and type of each piece that an operand is cut into. Only the top piece has a sign."""
        step = operand.bits if self.family == "generic" else _BLOCK_BITS[self.family][0]
        return [
            (offset, Int(min(step, operand.bits - offset), operand.signed and offset + step >= operand.bits))
            for offset in range(0, operand.bits, step)
        ]

    @property
    def partial_products(self) -> int:
        if self.lut:
            return min(self.a.bits, self.b.bits)
        return len(self.slices(self.a)) * len(self.slices(self.b))

    @property
    def blocks(self) -> Fraction:
        """Multiplier blocks used. Generic multipliers are left to the synthesiser, and count as none."""
        if self.lut or self.family == "generic":
            return Fraction(0)
        return Fraction(self.partial_products, 2 if self.halved else 1)

    @property
    def exit_registers(self) -> int:
        """ECP5 multipliers lie in a few rows, far from most logic: a register follows, for the wire alone."""
        return int(self.family == "ecp5")

    @property
    def latency(self) -> int:
        return (1 if self.lut else BLOCK_LATENCY + self.exit_registers) + ceil_log(self.partial_products)
