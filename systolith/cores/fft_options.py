"""What `run fft` takes besides the core's parameters."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from systolith.hdl.errors import SystolithError
from systolith.hdl.params import Options, flag, option


@dataclass(frozen=True, kw_only=True)
class FFTRunOptions(Options):
    format: Literal["auto", "cu8", "cs8", "cs16", "cf32"] = option("auto", "Raw I/Q format, if the name does not say.")
    channel: str | None = option(None, "Of a recording with several channels: one, counted from 0, or iq for a pair.")
    gain: float | None = option(None, "Multiply the samples by this before rounding; by default a power of two.")
    directions: str | None = option(None, "For --switchable: f or i for each frame, repeated as needed.")
    plot: Path | None = option(None, "Draw the result into this .png, .svg or .pdf file.")
    view: Literal["auto", "spectrum", "spectrogram"] = option("auto", "What to draw; a spectrogram from 8 frames up.")
    rate: float | None = option(None, "Samples a second, for the plot's axes, if the file does not say.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("gain", "rate"):
            value = getattr(self, name)
            if value is not None and not (hasattr(value, "__float__") and 0 < value < float("inf")):
                raise SystolithError(f"{flag(name)} must be a positive number, not {value!r}")
        if self.directions is not None and set(str(self.directions) or "?") - set("fi"):
            raise SystolithError(f"--directions must be letters f and i, such as ffi, not {self.directions!r}")
