"""A whole matrix product on `vector`, with equal fields.

W is cut into tiles of a word's rows by a word's fields, and X into blocks of at most `depth` rows. Each block meets
each column of tiles from top to bottom, and only the last tile sends its sums.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from systolith.hdl.integers import Int, ceil_div
from systolith.hdl.vector.params import VectorParams
from systolith.hdl.vector.plan import KEEP_CYCLES
from systolith.sim.beats import Array, Beats
from systolith.sim.job import Job
from systolith.sim.systolic.model import exact_product, result_dtype
from systolith.sim.vector.framing import matrix_beats, result_beats
from systolith.sim.vector.model import Partition, finished, pack, unpack


def _cut(array: Array, size: int) -> Array:
    """The last axis as (pieces, size), filled with zeros."""
    zeros = np.zeros((*array.shape[:-1], -array.shape[-1] % size), array.dtype)
    return np.concatenate([array, zeros], axis=-1).reshape(*array.shape[:-1], -1, size)


@dataclass(frozen=True, eq=False, kw_only=True)
class Product(Job):
    """`x` is (M, K) and `w` is (K, N). The result has `shape`."""

    params: VectorParams
    x: Array
    w: Array
    x_kind: Int
    w_kind: Int
    out_bits: int
    shape: tuple[int, ...]
    shift: int = 0
    saturate_bits: int | None = None

    @property
    def rows(self) -> int:
        return min(len(self.w), self.params.word_bits // self.x_kind.bits)

    @property
    def fields(self) -> int:
        return self.params.word_bits // self.out_bits

    @property
    def tiles(self) -> tuple[int, int]:
        """How many there are down W, and across it."""
        return ceil_div(len(self.w), self.rows), ceil_div(self.w.shape[1], self.fields)

    @property
    def partition(self) -> Partition:
        return Partition(
            x=[self.x_kind] * self.rows,
            out_bits=[self.out_bits] * self.fields,
            shift=self.shift,
            saturate_bits=[self.saturate_bits] * self.fields,
        )

    @cached_property
    def exact(self) -> Array:
        if max(self.x_kind.bits, self.w_kind.bits) > 32:
            return self.x.astype(object) @ self.w.astype(object)
        return exact_product(self.x, self.w, self.x_kind, self.w_kind)

    def _blocks(self, array: Array) -> list[Array]:
        return np.array_split(array, 1 if self.tiles[0] == 1 else ceil_div(len(array), self.params.depth))

    def inputs(self) -> dict[str, Beats]:
        down, across = self.tiles
        tiles = _cut(_cut(self.w, self.fields).transpose(1, 2, 0), self.rows).transpose(0, 2, 3, 1)
        tile, packets = np.arange(down)[:, None], []
        for block in self._blocks(pack(_cut(self.x, self.rows), self.partition.x_bits)):
            lanes = np.zeros((across, down, len(block), 2), np.uint64)
            lanes[..., 0] = block.T
            flags = {"swap": np.arange(len(block)) == 0, "resume": tile > 0, "keep": tile < down - 1}
            packets.append(Beats.packets(lanes, self.params.port("x").user_value(**flags)))
        matrices = matrix_beats(self.params, self.partition, tiles)
        return {"w": Beats.join([matrices] * len(packets)), "x": Beats.join(packets)}

    def expected(self) -> dict[str, Beats]:
        blocks = (block.transpose(1, 0, 2) for block in self._blocks(_cut(self.exact, self.fields)))
        parts = [result_beats(self.partition, sums, np.arange(sums.shape[1]) == sums.shape[1] - 1) for sums in blocks]
        return {"y": Beats.join(parts)}

    def result(self, outputs: dict[str, Beats]) -> Array:
        across = self.tiles[1]
        ends = np.cumsum([len(block) * across for block in self._blocks(self.x)])
        words = np.concatenate([block.reshape(across, -1).T for block in np.split(outputs["y"].data, ends[:-1])])
        fields = unpack(words, self.partition.out_bits).reshape(len(self.x), -1)
        return fields[:, : self.w.shape[1]].astype(result_dtype(Int(self.out_bits))).reshape(self.shape)

    def schedule(self) -> dict[str, Array]:
        # A pass lasts for its beats or the loading of the next matrix, whichever is longer.
        (down, across), start, cycles = self.tiles, self.rows, []
        for beats in map(len, self._blocks(self.x)):
            keeping, sending = (down - 1) * max(beats, self.rows, KEEP_CYCLES), max(beats, self.rows)
            starts = start + keeping + (keeping + sending) * np.arange(across)
            cycles.append((starts[:, None] + np.arange(beats)).ravel())
            start += (keeping + sending) * across
        return {"y": np.concatenate(cycles) + self.params.latency}

    def figures(self, result: Array, cycles: int | None) -> dict[str, Any]:
        macs, peak = len(self.x) * self.w.size, self.params.macs_per_cycle(self.x_kind.bits, self.out_bits)
        figures = {"macs": macs, "macs_per_cycle": peak, "utilisation": cycles and macs / (peak * cycles)}
        if self.saturate_bits:
            figures["saturated"] = int(finished(_cut(self.exact, self.fields), self.partition)[1].sum())
        return figures | {"out_bits": self.out_bits}
