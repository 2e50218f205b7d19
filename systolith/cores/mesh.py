"""Jobs for `mesh` and `pe`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from systolith.cores.operands import load_operands
from systolith.hdl.params import Options
from systolith.hdl.systolic.params import MeshParams
from systolith.sim.job import Job
from systolith.sim.systolic.framing import drawn_product, mesh_product

drawn = drawn_product


def load(params: type[MeshParams], given: Mapping[str, Any], inputs: Sequence[Any], options: Options) -> Job:
    return mesh_product(*load_operands(params, given, inputs))
