"""The golden floating-point arithmetic: NumPy's float32, with every product and every sum rounded on its own."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from systolith.sim.beats import Array


def multiply(a: Array, b: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.multiply(a, b, dtype=np.float32)


def add(a: Array, b: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.add(a, b, dtype=np.float32)


def products(a: Array, b: Array, terms: Iterable[int]) -> Iterator[Array]:
    """For each k of `terms`, A[i, k] * B[k, j] for all i and j."""
    return (multiply(a[:, k, None], b[k]) for k in terms)


def in_order(terms: Iterable[Array]) -> Array:
    """((t0 + t1) + t2) + ..., which is also what starting from -0 gives."""
    total = np.array(-0.0, np.float32)
    for term in terms:
        total = add(total, term)
    return total


def in_pairs(terms: Iterable[Array]) -> Array:
    """(t0 + t1) + (t2 + t3) ..., level by level. The last of an odd number goes on to the next level as it is."""
    level = list(terms)
    while len(level) > 1:
        level = [add(*level[i : i + 2]) if i + 1 < len(level) else level[i] for i in range(0, len(level), 2)]
    return level[0]
