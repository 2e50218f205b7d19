"""Parameters of the `matrix-fft` core, and the widths and timing that follow from them."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from systolith.hdl.errors import SystolithError
from systolith.hdl.integers import Int, ceil_log
from systolith.hdl.matrix_fft.plan import MAX_RADIX, Layer, Scale, default_radices
from systolith.hdl.params import CoreParams, option
from systolith.hdl.primitives.plan import RAM_LATENCY
from systolith.hdl.stream.port import Port, UserField
from systolith.hdl.vector.params import WORD_BITS, VectorParams, check_word_bits, smaller_word
from systolith.hdl.vector.plan import STAGE_BITS

POINTS = (4, 16384)

_SMALL = {"points": 16, "bits": 8, "twiddle_bits": 6, "word_bits": 20}
_ON_BOARD = {"ecp5-25f": {"word_bits": 32}, "ecp5-12f": {"word_bits": 32}, "gw2a-18": {"word_bits": 32}}
_ON_BOARD |= {"gw1nr-9": _SMALL, "ice40-up5k": _SMALL}

_PROTOCOL = """\
A frame is {points} complex samples, one a beat, with `tlast` on the last. A sample is two lanes, real first.

- `x`: the samples in time order. `tvalid` may pause anywhere. The next frame is taken once the first layer is done.
- `y`: bin k is the sum over n of x[n] exp({sign}2πjnk/{points}), times {scale}, in natural order{switch}.
  The first beat comes {latency} cycles after the frame's first, and a frame can follow every {period} cycles.

