"""The view of `mesh`, `chain` and `tree`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from systolith.cores.operands import load_operands
from systolith.hdl.errors import SystolithError
from systolith.hdl.systolic.line_params import LineParams
from systolith.hdl.systolic.params import MeshParams
from systolith.sim.beats import Array
from systolith.sim.systolic.drawing import MAX_SIDE, draw
from systolith.sim.systolic.framing import mesh_product
from systolith.sim.view.scene import Scene

_EXAMPLE_SIZE, _EXAMPLE_HIGH = 4, 4


def scene(params: type[MeshParams | LineParams], given: Mapping[str, Any], inputs: Sequence[Any], seed: int) -> Scene:
    chosen, line = dict(given), issubclass(params, LineParams)
    if chosen.get("multiplier") == "winograd" and not line:
        raise SystolithError("a Winograd PE holds no running sum of a*b to draw: use --multiplier plain")
    if chosen.get("multiplier", "auto") == "auto":
        chosen["multiplier"] = "plain"
    if not inputs:
        sizes = ("size",) if line else ("rows", "cols")
        chosen = dict.fromkeys(sizes, _EXAMPLE_SIZE) | chosen
        inputs = _example(params(**chosen), sizes, seed)
    loaded: tuple[Any, Array, Array] = load_operands(params, chosen, inputs, "Ax" if line else "AB")
    return draw(mesh_product(*loaded))


def _example(params: MeshParams | LineParams, sizes: Sequence[str], seed: int) -> tuple[Array, Array]:
    """Square A and B as wide as the array, then a vector, drawn in that order whichever core it is."""
    n = min(max(getattr(params, size) for size in sizes), MAX_SIDE, params.longest_k)
    random = np.random.RandomState(seed)
    a, b, x = (random.randint(1, _EXAMPLE_HIGH + 1, shape) for shape in ((n, n), (n, n), n))
    return np.minimum(a, params.a.high), np.minimum(x if isinstance(params, LineParams) else b, params.b.high)
