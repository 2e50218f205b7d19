"""The frames of `matrix-fft`. They go in and come out as those of `fft` do, with other values at other times."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from systolith.hdl.matrix_fft.params import MatrixFFTParams
from systolith.sim.beats import Array, Beats
from systolith.sim.fft.framing import Transform
from systolith.sim.job import Draw
from systolith.sim.matrix_fft.model import reference, transform

_SELF_TEST_FRAMES = 2  # the second comes in while the first is at work


@dataclass(frozen=True, eq=False)
class MatrixTransform(Transform):
    params: Any

    @cached_property
    def _modelled(self) -> tuple[Array, Array]:
        return transform(self.params, self.frames, self.directions.astype(bool)), np.zeros(self.frames.shape, bool)

    @cached_property
    def exact(self) -> Array:
        return reference(self.frames, self.directions)

    def expected(self) -> dict[str, Beats]:
        return {"y": self._packets(self.params.port("y"), self._modelled[0])}

    def schedule(self) -> dict[str, Array]:
        p = self.params
        return {"y": (p.latency + p.period * np.arange(len(self.frames))[:, None] + np.arange(p.points)).ravel()}

    def figures(self, result: Array, cycles: int | None) -> dict[str, Any]:
        p = self.params
        macs = 4 * self.frames.size * sum(p.radix_list)
        return super().figures(result, cycles) | {
            "radices": p.factors,
            "samples_per_cycle": p.points / p.period,
            "macs": macs,
            "macs_per_cycle": p.macs_per_cycle,
            "utilisation": cycles and macs / (p.macs_per_cycle * cycles),
        }


def drawn_transform(params: MatrixFFTParams, draw: Draw) -> MatrixTransform:
    lanes = np.ascontiguousarray(draw("x", _SELF_TEST_FRAMES * params.points), float)
    return MatrixTransform(params, lanes.view(complex).reshape(-1, params.points))
