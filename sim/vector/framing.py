"""Matrices and vectors as the beats of `vector`, for any partitions that a user lays out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from systolith.hdl.errors import SystolithError
from systolith.hdl.integers import Int
from systolith.hdl.vector.params import VectorParams
from systolith.hdl.vector.plan import KEEP_CYCLES
from systolith.sim.beats import Array, Beats
from systolith.sim.job import Job
from systolith.sim.vector.model import Partition, finished, pack, unpack


def matrix_beats(params: VectorParams, partition: Partition, weights: Array) -> Beats:
    """The packets on `w` for (..., rows, fields) weights."""
    ends = list(accumulate(partition.out_bits))
    spare = [bits - kept + 1 for bits, kept in zip(partition.out_bits, partition.result_bits, strict=True)]
    lanes = np.empty((*weights.shape[:-1], 3), np.uint64)
    lanes[..., 0] = pack(weights, partition.out_bits)
    lanes[..., 1] = sum(1 << end - 1 for end in ends)
    lanes[..., 2] = sum((1 << bits) - 1 << end - bits for end, bits in zip(ends, spare, strict=True))
    unsigned = np.array([not kind.signed for kind in partition.x])
    user = params.port("w").user_value(top=np.array(partition.x_bits) - 1, unsigned=unsigned, shift=partition.shift)
    return Beats.packets(lanes, user)


def result_beats(partition: Partition, sums: Array, last: Any) -> Beats:
    """The beats on `y` for (..., fields) exact sums."""
    results, saturated = finished(sums, partition)
    return Beats.of(pack(results, partition.out_bits)[..., None], last, saturated.any(axis=-1))


def _integers(values: Any, shape: tuple[int, ...], kinds: Sequence[Int], name: str) -> Array:
    """`values` as Python integers, with a column for each of `kinds`."""
    array = np.array(values, object)
    if array.shape != shape or not array.size:
        raise SystolithError(f"{name} has shape {array.shape}, and the partition needs {shape}, with a row or more")
    for (row, column), value in np.ndenumerate(array):
        if not isinstance(value, int | np.integer) or not kinds[column].low <= int(value) <= kinds[column].high:
            raise SystolithError(f"{name} has {value!r} at [{row}, {column}], which is not an {kinds[column]}")
        array[row, column] = int(value)
    return array


@dataclass(frozen=True, eq=False, kw_only=True)
class Pass:
    """One matrix `w`, (rows, fields), and the vectors `x`, (beats, rows), and `u`, (beats, fields), that meet it.

    The flags are each one value, or one a beat. Without `last`, the beats are one packet.
    """

    partition: Partition
    w: Any
    x: Any
    u: Any = None
    resume: Any = False
    keep: Any = False
    last: Any = None

    @cached_property
    def operands(self) -> tuple[Array, Array, Array]:
        """w, x and u in Python integers, checked against their fields."""
        rows, fields = self.partition.x, [Int(bits) for bits in self.partition.out_bits]
        x = _integers(self.x, (*np.array(self.x, object).shape[:1], len(rows)), rows, "x")
        u = np.zeros((len(x), len(fields)), int) if self.u is None else self.u
        return (
            _integers(self.w, (len(rows), len(fields)), fields, "w"),
            x,
            _integers(u, (len(x), len(fields)), fields, "u"),
        )

    @cached_property
    def flags(self) -> Array:
        """(beats, 3): resume, keep and last."""
        beats = len(self.operands[1])
        last = np.arange(beats) == beats - 1 if self.last is None else self.last
        return np.stack([np.broadcast_to(np.asarray(f, bool), beats) for f in (self.resume, self.keep, last)], axis=1)


@dataclass(frozen=True, eq=False)
class Program(Job):
    """Passes one after another. The result has an array (beats, fields) for each, without the kept beats."""

    params: VectorParams
    passes: Sequence[Pass]

    def __post_init__(self) -> None:
        for one in self.passes:
            one.partition.check(self.params.word_bits)
        if not self.passes or self.passes[-1].flags[-1].tolist()[1:] != [False, True]:
            raise SystolithError("the last beat of the last pass must end its packet, and not keep its sums")

    def inputs(self) -> dict[str, Beats]:
        def vectors(one: Pass) -> Beats:
            (_, x, u), (resume, keep, last) = one.operands, one.flags.T
            lanes = np.stack([pack(x, one.partition.x_bits), pack(u, one.partition.out_bits)], axis=1)
            user = self.params.port("x").user_value(swap=np.arange(len(x)) == 0, resume=resume, keep=keep)
            return Beats.of(lanes, last, user)

        matrices = [matrix_beats(self.params, one.partition, one.operands[0]) for one in self.passes]
        return {"w": Beats.join(matrices), "x": Beats.join([vectors(one) for one in self.passes])}

    def _sums(self) -> Iterator[Array]:
        kept: dict[int, tuple[list[int], Array]] = {}
        place = 0
        for one in self.passes:
            (w, x, u), widths = one.operands, list(one.partition.out_bits)
            sums = u + x @ w
            for beat, (resume, keep, last) in enumerate(one.flags):
                if resume:
                    if place not in kept or kept[place][0] != widths:
                        raise SystolithError(f"place {place} is resumed, but holds no sums with the fields {widths}")
                    sums[beat] += kept[place][1]
                if keep:
                    kept[place] = widths, sums[beat]
                place = 0 if last else (place + 1) % self.params.depth
            yield sums

    def expected(self) -> dict[str, Beats]:
        parts = []
        for one, sums in zip(self.passes, self._sums(), strict=True):
            sent = ~one.flags[:, 1]
            parts.append(result_beats(one.partition, sums[sent], one.flags[sent, 2]))
        return {"y": Beats.join(parts)}

    def result(self, outputs: dict[str, Beats]) -> Array:
        ends = np.cumsum([np.count_nonzero(~one.flags[:, 1]) for one in self.passes])
        results = np.empty(len(self.passes), object)
        for index, words in enumerate(np.split(outputs["y"].data[:, 0], ends[:-1])):
            results[index] = unpack(words, self.passes[index].partition.out_bits)
        return results

    def schedule(self) -> dict[str, Array]:
        cycles, cycle, swapped, length, kept = [], 0, 0, 0, False
        for one in self.passes:
            cycle = swapped = max(cycle, swapped + len(one.partition.x))
            for _, keep, last in one.flags:
                cycles += [cycle + self.params.latency] * (not keep)
                cycle, length, kept = cycle + 1, length + 1, kept or keep
                if last:
                    cycle, length, kept = cycle + kept * max(0, KEEP_CYCLES - length), 0, False
        return {"y": np.array(cycles)}

    def figures(self, result: Array, cycles: int | None) -> dict[str, Any]:
        macs = sum(w.size * len(x) for w, x, _ in (one.operands for one in self.passes))
        peak = max(one.operands[0].size for one in self.passes)
        return {"macs": macs, "macs_per_cycle": peak, "utilisation": cycles and macs / (peak * cycles)}
