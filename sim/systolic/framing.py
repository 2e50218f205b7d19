"""Matrix products as beats for the `mesh`, in either dataflow, and for the cores that are special meshes."""

from __future__ import annotations

from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from systolith.hdl.floats.format import BLOCK_TERMS
from systolith.hdl.systolic.operands import OperandParams
from systolith.hdl.systolic.params import MeshParams, PEParams
from systolith.sim.beats import Array, Beats, dtype_of
from systolith.sim.floats.convert import from_bits, to_bits
from systolith.sim.job import Draw, Job
from systolith.sim.systolic.model import float_matmul, matmul, result_dtype
from systolith.sim.systolic.tiling import Tiling


def tiles(matrix: Array, width: int, fill: int = 0) -> Array:
    """(n, m) as (ceil(m / width), n, width): its columns, `width` at a time, padded with `fill`."""
    padded = np.pad(matrix, ((0, 0), (0, -matrix.shape[1] % width)), constant_values=np.array(fill, matrix.dtype))
    return padded.reshape(len(matrix), -1, width).swapaxes(0, 1)


def untile(tiled: Array, columns: int) -> Array:
    return tiled.swapaxes(0, 1).reshape(tiled.shape[1], -1)[:, :columns]


def repeated(array: Array, times: int) -> Array:
    return np.broadcast_to(array, (times, *array.shape))


class Product(Job):
    """C = A x B on any multiply-accumulate core. As in NumPy, A or B may be a vector, and C then lacks that axis.

    Floating-point operands are rounded to their format. `a`, `b` and `golden` then hold bits, as the beats do.
    """

    def __init__(self, params: OperandParams, a: Array, b: Array) -> None:
        self.params = self.arithmetic = params
        self.shape = a.shape[:-1] + b.shape[1:]
        if params.floats:
            a, b = to_bits(a, params.floats), to_bits(b, params.floats)
        self.a = a.reshape(-1, a.shape[-1]).astype(dtype_of(params.a), copy=False)
        self.b = b.reshape(len(b), -1).astype(dtype_of(params.b), copy=False)
        (self.m, self.k), self.n = self.a.shape, self.b.shape[1]

    @cached_property
    def golden(self) -> Array:
        return matmul(self.arithmetic, self.a, self.b)

    @property
    def flags(self) -> int:
        """`tuser` of every output beat."""
        return int(self.params.outputs[0].user_value(too_long=self.k > self.arithmetic.longest_k))

    def shaped(self, c: Array) -> Array:
        if self.arithmetic.floats:
            return from_bits(c).reshape(self.shape)
        return c.astype(result_dtype(self.arithmetic.result)).reshape(self.shape)

    def figures(self, result: Array, cycles: int | None) -> dict[str, Any]:
        macs, peak = self.m * self.k * self.n, self.arithmetic.macs_per_cycle
        return {"macs": macs, "macs_per_cycle": peak, "utilisation": macs / (peak * cycles) if cycles else None}


class MeshProduct(Product):
    """What the two dataflows share: B's beats, and the times of C's."""

    params: MeshParams | PEParams

    def __init__(self, params: MeshParams | PEParams, a: Array, b: Array) -> None:
        super().__init__(params, a, b)
        self.mesh = as_mesh(params)
        self.tiling = Tiling(self.mesh, self.m, self.k, self.n)

    @abstractmethod
    def origins(self) -> Array:
        """For each beat of `a`, the (i, k, j) of its first term A[i, k] * B[k, j]."""

    @abstractmethod
    def matrix(self, data: Array) -> Array:
        """The data of C's beats, as (M, N)."""

    def result(self, outputs: dict[str, Beats]) -> Array:
        return self.shaped(self.matrix(outputs["c"].data))

    @cached_property
    def golden(self) -> Array:
        return self._padded_golden[:, : self.n]

    @cached_property
    def _padded_golden(self) -> Array:
        """With floats, also the columns that pad B: zeros times A may be -0 or NaN."""
        if self.mesh.floats:
            return float_matmul(self.mesh, self.a, np.pad(self.b, ((0, 0), (0, -self.n % self.mesh.cols))))
        return matmul(self.arithmetic, self.a, self.b)

    def _along_k(self, matrix: Array, width: int, fill: int = 0) -> Array:
        """(K, n) as (column tiles, beats, lanes): a beat is one row of a tile, or in a tree a piece of a column."""
        lanes = self.tiling.lanes
        return tiles(matrix, width) if lanes == 1 else tiles(matrix.T, lanes, fill).swapaxes(0, 1)

    def _b_beats(self) -> Beats:
        zero = self.mesh.floats.sign_bit if self.mesh.floats else 0
        return Beats.packets(repeated(self._along_k(self.b, self.mesh.cols, zero), self.tiling.blocks))

    @property
    def _panel_flags(self) -> Any:
        """`flags` as (panels, 1). A tree cannot tell zeros that end the piece holding term `max_k` from padding."""
        limit = self.params.longest_k
        if self.flags and self.k <= limit + -limit % self.tiling.lanes:
            return self.flags * np.any(self.b[limit:].T, axis=1, keepdims=True)
        return self.flags

    def schedule(self) -> dict[str, Array]:
        tiling, start, cycles = self.tiling, 0, []
        for blocks, height in tiling.runs:
            starts = start + np.arange(blocks * tiling.panels + 1) * tiling.period(height)
            cycles.append((starts[:-1, None] + tiling.wait(height) + np.arange(height)).ravel())
            start = starts[-1]
        return {"c": np.concatenate(cycles)}


