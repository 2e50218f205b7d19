"""The view of `cluster`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from systolith.cores.operands import load_operands
from systolith.hdl.cluster.params import ClusterParams
from systolith.sim.cluster.drawing import draw
from systolith.sim.cluster.framing import cluster_product
from systolith.sim.view.scene import Scene

# Small enough to trace in seconds, and just large enough for the loads to hide behind the multiplies.
_SMALL: dict[str, Any] = {"rows": 3, "cols": 3, "block": 8, "lanes": 2, "axi_bits": 0}
_EXAMPLE_HIGH = 4


def scene(params: type[ClusterParams], given: Mapping[str, Any], inputs: Sequence[Any], seed: int) -> Scene:
    chosen = _SMALL | dict(given)
    if not inputs:
        p, random = params(**chosen), np.random.RandomState(seed)
        k = min(2 * p.tile.k, p.longest_k)
        a, b = (random.randint(1, _EXAMPLE_HIGH + 1, shape) for shape in ((p.tile.m, k), (k, 2 * p.tile.n)))
        inputs = np.minimum(a, p.a.high), np.minimum(b, p.b.high)
    return draw(cluster_product(*load_operands(params, chosen, inputs)))
