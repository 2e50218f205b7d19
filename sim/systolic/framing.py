"""Matrix products as beats for the `mesh`, in either dataflow."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from systolith.hdl.integers import ceil_div
from systolith.hdl.systolic.operands import OperandParams
from systolith.hdl.systolic.params import MeshParams, PEParams
from systolith.sim.beats import Array, Beats, dtype_of
from systolith.sim.job import Draw, Job
from systolith.sim.systolic.model import matmul, result_dtype


def tiles(matrix: Array, width: int) -> Array:
    """(n, m) as (ceil(m / width), n, width): its columns, `width` at a time, padded with zeros."""
    padded = np.pad(matrix, ((0, 0), (0, -matrix.shape[1] % width)), constant_values=np.zeros((), matrix.dtype))
    return padded.reshape(len(matrix), -1, width).swapaxes(0, 1)


def untile(tiled: Array, columns: int) -> Array:
    return tiled.swapaxes(0, 1).reshape(tiled.shape[1], -1)[:, :columns]


def repeated(array: Array, times: int) -> Array:
    return np.broadcast_to(array, (times, *array.shape))


class Product(Job):
    """C = A x B on any multiply-accumulate core. As in NumPy, A or B may be a vector, and C then lacks that axis."""

    def __init__(self, params: OperandParams, a: Array, b: Array) -> None:
        self.params = self.arithmetic = params
        self.shape = a.shape[:-1] + b.shape[1:]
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
        return c.astype(result_dtype(self.arithmetic.result)).reshape(self.shape)

    def figures(self, result: Array, cycles: int | None) -> dict[str, Any]:
        macs, peak = self.m * self.k * self.n, self.arithmetic.macs_per_cycle
        return {"macs": macs, "macs_per_cycle": peak, "utilisation": macs / (peak * cycles) if cycles else None}


class WeightStationaryProduct(Product):
    """M is cut into blocks that fit the accumulator bank. Each block meets every `cols` columns of B in turn."""

    def __init__(self, params: MeshParams, a: Array, b: Array) -> None:
        super().__init__(params, a, b)
        self.mesh, self.panels, self.passes = params, ceil_div(self.n, params.cols), ceil_div(self.k, params.rows)
        # Blocks are even, because a short one would wait for its weights. Each run is (blocks, rows in each).
        blocks = ceil_div(self.m, params.depth)
        height, taller = divmod(self.m, blocks)
        self.runs = [run for run in ((taller, height + 1), (blocks - taller, height)) if run[0]]

    def _by_block(self, matrix: Array, width: int) -> list[Array]:
        """For each run, `matrix` as (blocks, column tiles, rows, width)."""
        parts = np.split(tiles(matrix, width), [self.runs[0][0] * self.runs[0][1]], axis=1)
        return [part.reshape(-1, *run, width).swapaxes(0, 1) for part, run in zip(parts, self.runs, strict=False)]

    def inputs(self) -> dict[str, Beats]:
        a = [repeated(run, self.panels).swapaxes(0, 1) for run in self._by_block(self.a, self.mesh.rows)]
        b = repeated(tiles(self.b, self.mesh.cols), sum(blocks for blocks, _ in self.runs))
        return {"a": Beats.join([Beats.packets(run) for run in a]), "b": Beats.packets(b)}

    def expected(self) -> dict[str, Beats]:
        return {
            "c": Beats.join([Beats.packets(run, self.flags) for run in self._by_block(self.golden, self.mesh.cols)])
        }

    def result(self, outputs: dict[str, Beats]) -> Array:
        parts = np.split(outputs["c"].data, [self.runs[0][0] * self.runs[0][1] * self.panels])
        runs = [
            part.reshape(blocks, self.panels, height, -1).swapaxes(1, 2).reshape(blocks * height, -1)
            for part, (blocks, height) in zip(parts, self.runs, strict=False)
        ]
        return self.shaped(np.concatenate(runs)[:, : self.n])

    def schedule(self) -> dict[str, Array]:
        start, cycles = self.mesh.rows, []  # the first tile loads before anything else can happen
        for blocks, height in self.runs:
            period, products = max(height, self.mesh.min_period), blocks * self.panels
            final_passes = start + (np.arange(1, products + 1) * self.passes - 1) * period
            cycles.append((final_passes[:, None] + np.arange(height)).ravel())
            start += products * self.passes * period
        return {"c": np.concatenate(cycles) + self.mesh.latency}


class OutputStationaryProduct(Product):
    """C is cut into tiles of the array's size, row by row."""

    def __init__(self, params: MeshParams | PEParams, a: Array, b: Array) -> None:
        super().__init__(params, a, b)
        self.mesh = as_mesh(params)
        self.down, self.across = ceil_div(self.m, self.mesh.rows), ceil_div(self.n, self.mesh.cols)

    def inputs(self) -> dict[str, Beats]:
        a = repeated(tiles(self.a.T, self.mesh.rows), self.across).swapaxes(0, 1)
        return {"a": Beats.packets(a), "b": Beats.packets(repeated(tiles(self.b, self.mesh.cols), self.down))}

    def expected(self) -> dict[str, Beats]:
        padded = tiles(self.golden.T, self.mesh.rows).swapaxes(1, 2).reshape(-1, self.n)
        c = tiles(padded, self.mesh.cols).reshape(self.across, self.down, self.mesh.rows, -1).swapaxes(0, 1)
        return {"c": Beats.packets(c, self.flags)}

    def result(self, outputs: dict[str, Beats]) -> Array:
        c = outputs["c"].data.reshape(self.down, self.across, self.mesh.rows, -1).swapaxes(1, 2)
        return self.shaped(c.reshape(self.down * self.mesh.rows, -1)[: self.m, : self.n])

    def schedule(self) -> dict[str, Array]:
        ends = self.k - 1 + np.arange(self.down * self.across) * max(self.k, self.mesh.min_period)
        return {"c": (ends[:, None] + np.arange(self.mesh.rows)).ravel() + self.mesh.latency}


def as_mesh(params: MeshParams | PEParams) -> MeshParams:
    return params.mesh if isinstance(params, PEParams) else params


def mesh_product(params: MeshParams | PEParams, a: Array, b: Array) -> Product:
    if isinstance(params, MeshParams) and params.dataflow == "ws":
        return WeightStationaryProduct(params, a, b)
    return OutputStationaryProduct(params, a, b)


def drawn_product(params: MeshParams | PEParams, draw: Draw) -> Product:
    """A product whose beats are the ones drawn: several passes deep, and with nothing padded."""
    mesh = as_mesh(params)
    if mesh.dataflow == "os":
        k = min(64, mesh.longest_k)
        return mesh_product(params, draw("a", k).T, draw("b", k))
    m, passes = min(16, mesh.depth), max(1, min(4, mesh.longest_k // mesh.rows))
    k = passes * mesh.rows
    return mesh_product(params, untile(draw("a", passes * m).reshape(passes, m, -1), k), draw("b", k))