class WeightStationaryProduct(MeshProduct):
    """M is cut into blocks that fit the accumulator bank. Each block meets every `cols` columns of B in turn."""

    def _by_block(self, matrix: Array, width: int) -> list[Array]:
        """For each run, `matrix` as (blocks, column tiles, rows, width)."""
        runs = self.tiling.runs
        parts = np.split(tiles(matrix, width), [runs[0][0] * runs[0][1]], axis=1)
        return [part.reshape(-1, *run, width).swapaxes(0, 1) for part, run in zip(parts, runs, strict=False)]

    def inputs(self) -> dict[str, Beats]:
        a = [repeated(run, self.tiling.panels).swapaxes(0, 1) for run in self._by_block(self.a, self.tiling.span)]
        return {"a": Beats.join([Beats.packets(run) for run in a]), "b": self._b_beats()}

    def origins(self) -> Array:
        blocks = [block.ravel() for run in self._by_block(np.arange(self.m)[:, None], 1) for block in run]
        panels, passes = range(0, self.n, self.mesh.cols), range(0, self.k, self.tiling.span)
        return np.array([(i, k, j) for rows in blocks for j in panels for k in passes for i in rows])

    def expected(self) -> dict[str, Beats]:
        runs = self._by_block(self._padded_golden, self.mesh.cols)
        return {"c": Beats.join([Beats.packets(run, self._panel_flags) for run in runs])}

    def matrix(self, data: Array) -> Array:
        runs, panels = self.tiling.runs, self.tiling.panels
        parts = np.split(data, [runs[0][0] * runs[0][1] * panels])
        rows = [
            part.reshape(blocks, panels, height, -1).swapaxes(1, 2).reshape(blocks * height, -1)
            for part, (blocks, height) in zip(parts, runs, strict=False)
        ]
        return np.concatenate(rows)[:, : self.n]


class OutputStationaryProduct(MeshProduct):
    """C is cut into tiles of the array's size, row by row."""

    def inputs(self) -> dict[str, Beats]:
        a = repeated(self._along_k(self.a.T, self.mesh.rows), self.tiling.panels).swapaxes(0, 1)
        return {"a": Beats.packets(a), "b": self._b_beats()}

    def origins(self) -> Array:
        blocks, panels = range(0, self.m, self.mesh.rows), range(0, self.n, self.mesh.cols)
        return np.array([(i, k, j) for i in blocks for j in panels for k in range(0, self.k, self.tiling.span)])

    def expected(self) -> dict[str, Beats]:
        padded = tiles(self.golden.T, self.mesh.rows).swapaxes(1, 2).reshape(-1, self.n)
        c = tiles(padded, self.mesh.cols).reshape(self.tiling.panels, self.tiling.blocks, self.mesh.rows, -1)
        return {"c": Beats.packets(c.swapaxes(0, 1), self._panel_flags)}

    def matrix(self, data: Array) -> Array:
        c = data.reshape(self.tiling.blocks, self.tiling.panels, self.mesh.rows, -1).swapaxes(1, 2)
        return c.reshape(self.tiling.blocks * self.mesh.rows, -1)[: self.m, : self.n]


def as_mesh(params: MeshParams | PEParams) -> MeshParams:
    return params.mesh if isinstance(params, PEParams) else params


def mesh_product(params: MeshParams | PEParams, a: Array, b: Array) -> MeshProduct:
    if as_mesh(params).dataflow == "ws":
        return WeightStationaryProduct(params, a, b)
    return OutputStationaryProduct(params, a, b)


def drawn_product(params: MeshParams | PEParams, draw: Draw) -> Product:
    """A product whose beats are the ones drawn: several passes deep, and with nothing padded."""
    mesh = as_mesh(params)
    span = Tiling(mesh, 1, 1, 1).span
    if mesh.floats:
        return _drawn_floats(params, draw, span)
    steps = max(1, min(64 if mesh.dataflow == "os" else 4, mesh.longest_k // span))
    k = steps * span
    b = draw("b", k * mesh.cols // mesh.port("b").lanes).reshape(k, mesh.cols)
    if mesh.dataflow == "os":
        return mesh_product(params, draw("a", steps).reshape(k, mesh.rows).T, b)
    m = min(16, mesh.depth)
    return mesh_product(params, untile(draw("a", steps * m).reshape(steps, m, -1), k), b)


def _drawn_floats(params: MeshParams | PEParams, draw: Draw, span: int) -> Product:
    """Random bits would sum to infinity or NaN and hide any fault. So these go in a ROM, as numbers from -2 to 2."""
    mesh, bits = as_mesh(params), params.a.bits
    m, k = 2, span * (2 if mesh.dataflow == "ws" else BLOCK_TERMS + 2)
    a, b = (
        draw(name, count).ravel()[:count] / 2 ** (bits - 2) - 2 for name, count in (("a", m * k), ("b", k * mesh.cols))
    )
    return mesh_product(params, a.reshape(m, k), b.reshape(k, mesh.cols))
