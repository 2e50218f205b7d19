"""Operand and sum types, shared by every multiply-accumulate core."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from systolith.hdl.errors import SystolithError
from systolith.hdl.floats.format import FORMATS, FP32, Float
from systolith.hdl.integers import Int
from systolith.hdl.params import CoreParams, flag, option
from systolith.hdl.stream.port import Port, UserField

DEFAULT_MAX_K = 1 << 16
LARGEST_MAX_K = 1 << 32


@dataclass(frozen=True, kw_only=True)
class OperandParams(CoreParams):
    """Sums of products a*b. A sum that could overflow is refused unless `overflow` says what to do with it."""

    a_bits: int = option(8, "Width of A's elements.", within=(2, 32))
    b_bits: int = option(8, "Width of B's elements.", within=(2, 32))
    a_unsigned: bool = option(False, "A is unsigned.")
    b_unsigned: bool = option(False, "B is unsigned.")
    max_k: int | None = option(
        None, "Longest reduction: 65536, or all that --acc-bits holds if that is given.", within=(1, LARGEST_MAX_K)
    )
    acc_bits: int | None = option(None, "Width of the results; by default what --max-k needs.", within=(2, 256))
    overflow: Literal["refuse", "saturate", "wrap"] = option("refuse", "What to do if --acc-bits is too few.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.overflow == "refuse" and self.result.bits < self.exact_sum.bits:
            terms = "one product" if self.longest_k == 1 else f"a sum of {self.longest_k} products"
            raise SystolithError(
                f"{terms} of {self.a} by {self.b} needs {self.exact_sum.bits} bits, not {self.acc_bits}: "
                "raise --acc-bits, or choose --overflow saturate or wrap"
            )

    @property
    def a(self) -> Int:
        return Int(self.a_bits, not self.a_unsigned)

    @property
    def b(self) -> Int:
        return Int(self.b_bits, not self.b_unsigned)

    @property
    def longest_k(self) -> int:
        """`max_k`, with its default worked out."""
        if self.max_k is not None:
            return self.max_k
        if self.acc_bits is None or self.overflow != "refuse":
            return DEFAULT_MAX_K
        low, high = self.a.product_range(self.b)
        fitting = min(self.result.high // high, self.result.low // low if low else LARGEST_MAX_K)
        return max(1, min(fitting, LARGEST_MAX_K))

    @property
    def exact_sum(self) -> Int:
        return self.a.times(self.b, self.longest_k)

    @property
    def result(self) -> Int:
        """The type of the results. They are unsigned only if both operands are."""
        return Int(self.acc_bits, self.a.signed or self.b.signed) if self.acc_bits else self.exact_sum

    @property
    def saturates(self) -> bool:
        return self.overflow == "saturate" and self.result.bits < self.exact_sum.bits

    @property
    def stored_result(self) -> Int:
        """`result` without the bits that only repeat its sign."""
        return self.result if self.result.bits < self.exact_sum.bits else self.exact_sum

    @property
    def accumulator(self) -> Int:
        """Saturation clamps the finished sum, so that the order of the terms cannot matter."""
        return self.exact_sum if self.saturates else self.stored_result

    @property
    def floats(self) -> Float | None:
        """The operands' format, if they are floating point."""
        return None

    def result_port(self, name: str, lanes: int, meaning: str) -> Port:
        too_long = f"the reduction had more than {self.longest_k} terms, so the sum may have wrapped"
        user = (
            UserField("too_long", "always low: a floating-point sum does not wrap" if self.floats else too_long),
            UserField("misframed", "`tlast` came in the wrong place on an input"),
        )
        return Port(name=name, direction="out", lanes=lanes, element=self.result, meaning=meaning, user=user)

    @property
    def macs_per_cycle(self) -> int:
        return 1

    def facts(self) -> dict[str, Any]:
        types = {"a": str(self.a), "b": str(self.b), "result": str(self.result)}
        return types | {"max_k": self.longest_k, "macs_per_cycle": self.macs_per_cycle, "dsp_blocks": self.dsp_blocks}

    def rates(self, mhz: float) -> dict[str, float]:
        return {"peak_gmac_per_s": round(self.macs_per_cycle * mhz / 1000, 3)}


@dataclass(frozen=True, kw_only=True)
class FormatParams(OperandParams):
    """Operands that are integers or floating point. Floating-point products and sums are fp32."""

    format: Literal["int", "int8", "bf16", "fp16", "fp32"] = option(
        "int", "Type of the operands: integers of --a-bits and --b-bits, or floating point with fp32 sums."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        fixed = ["a_bits", "b_bits"] * (self.format != "int")
        fixed += ["a_unsigned", "b_unsigned", "max_k", "acc_bits", "overflow"] * bool(self.floats)
        if given := [name for name in fixed if name in self.changed()]:
            raise SystolithError(f"{flag(given[0])} does not go with --format {self.format}: leave one of them out")

    @property
    def floats(self) -> Float | None:
        return FORMATS.get(self.format)

    @property
    def a(self) -> Int:
        return self.floats or super().a

    @property
    def b(self) -> Int:
        return self.floats or super().b

    @property
    def longest_k(self) -> int:
        return LARGEST_MAX_K if self.floats else super().longest_k

    @property
    def exact_sum(self) -> Int:
        return FP32 if self.floats else super().exact_sum

    @property
    def result(self) -> Int:
        return FP32 if self.floats else super().result

    def rates(self, mhz: float) -> dict[str, float]:
        flops = {"peak_gflop_per_s": round(2 * self.macs_per_cycle * mhz / 1000, 3)}
        return super().rates(mhz) | (flops if self.floats else {})