An early `tlast` ends the frame, which is filled with zeros while `tready` is low. A frame without `tlast` ends after
{points} beats all the same. Both are flagged `misframed`, and no sample is dropped.
"""

_INVERSE = UserField("inverse", "Asks for the inverse transform. It is read on a frame's first beat.")
_MISFRAMED = UserField("misframed", "The input's `tlast` was early or missing. High for the whole frame.")


def _parsed(radices: Any) -> list[int]:
    text = "x".join(map(str, radices)) if isinstance(radices, list | tuple) else str(radices)
    if not re.fullmatch(r"[0-9]{1,6}([x,][0-9]{1,6}){0,15}", text):
        raise SystolithError(f"--radices must be a list of up to 16 numbers, such as 2x16x16, not {radices!r}")
    return [int(radix) for radix in re.split("[x,]", text)]


@dataclass(frozen=True, kw_only=True)
class MatrixFFTParams(CoreParams):
    """High-radix FFT computed as matrix products on a vector unit."""

    core: ClassVar[str] = "matrix-fft"
    order: ClassVar[str] = "natural"
    lanes: ClassVar[int] = 1

    points: int = option(None, "Samples in a frame, up to 16384; 1024, or the product of --radices.", within=POINTS)
    radices: str | None = option(None, "The size of each layer's DFTs, such as 2x16x16; by default few large ones.")
    bits: int = option(16, "Width of an input's real and imaginary parts.", within=(8, 32))
    twiddle_bits: int = option(8, "Width of a coefficient's real and imaginary parts.", within=(4, 32))
    word_bits: int = option(64, "Width of the vector unit's words: a multiple of 4 up to 64.", within=WORD_BITS)
    inverse: bool = option(False, "The inverse transform.")
    switchable: bool = option(False, "Each frame chooses forward or inverse, by tuser on its first beat.")

    def __post_init__(self) -> None:
        super().__post_init__()
        check_word_bits(self.word_bits)
        if self.inverse and self.switchable:
            raise SystolithError("--inverse fixes the direction and --switchable leaves it to each frame: give one")
        if self.radices is not None:
            self._take_radices(_parsed(self.radices))
        elif self.points is None:
            object.__setattr__(self, "points", 1024)
        if (largest := max(self.radix_list)) > MAX_RADIX:
            raise SystolithError(
                f"--points {self.points} has the prime factor {largest}: a radix is {MAX_RADIX} at most"
            )
        if (needed := self.least_word_bits) > self.word_bits:
            wider = f"use --word-bits {needed}, or " * (needed <= WORD_BITS[1])
            raise SystolithError(
                f"sums of {self.sum_bits} bits and coefficients of twice {self.twiddle_bits} do not both fit words of "
                f"{self.word_bits}: {wider}lower --bits, --twiddle-bits or --radices"
            )

    def _take_radices(self, radices: list[int]) -> None:
        text, product = "x".join(map(str, radices)), math.prod(radices)
        if not all(2 <= radix <= MAX_RADIX for radix in radices):
            raise SystolithError(f"each of --radices must be from 2 to {MAX_RADIX}, not {text}")
        if self.points not in (None, product):
            raise SystolithError(f"--radices {text} make {product} points, not {self.points}: make the two agree")
        if not POINTS[0] <= product <= POINTS[1]:
            raise SystolithError(f"--radices {text} make {product} points: a frame has {POINTS[0]} to {POINTS[1]}")
        object.__setattr__(self, "radices", text)
        object.__setattr__(self, "points", product)

    @property
    def radix_list(self) -> list[int]:
        return _parsed(self.radices) if self.radices else default_radices(self.points)

    @property
    def factors(self) -> str:
        return "x".join(map(str, self.radix_list))

    @property
    def scales(self) -> list[Scale]:
        return [Scale(radix, self.twiddle_bits) for radix in self.radix_list]

    @property
    def scale(self) -> str:
        return f"1/{self.points}"

    @property
    def beats(self) -> int:
        return self.points

    @property
    def sample(self) -> Int:
        return Int(self.bits)

    @property
    def result(self) -> Int:
        """It holds a part, and its negative, after any layer and for any input."""
        largest = math.sqrt(2) * 2 ** (self.bits - 1)
        for scale in self.scales:
            largest = scale.largest_result(largest)
        return Int.holding(-math.ceil(largest), math.ceil(largest))

    @property
    def sum_bits(self) -> int:
        return self.result.bits + max(scale.shift for scale in self.scales)

    @property
    def least_word_bits(self) -> int:
        bits = max(self.sum_bits, 2 * self.twiddle_bits)
        return bits + -bits % STAGE_BITS

    @property
    def fields(self) -> int:
        """The parts of a bin that a word of sums holds."""
        return 2 if 2 * self.sum_bits <= self.word_bits else 1

    @property
    def field_bits(self) -> int:
        return self.word_bits // self.fields

    @property
    def terms(self) -> int:
        """The complex coefficients in a word."""
        return min(self.word_bits // (2 * self.twiddle_bits), max(self.radix_list))

    @property
    def layers(self) -> list[Layer]:
        shared = {"points": self.points, "fields": self.fields, "word_bits": self.word_bits}
        return [
            Layer(scale=scale, stride=math.prod(self.radix_list[done:]), terms=min(self.terms, scale.radix), **shared)
            for done, scale in enumerate(self.scales, 1)
        ]

    @property
    def unit(self) -> VectorParams:
        depth = max(8, 1 << ceil_log(max(layer.beats for layer in self.layers)))
        return VectorParams(family=self.family, word_bits=self.word_bits, depth=depth)

    @property
    def macs_per_cycle(self) -> int:
        return 2 * self.terms * self.fields

    @property
    def latency(self) -> int:
        """Cycles from a frame's first input beat to its first output beat, if the core was idle."""
        return self.points + sum(layer.cycles for layer in self.layers) + RAM_LATENCY

    @property
    def period(self) -> int:
        """Cycles from one frame to the next. Frames come and go during the layers that do not use their memory."""
        first, *others = (layer.cycles for layer in self.layers)
        return first + max(sum(others), self.points)

    @property
    def ports(self) -> tuple[Port, ...]:
        asked = (_INVERSE,) * self.switchable
        return (
            Port(name="x", direction="in", lanes=2, element=self.sample, meaning="one complex sample", user=asked),
            Port(
                name="y", direction="out", lanes=2, element=self.result, meaning="one complex bin", user=(_MISFRAMED,)
            ),
        )

    def component(self) -> Any:
        from systolith.hdl.matrix_fft.core import MatrixFFT

        return MatrixFFT(self)

    def facts(self) -> dict[str, Any]:
        return {
            "sample": str(self.sample),
            "result": str(self.result),
            "scale": self.scale,
            "layers": self.factors,
            "field_bits": self.field_bits,
            "macs_per_cycle": self.macs_per_cycle,
            "frame_period": self.period,
            "latency": self.latency,
        }

    def rates(self, mhz: float) -> dict[str, float]:
        return {"peak_msamples_per_s": round(mhz * self.points / self.period, 2)}

    def protocol(self) -> str:
        return _PROTOCOL.format(
            points=self.points,
            sign="s" if self.switchable else "+" if self.inverse else "-",
            switch=", where s is + if `inverse` and - if not" * self.switchable,
            scale=self.scale,
            latency=self.latency,
            period=self.period,
        )

    @classmethod
    def on_board(cls, device: str, given: Mapping[str, Any]) -> dict[str, Any]:
        return dict(_ON_BOARD.get(device, {}))

    def smaller(self, fraction: float) -> Self | None:
        if self.points > 2048:
            return replace(self, points=2048, radices=self.radices and "2x32x32", word_bits=WORD_BITS[1])
        if self.word_bits > self.least_word_bits:
            return replace(self, word_bits=max(self.least_word_bits, smaller_word(self.word_bits, fraction)))
        if self.bits > _SMALL["bits"] or self.twiddle_bits > _SMALL["twiddle_bits"]:
            narrow = replace(self, bits=_SMALL["bits"], twiddle_bits=min(self.twiddle_bits, _SMALL["twiddle_bits"]))
            return replace(narrow, word_bits=narrow.least_word_bits)
        return None
