"""Operands for the benches of the multiply-accumulate cores, each within what the parameters allow."""

from __future__ import annotations

import numpy as np

from systolith.hdl.floats.format import Float
from systolith.hdl.integers import Int
from systolith.hdl.systolic.operands import OperandParams
from systolith.sim.beats import Array
from systolith.sim.floats.cases import edges
from systolith.sim.floats.convert import from_bits, nearest


def random_matrix(rng: np.random.Generator, kind: Int, shape: tuple[int, ...]) -> Array:
    """Uniform values, with the type's extremes and zero mixed in. Floats are of like size, so that each counts."""
    if isinstance(kind, Float):
        values = rng.standard_normal(shape) * 2.0 ** rng.integers(-3, 4, shape)
        return nearest(values * (rng.random(shape) > 0.1), kind).astype(np.float32)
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


def edge_operands(rng: np.random.Generator, kind: Float, k: int, n: int) -> list[tuple[Array, Array]]:
    """Sums of -0, of subnormals, of the largest values, and with infinities and NaNs."""
    values = from_bits(edges(kind), kind)
    finite, tiny = values[np.isfinite(values)], values[abs(values) <= 2.0 ** (1 - kind.bias)]
    return [
        (np.full((2, k), -0.0), np.ones((k, n))),
        (rng.choice(tiny, (4, k)), random_matrix(rng, kind, (k, n))),
        (rng.choice(finite, (4, k)), rng.choice(finite, (k, n))),
        (rng.choice(values, (24, 2)), rng.choice(values, (2, n + 1))),
    ]
