"""Pictures of a run's bins: their spectrum over the error's, or a spectrogram."""

from __future__ import annotations

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from systolith.hdl.errors import SystolithError
from systolith.sim.beats import Array
from systolith.toolchain.extras import import_extra

_FORMATS = (".png", ".svg", ".pdf")
_SPECTROGRAM_FRAMES = 8
_MAX_CELLS = 1024  # along either side of a spectrogram; more are averaged, which keeps their power
_ROUNDING_POWER = 1 / 6  # of rounding both parts of a bin to whole numbers
_FLOOR = _ROUNDING_POWER / 100


def _figure() -> Any:
    return import_extra("matplotlib.figure", "plot", "--plot").Figure(figsize=(10, 6), layout="constrained")


def check_plot_file(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise SystolithError(f"cannot tell the format of {path}: end its name with {', '.join(_FORMATS)}")
    _figure()


@dataclass(frozen=True, kw_only=True)
class Spectra:
    """`bins` and `exact` are (frames, points), in natural order. Powers are drawn in dB over one LSB."""

    bins: Array
    exact: Array
    title: str
    real: bool
    """Whether the samples were real, so that the negative frequencies say nothing new."""
    inverse: bool
    rate: float | None
    centre: float

    def picture(self, path: Path, view: str) -> bytes:
        figure, content = _figure(), io.BytesIO()
        figure.suptitle(self.title, parse_math=False)
        many = len(self.bins) >= _SPECTROGRAM_FRAMES
        (self._spectrogram if view == "spectrogram" or (view == "auto" and many) else self._spectrum)(figure)
        figure.savefig(content, format=path.suffix[1:].lower(), dpi=120)
        return content.getvalue()

    def _axis(self) -> tuple[Array, Array, str]:
        """The columns to draw, the place of each, and the name of the axis."""
        points = self.bins.shape[1]
        if self.inverse:
            return np.arange(points), np.arange(points), "Output sample"
        columns = np.arange(points // 2 + 1) if self.real else np.arange(-points // 2, points // 2)
        if not self.rate:
            return columns, columns, "Bin"
        hertz = self.centre + columns * self.rate / points
        unit, name = (1e6, "MHz") if hertz[-1] >= 5e5 else (1e3, "kHz") if hertz[-1] >= 1e3 else (1, "Hz")
        return columns, hertz / unit, f"Frequency ({name})"

    def _spectrum(self, figure: Any) -> None:
        columns, places, name = self._axis()
        bins, exact, error = (
            _decibels(np.mean(np.abs(values) ** 2, axis=0)[columns])
            for values in (self.bins, self.exact, self.bins - self.exact)
        )
        upper, lower = figure.subplots(2, sharex=True, height_ratios=(2, 1))
        upper.plot(places, exact, color="0.7", linewidth=2.5, label="numpy.fft")
        upper.plot(places, bins, linewidth=0.8, label="core")
        upper.set(ylabel="Mean power (dB over 1 LSB)")
        lower.plot(places, error, color="C3", linewidth=0.8, label="core - numpy.fft")
        lower.axhline(_decibels(_ROUNDING_POWER), color="black", linestyle="--", linewidth=1, label="perfect rounding")
        lower.set(xlabel=name, ylabel="Error (dB over 1 LSB)")
        for axes in (upper, lower):
            axes.grid(alpha=0.3)
            axes.margins(y=0.2)  # room for the legend
            axes.legend(loc="upper right", ncols=2)

    def _spectrogram(self, figure: Any) -> None:
        columns, places, name = self._axis()
        power = _decibels(_pooled(_pooled(np.abs(self.bins[:, columns]) ** 2).T))
        length, half = self.bins.size / self.rate if self.rate else len(self.bins), (places[1] - places[0]) / 2
        axes = figure.subplots()
        image = axes.imshow(
            power,
            origin="lower",
            aspect="auto",
            extent=(0, length, places[0] - half, places[-1] + half),
            vmin=min(max(_decibels(_ROUNDING_POWER), np.percentile(power, 2)), power.max() - 10),
            cmap="magma",
        )
        axes.set(xlabel="Time (s)" if self.rate else "Frame", ylabel=name)
        figure.colorbar(image, label="Power (dB over 1 LSB)")


def _decibels(power: Any) -> Any:
    return 10 * np.log10(np.maximum(power, _FLOOR))


def _pooled(power: Array) -> Array:
    """At most `_MAX_CELLS` rows, each the mean of a run of rows."""
    edges = np.linspace(0, len(power), min(len(power), _MAX_CELLS) + 1).astype(int)
    return np.add.reduceat(power, edges[:-1]) / np.diff(edges)[:, None]
