"""Jobs for `matrix-fft`, which reads and draws signals as `fft` does."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from systolith.cores.fft import SignalTransform, load_signal
from systolith.hdl.matrix_fft.params import POINTS
from systolith.sim.matrix_fft.framing import MatrixTransform, drawn_transform

drawn = drawn_transform


@dataclass(frozen=True, eq=False, kw_only=True)
class MatrixSignalTransform(SignalTransform, MatrixTransform):
    pass


load = partial(load_signal, MatrixSignalTransform, range(POINTS[0], POINTS[1] + 1))
