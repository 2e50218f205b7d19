"""Jobs for `cluster`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from systolith.cores.engine import self_test_operands
from systolith.cores.operands import load_operands
from systolith.hdl.cluster.params import ClusterParams
from systolith.hdl.engine.params import EngineRunOptions
from systolith.sim.cluster.framing import cluster_product
from systolith.sim.job import Draw, Job

_ROM_BYTES = 1 << 14


def load(
    params: type[ClusterParams], given: Mapping[str, Any], inputs: Sequence[Any], options: EngineRunOptions
) -> Job:
    return cluster_product(*load_operands(params, given, inputs), options.memory_latency)


def drawn(params: ClusterParams, draw: Draw) -> Job:
    """One small product that reaches every lane of every core. A cascade too long for the ROM is cut short."""
    tile, unused = params.tile, params.block
    m, k, n = tile.m - unused + 1, tile.k - unused + 2, tile.n - unused + params.lanes
    k = min(k, max(2, _ROM_BYTES // ((m + n) * params.element_bytes)))
    return cluster_product(params, *self_test_operands(params, m, k, n))
