"""The golden model of the cluster. Integer sums are exact, so only those in floating point have an order."""

from __future__ import annotations

from systolith.hdl.cluster.params import ClusterParams
from systolith.sim.beats import Array
from systolith.sim.floats.convert import from_bits, result_bits
from systolith.sim.floats.model import in_order, products
from systolith.sim.systolic.model import exact_product, matmul


def term_order(params: ClusterParams, k: int) -> list[int]:
    """A sum takes one term from the block of each core of a cascade in turn. Without a cascade, that is 0, 1, 2..."""
    return sorted(range(k), key=lambda term: (term // params.tile.k, term % params.block))


def running_sums(params: ClusterParams, a: Array, b: Array) -> Array:
    """The sums of A (M,K) times B (K,N), before any saturation. Floating-point values are bits, in and out."""
    if not (kind := params.floats):
        return exact_product(a, b, params.a, params.b)
    return result_bits(in_order(products(from_bits(a, kind), from_bits(b, kind), term_order(params, len(b)))))


def cluster_matmul(params: ClusterParams, a: Array, b: Array) -> Array:
    """What the hardware gives."""
    return running_sums(params, a, b) if params.floats else matmul(params, a, b)
