"""Parameters of the `fft` core, and the widths and timing that follow from them."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

from systolith.hdl.errors import SystolithError
from systolith.hdl.fft.plan import GATHER_LATENCY, LEAD, REORDER_LATENCY, Pipeline, plan_stages
from systolith.hdl.integers import Int, ceil_log
from systolith.hdl.params import CoreParams, option
from systolith.hdl.stream.plan import QUEUE_LATENCY
from systolith.hdl.stream.port import Port, UserField

_PROTOCOL = """\
A frame is {points} complex samples in {beats} beats, with `tlast` on the last. A sample is two lanes, real first.

- `x`: the samples in time order. `tvalid` may pause anywhere, and frames need no gap between them.
- `y`: {transform}, times {scale}, rounded to nearest with ties to even, in {order} order.
  The first beat comes {latency} cycles after the frame's first, and needs no later input to push it out.

An early `tlast` ends the frame, which is filled with zeros while `tready` is low. A frame without `tlast` ends after
{beats} beats all the same. Both are flagged `misframed`, and no sample is dropped.
"""

_INVERSE = UserField("inverse", "Asks for the inverse transform. It is read on a frame's first beat.")
_OVERFLOW = UserField("overflow", "A bin saturated, in this beat or earlier in the frame: read it with `tlast`.")
_MISFRAMED = UserField("misframed", "The input's `tlast` was early or missing. High for the whole frame.")


@dataclass(frozen=True, kw_only=True)
class FFTParams(CoreParams):
    """Streaming fixed-point FFT."""

    core: ClassVar[str] = "fft"

    points: int = option(1024, "Samples in a frame: a power of two from 8 to 65536.", within=(8, 65536))
    bits: int = option(16, "Width of an input's real and imaginary parts.", within=(8, 32))
    out_bits: int | None = option(
        None, "Width of an output's parts; --bits if scaled, else enough for any result.", within=(2, 49)
    )
    twiddle_bits: int | None = option(
        None, "Width of the twiddle factors; --bits if scaled, else two more; from 12 to 32.", within=(8, 32)
    )
    scaling: Literal["scaled", "full"] = option("scaled", "scaled divides by the points; full lets the bits grow.")
    schedule: str | None = option(None, "In place of --scaling, a digit for each stage: 1 halves, 0 does not.")
    order: Literal["natural", "reversed"] = option("natural", "Order of the bins; bit-reversed saves a frame of RAM.")
    lanes: int = option(1, "Samples a clock: 1, 2 or 4.", within=(1, 4))
    inverse: bool = option(False, "The inverse transform.")
    switchable: bool = option(False, "Each frame chooses forward or inverse, by tuser on its first beat.")
    index: bool = option(False, "Give the bin's index in tuser.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.points & self.points - 1:
            raise SystolithError(
                f"--points must be a power of two, such as {1 << ceil_log(self.points)}, not {self.points}"
            )
        if self.lanes == 3:
            raise SystolithError("--lanes must be 1, 2 or 4, not 3")
        if self.inverse and self.switchable:
            raise SystolithError("--inverse fixes the direction and --switchable leaves it to each frame: give one")
        if self.schedule is None:
            return
        digits = self.schedule.replace(",", "") if isinstance(self.schedule, str) else ""
        if len(digits) != self.stage_count or set(digits) - {"0", "1"}:
            raise SystolithError(
                f"--schedule needs a 0 or 1 for each of the {self.stage_count} stages, "
                f"such as {'1' * (self.stage_count - 1)}0, not {self.schedule!r}"
            )
        if self.scaling == "full":
            raise SystolithError("--schedule and --scaling full each set the scale: give one")

    @property
    def stage_count(self) -> int:
        return ceil_log(self.points)

    @property
    def scaled(self) -> bool:
        return self.scaling == "scaled" and self.schedule is None

    @property
    def shift(self) -> int:
        """The result is the transform divided by `2**shift`."""
        return self.stage_count if self.scaled else (self.schedule or "").count("1")

    @property
    def scale(self) -> str:
        return f"1/{1 << self.shift}" if self.shift else "1"

    @property
    def sample(self) -> Int:
        return Int(self.bits)

    @property
    def unsaturated(self) -> Int:
        """The type that holds the result of any input."""
        return Int(self.bits + self.stage_count - self.shift + 1)

    @property
    def result(self) -> Int:
        return Int(self.out_bits) if self.out_bits else self.sample if self.scaled else self.unsaturated

    @property
    def pipeline(self) -> Pipeline:
        fraction = (self.twiddle_bits or min(32, max(12, self.bits + (0 if self.scaled else 2)))) - 1
        stages = plan_stages(count=self.stage_count, bits=self.bits, fraction=fraction, shift=self.shift)
        return Pipeline(stages=stages, lanes=self.lanes, fraction=fraction, family=self.family)

    @property
    def beats(self) -> int:
        return self.pipeline.beats

    @property
    def bins_latency(self) -> int:
        """Cycles from a frame's first handshake until its first bin leaves the stages."""
        return self.pipeline.burst - 1 + GATHER_LATENCY + LEAD + self.pipeline.latency

    @property
    def finish_latency(self) -> int:
        """Cycles to set a bin's sign, round it, saturate it and, if the frame is inverse, swap its parts."""
        return self.pipeline.deep + 2 + self.switchable

    @property
    def latency(self) -> int:
        """Cycles from a frame's first input beat to its first output beat."""
        reordering = (self.beats + REORDER_LATENCY) * (self.order == "natural")
        return self.bins_latency + self.finish_latency + reordering + 1 + QUEUE_LATENCY

    @property
    def overrun(self) -> int:
        """The most beats that reach the output queue once it has said stop: two bursts, and what the registers hold."""
        outside_stages = self.latency - self.pipeline.latency - self.beats * (self.order == "natural")
        return self.pipeline.stop_latency + outside_stages + self.pipeline.burst

    @property
    def ports(self) -> tuple[Port, ...]:
        lanes, count = 2 * self.lanes, "one complex {}" if self.lanes == 1 else f"{self.lanes} complex {{}}s"
        index = UserField("bin", "The index of the beat's first bin.", self.stage_count)
        asked, told = (_INVERSE,) * self.switchable, (_OVERFLOW, _MISFRAMED, *[index] * self.index)
        return (
            Port(
                name="x", direction="in", lanes=lanes, element=self.sample, meaning=count.format("sample"), user=asked
            ),
            Port(name="y", direction="out", lanes=lanes, element=self.result, meaning=count.format("bin"), user=told),
        )

    def component(self) -> Any:
        from systolith.hdl.fft.core import FFT

        return FFT(self)

    @property
    def dsp_blocks(self) -> int:
        tables = (stage for stage in self.pipeline.stages if stage.rotation == "table")
        return math.ceil(4 * self.lanes * sum(self.pipeline.multiplier(stage).blocks for stage in tables))

    def facts(self) -> dict[str, Any]:
        return {
            "sample": str(self.sample),
            "result": str(self.result),
            "scale": self.scale,
            "can_saturate": self.result.bits < self.unsaturated.bits,
            "twiddle_bits": self.pipeline.fraction + 1,
            "samples_per_cycle": self.lanes,
            "frame_period": self.beats,
            "latency": self.latency,
            "dsp_blocks": self.dsp_blocks,
        }

    def rates(self, mhz: float) -> dict[str, float]:
        return {"peak_msamples_per_s": self.lanes * mhz}

    def protocol(self) -> str:
        sign = "s" if self.switchable else "+" if self.inverse else "-"
        transform = f"bin k is the sum over n of x[n] exp({sign}2πjnk/{self.points})"
        return _PROTOCOL.format(
            points=self.points,
            beats=self.beats,
            transform=transform + ", where s is + if `inverse` and - if not" * self.switchable,
            scale=self.scale,
            order="natural" if self.order == "natural" else "bit-reversed",
            latency=self.latency,
        )

    def smaller(self, fraction: float) -> Self | None:
        if self.lanes > 1:
            return replace(self, lanes=self.lanes // 2)
        if self.points == 8:
            return replace(self, bits=max(8, self.bits // 2)) if self.bits > 8 else None
        # Logic grows with the stages, not with the points.
        stages = max(3, min(self.stage_count - 1, round(fraction * self.stage_count)))
        schedule = self.schedule and self.schedule.replace(",", "")[:stages]
        return replace(self, points=1 << stages, schedule=schedule)
