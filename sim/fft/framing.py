"""Frames of complex samples as stream beats, and back."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from systolith.hdl.fft.params import FFTParams
from systolith.hdl.stream.port import Port
from systolith.sim.beats import Array, Beats, dtype_of
from systolith.sim.fft.model import bin_order, reference, sqnr_db, transform
from systolith.sim.job import Draw, Job

_SELF_TEST_FRAMES = 3  # the third is the first to reuse the reordering RAM's addresses


@dataclass(frozen=True, eq=False)
class Transform(Job):
    """`frames` is (frames, points), complex with whole parts. For a switchable core, `inverse` may be one a frame."""

    params: FFTParams
    frames: Array
    inverse: Any = False

    @property
    def directions(self) -> Array:
        """Whether each frame is inverse."""
        return np.broadcast_to(self.inverse if self.params.switchable else self.params.inverse, len(self.frames))

    @cached_property
    def _modelled(self) -> tuple[Array, Array]:
        return transform(self.params, self.frames, self.directions)

    @cached_property
    def exact(self) -> Array:
        return reference(self.params, self.frames, self.directions)

    def _packets(self, port: Port, frames: Array, **user: Any) -> Beats:
        parts = np.ascontiguousarray(frames, complex).view(float).astype(dtype_of(port.element))
        return Beats.packets(parts.reshape(len(frames), self.params.beats, port.lanes), port.user_value(**user))

    def inputs(self) -> dict[str, Beats]:
        user = {"inverse": self.directions[:, None]} if self.params.switchable else {}
        return {"x": self._packets(self.params.port("x"), self.frames, **user)}

    def expected(self) -> dict[str, Beats]:
        p, (bins, clipped) = self.params, self._modelled
        user = {"overflow": np.logical_or.accumulate(clipped, axis=1)[:, p.lanes - 1 :: p.lanes]}
        if p.index:
            user["bin"] = bin_order(p)[:: p.lanes]
        return {"y": self._packets(p.port("y"), bins, **user)}

    def result(self, outputs: dict[str, Beats]) -> Array:
        return _complex(outputs["y"].data, self.params)

    def schedule(self) -> dict[str, Array]:
        return {"y": self.params.latency + np.arange(len(self.frames) * self.params.beats)}

    def figures(self, result: Array, cycles: int | None) -> dict[str, Any]:
        saturated = np.flatnonzero(self._modelled[1].any(axis=1)).tolist()
        return {
            "frames": len(self.frames),
            "scale": self.params.scale,
            "order": self.params.order,
            "sqnr_db": sqnr_db(result, self.exact),
            "max_error_lsb": float(np.abs(np.ascontiguousarray(result - self.exact).view(float)).max()),
            "overflow_frames": len(saturated),
            "first_overflow_frame": next(iter(saturated), None),
            "samples_per_cycle": self.params.lanes,
            "utilisation": cycles and len(self.frames) * self.params.beats / cycles,
        }


def _complex(lanes: Array, params: FFTParams) -> Array:
    return np.ascontiguousarray(lanes, float).view(complex).reshape(-1, params.points)


def drawn_transform(params: FFTParams, draw: Draw) -> Transform:
    return Transform(params, _complex(draw("x", _SELF_TEST_FRAMES * params.beats), params))
