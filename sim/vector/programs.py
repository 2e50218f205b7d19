"""Random partitions and programs, for the bench and a board's self-test."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from systolith.hdl.integers import Int
from systolith.hdl.vector.params import VectorParams
from systolith.sim.beats import Array
from systolith.sim.vector.framing import Pass, Program
from systolith.sim.vector.model import Partition


def random_widths(rng: np.random.Generator, word_bits: int) -> list[int]:
    """Few fields or many, which now and then leave the top of the word unused."""
    used = word_bits if rng.random() < 0.7 else int(rng.integers(1, word_bits + 1))
    cuts = np.flatnonzero(rng.random(used - 1) < rng.choice([0.03, 0.15, 0.5])) + 1
    return [int(bits) for bits in np.diff([0, *cuts, used])]


def random_partition(rng: np.random.Generator, word_bits: int, out_bits: Sequence[int] = ()) -> Partition:
    out_bits = out_bits or random_widths(rng, word_bits)
    return Partition(
        x=[Int(bits, signed=bool(rng.random() < 0.7)) for bits in random_widths(rng, word_bits)],
        out_bits=out_bits,
        shift=int(rng.integers(rng.choice([1, min(word_bits, max(out_bits) + 1)]))),
        saturate_bits=[int(rng.integers(1, bits + 1)) if rng.random() < 0.3 else None for bits in out_bits],
    )


def random_fields(rng: np.random.Generator, count: int, kinds: Sequence[Int]) -> Array:
    """(count, kinds) integers, of which a third are at an end of their range."""

    def value(kind: Int) -> int:
        anywhere = kind.low + int.from_bytes(rng.bytes(8), "little") % (1 << kind.bits)
        return (kind.low, kind.high, *[anywhere] * 4)[rng.integers(6)]

    return np.array([[value(kind) for kind in kinds] for _ in range(count)], object)


def random_pass(rng: np.random.Generator, partition: Partition, beats: int, **flags: object) -> Pass:
    fields = [Int(bits) for bits in partition.out_bits]
    w, u = random_fields(rng, len(partition.x), fields), random_fields(rng, beats, fields)
    return Pass(partition=partition, w=w, x=random_fields(rng, beats, partition.x), u=u, **flags)


def random_program(rng: np.random.Generator, params: VectorParams, groups: int, longest: int = 8) -> Program:
    """Groups of passes. Those of one group have the same fields of y, and add to the sums that the first one keeps."""
    passes = []
    for _ in range(groups):
        out_bits, beats = random_widths(rng, params.word_bits), int(rng.integers(1, longest + 1))
        count = int(rng.integers(1, 4))
        for index in range(count):
            resume, keep = rng.random((2, beats)) < 0.8
            flags = {"resume": resume & (index > 0), "keep": (keep | (index == 0)) & (index < count - 1)}
            passes.append(random_pass(rng, random_partition(rng, params.word_bits, out_bits), beats, **flags))
    return Program(params, passes)
