"""Jobs for `engine`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from systolith.cores.operands import load_operands
from systolith.hdl.engine.params import EngineParams, EngineRunOptions
from systolith.hdl.errors import SystolithError
from systolith.sim.beats import Array
from systolith.sim.engine.framing import StreamedProduct, engine_product
from systolith.sim.engine.rig import Sequenced
from systolith.sim.job import Draw, Job


def load(params: type[EngineParams], given: Mapping[str, Any], inputs: Sequence[Any], options: EngineRunOptions) -> Job:
    return engine_product(*load_operands(params, given, inputs), options.memory_latency)


def drawn(params: EngineParams, draw: Draw) -> Job:
    """One small product that uses every PE."""
    return StreamedProduct(params, *self_test_operands(params, 2, params.rows + 1, params.cols))


def self_test_operands(params: Sequenced, m: int, k: int, n: int) -> tuple[Array, Array]:
    """A list of descriptors cannot be pseudo-random, so these go into a ROM."""
    if params.axi_bits:
        raise SystolithError("a board has no memory on an AXI bus: leave --axi-bits out, or set it to 0")
    rng, k = np.random.RandomState(0), min(k, params.longest_k)
    if params.floats:
        return rng.uniform(-2, 2, (m, k)), rng.uniform(-2, 2, (k, n))
    return rng.randint(params.a.low, params.a.high + 1, (m, k)), rng.randint(params.b.low, params.b.high + 1, (k, n))
