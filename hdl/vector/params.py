"""Parameters of the `vector` core, and the options of `run vector`."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from systolith.hdl.errors import SystolithError
from systolith.hdl.integers import Int, ceil_log
from systolith.hdl.params import CoreParams, Options, option
from systolith.hdl.stream.plan import QUEUE_LATENCY
from systolith.hdl.stream.port import Port, UserField
from systolith.hdl.vector.plan import KEEP_CYCLES, STAGE_BITS, unit_latency

WORD_BITS = (2 * STAGE_BITS, 64)
"""The narrowest and the widest word."""

_ON_BOARD = {"ecp5-25f": 48, "ecp5-12f": 32, "gw2a-18": 32, "gw1nr-9": 16, "ice40-up5k": 16}

_PROTOCOL = """\
Each beat on `x` gives y[j] = u[j] + the sum over i of x[i] w[i][j], where i counts the fields of the word x and j those
of the words w, u and y. A field of y wraps at its own width, and no carry leaves it.

- `w`: a packet is a matrix, one row a beat, and it goes to the shadow. The lanes are the row, `tops` and `limits`. Each
  row takes the next `top` + 1 bits of x as its field, from bit 0 up; bits of x that no row took are ignored. `tops` has
  a one at the top bit of each field of y. `limits` has ones over the bits of each field that must equal its sign, and
  a field saturates if they do not. `tops`, `limits` and `shift` are read with the first row.
- `x`: the lanes are x and u. A beat with `swap`, and the first after reset, waits for a whole matrix in the shadow and
  is the first to use it. The next matrix can start to load in the same cycle.
- `y`: the sums, shifted, rounded and saturated, {latency} cycles after their beat, with its `tlast`.

Beat n of a packet on `x` can `keep` its sums in place n of {depth}, and beat n of a later packet can `resume` them.
A packet that keeps a sum takes at least {keep} cycles.
"""


def check_word_bits(bits: int) -> None:
    if bits % STAGE_BITS:
        raise SystolithError(f"--word-bits must be a multiple of {STAGE_BITS}, such as {bits + -bits % STAGE_BITS}")


def smaller_word(bits: int, fraction: float) -> int:
    """A narrower word whose array, which grows as the square, has about `fraction` of the area."""
    return min(bits - STAGE_BITS, int(bits * math.sqrt(fraction)) // STAGE_BITS * STAGE_BITS)


@dataclass(frozen=True, kw_only=True)
class VectorParams(CoreParams):
    """Matrix-vector unit whose operand widths change at run time."""

    core: ClassVar[str] = "vector"

    word_bits: int = option(64, "Width of the packed words: a multiple of 4 from 8 to 64.", within=WORD_BITS)
    depth: int = option(256, "Words of sums kept from one matrix to the next: a power of two.", within=(8, 16384))

    def __post_init__(self) -> None:
        super().__post_init__()
        check_word_bits(self.word_bits)
        if self.depth & self.depth - 1:
            raise SystolithError(f"--depth must be a power of two, such as {1 << ceil_log(self.depth)}")

    @property
    def latency(self) -> int:
        """Cycles from a beat on `x` to its beat on `y`."""
        return unit_latency(self.word_bits) + QUEUE_LATENCY

    def macs_per_cycle(self, x_bits: int, out_bits: int) -> int:
        """With equal fields of these widths."""
        return (self.word_bits // x_bits) * (self.word_bits // out_bits)

    @property
    def ports(self) -> tuple[Port, ...]:
        word, index = Int(self.word_bits, signed=False), ceil_log(self.word_bits)
        of_row = (
            UserField("top", "The width of this row's field of x, less one.", index),
            UserField("unsigned", "This row's field of x has no sign."),
            UserField("shift", "Bits by which every field of y is shifted right, rounding to nearest, ties up.", index),
        )
        of_beat = (
            UserField("swap", "Use the shadow matrix from this beat on."),
            UserField("resume", "Add the sums that were kept at this beat's place in its packet."),
            UserField("keep", "Keep the sums, unshifted, instead of sending them."),
        )
        saturated = UserField("saturated", "A field of this word saturated.")
        return (
            Port(name="w", direction="in", lanes=3, element=word, meaning="a row, tops and limits", user=of_row),
            Port(name="x", direction="in", lanes=2, element=word, meaning="the words x and u", user=of_beat),
            Port(name="y", direction="out", lanes=1, element=word, meaning="the word y", user=(saturated,)),
        )

    def component(self) -> Any:
        from systolith.hdl.vector.core import Vector

        return Vector(self)

    def facts(self) -> dict[str, Any]:
        return {"operations_per_cycle": 1, "most_macs_per_cycle": self.macs_per_cycle(1, 1), "latency": self.latency}

    def rates(self, mhz: float) -> dict[str, float]:
        return {"peak_moperations_per_s": mhz}

    def protocol(self) -> str:
        return _PROTOCOL.format(latency=self.latency, depth=self.depth, keep=KEEP_CYCLES)

    @classmethod
    def on_board(cls, device: str, given: Mapping[str, Any]) -> dict[str, Any]:
        return {"word_bits": _ON_BOARD.get(device, WORD_BITS[1])}

    def smaller(self, fraction: float) -> Self | None:
        if self.depth > VectorParams.depth:
            return replace(self, depth=VectorParams.depth)
        bits = max(WORD_BITS[0], smaller_word(self.word_bits, fraction))
        return replace(self, word_bits=bits) if bits < self.word_bits else None


@dataclass(frozen=True, kw_only=True)
class VectorRunOptions(Options):
    x_bits: int = option(8, "Width of the elements of X.", within=(1, 64))
    w_bits: int = option(8, "Width of the elements of W.", within=(1, 64))
    out_bits: int | None = option(None, "Width of the fields that hold the sums; enough for any.", within=(1, 64))
    x_unsigned: bool = option(False, "X is unsigned, as an array of an unsigned type is without this.")
    w_unsigned: bool = option(False, "W is unsigned, as an array of an unsigned type is without this.")
    wrap: bool = option(False, "Let a sum that does not fit --out-bits wrap, instead of refusing it.")
    shift: int = option(0, "Divide the sums by two to this power, rounding to nearest with ties up.", within=(0, 63))
    saturate_bits: int | None = option(None, "After the shift, saturate the results to this width.", within=(1, 64))
