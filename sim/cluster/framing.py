"""Matrix products for the `cluster`, framed as the engine's are."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from systolith.hdl.cluster.params import ClusterParams
from systolith.sim.beats import Array, Beats
from systolith.sim.cluster.model import cluster_matmul
from systolith.sim.cluster.timing import steps
from systolith.sim.engine.descriptors import MEANINGS
from systolith.sim.engine.framing import STEP_CYCLES, EngineProduct, MemoryProduct, StreamedProduct
from systolith.sim.systolic.framing import tiles


class ClusterProduct(EngineProduct):
    engine: ClusterParams

    meanings = MEANINGS | {
        "padding": "M, K or N did not fill the grid",
        "writing": "the blocks of C before these had not left yet",
        "weights": "a pass over a block of C was shorter than the way round the adders",
    }

    @cached_property
    def golden(self) -> Array:
        return cluster_matmul(self.engine, self.a, self.b)

    @property
    def busy_cycles(self) -> int:
        return sum(count * step.passes * step.pass_terms for count, step in steps(self.engine, self.m, self.k, self.n))

    def _bound(self, word_bytes: int, latency: int) -> int:
        """As if nothing overlapped."""
        line, fixed = 10 + latency // 16, 3 * (STEP_CYCLES + latency)
        return fixed + sum(
            count * (step.load_cycles(line) + step.passes * step.pass_cycles + step.drain_cycles(line) + fixed)
            for count, step in steps(self.engine, self.m, self.k, self.n)
        )


class ClusterMemoryProduct(ClusterProduct, MemoryProduct):
    """One descriptor, with A, B and C row-major in memory."""


class ClusterStreamedProduct(ClusterProduct, StreamedProduct):
    """The host sends each tile behind its descriptor."""

    def _beats(self, c: Array) -> Beats:
        p = self.engine
        words = tiles(c, p.result_lanes).swapaxes(0, 1)
        line, piece = np.indices(words.shape[:2]).reshape(2, -1)
        tags = p.merged.user_value(row=line // p.block, col=piece * p.result_lanes // p.block)
        return Beats.packets(words.reshape(-1, p.result_lanes), tags)


def cluster_product(params: ClusterParams, a: Array, b: Array, latency: int = 32) -> ClusterProduct:
    return ClusterMemoryProduct(params, a, b, latency) if params.axi_bits else ClusterStreamedProduct(params, a, b)
