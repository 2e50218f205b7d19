"""The golden floating-point arithmetic: NumPy's float32, with every product and every sum rounded on its own."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from systolith.sim.beats import Array

_PRODUCTS_AT_ONCE = 1 << 18  # what stays in a cache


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


def blocked_product(a: Array, b: Array, lanes: int, beats: int) -> Array:
    """A x B: `in_pairs` over each `lanes` terms, then over each `beats` of those sums, and then `in_order`."""
    (m, k), n, block = a.shape, b.shape[1], lanes * beats
    # +0 times -0 is -0, which changes no sum.
    a = np.pad(a, ((0, 0), (0, -k % block))).T.reshape(-1, beats, lanes, m, 1)
    b = np.pad(b, ((0, -k % block), (0, 0)), constant_values=-0.0).reshape(-1, beats, lanes, 1, n)
    height = max(1, _PRODUCTS_AT_ONCE // (block * n))
    blocks = max(1, _PRODUCTS_AT_ONCE // (block * n * min(m, height)))

    def block_sums(rows: slice) -> Iterator[Array]:
        for start in range(0, len(a), blocks):
            terms = multiply(a[start : start + blocks, :, :, rows], b[start : start + blocks])
            yield from in_pairs(in_pairs(terms.transpose(2, 1, 0, 3, 4)))

    return np.concatenate([in_order(block_sums(slice(top, top + height))) for top in range(0, m, height)])
