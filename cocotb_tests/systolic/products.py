"""Operands for the benches of the multiply-accumulate cores, each within what the parameters allow."""

from __future__ import annotations

import numpy as np

from systolith.hdl.integers import Int
from systolith.hdl.systolic.operands import OperandParams
from systolith.sim.beats import Array


def random_matrix(rng: np.random.Generator, kind: Int, shape: tuple[int, ...]) -> Array:
    """Uniform values, with the type's extremes and zero mixed in."""
    values = rng.integers(kind.low, kind.high + 1, shape)
    return np.where(rng.random(shape) < 0.2, rng.choice([kind.low, kind.high, 0], shape), values)


def random_operands(rng: np.random.Generator, params: OperandParams, m: int, k: int, n: int) -> tuple[Array, Array]:
    """K is cut to the longest reduction."""
    k = min(k, params.longest_k)
    return random_matrix(rng, params.a, (m, k)), random_matrix(rng, params.b, (k, n))


def extreme_operands(params: OperandParams, m: int, k: int, n: int) -> list[tuple[Array, Array]]:
    """Constant matrices, at every pair of the two types' limits."""
    k = min(k, params.longest_k)
    a, b = params.a, params.b
    return [(np.full((m, k), x), np.full((k, n), y)) for x in (a.low, a.high) for y in (b.low, b.high)]
