"""Jobs for `engine`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from systolith.cores.operands import load_operands
from systolith.hdl.engine.params import EngineParams, EngineRunOptions
from systolith.hdl.errors import SystolithError
from systolith.sim.engine.framing import StreamedProduct, engine_product
from systolith.sim.job import Draw, Job


def load(params: type[EngineParams], given: Mapping[str, Any], inputs: Sequence[Any], options: EngineRunOptions) -> Job:
    return engine_product(*load_operands(params, given, inputs), options.memory_latency)


def drawn(params: EngineParams, draw: Draw) -> Job:
    """A list of descriptors cannot be pseudo-random, so this is one small product that uses every PE."""
    if params.axi_bits:
        raise SystolithError("a board has no memory on an AXI bus: leave --axi-bits out, or set it to 0")
    rng, k = np.random.RandomState(0), min(params.rows + 1, params.longest_k)
    a, b = (
        rng.randint(params.a.low, params.a.high + 1, (2, k)),
        rng.randint(params.b.low, params.b.high + 1, (k, params.cols)),
    )
    return StreamedProduct(params, a, b)
