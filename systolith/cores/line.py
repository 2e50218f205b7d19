"""Jobs for `chain` and `tree`. A matrix in the place of x is taken a column at a time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from systolith.cores.operands import load_operands
from systolith.hdl.params import Options
from systolith.hdl.systolic.line_params import LineParams
from systolith.sim.job import Job
from systolith.sim.systolic.framing import drawn_product, mesh_product

drawn = drawn_product


def load(params: type[LineParams], given: Mapping[str, Any], inputs: Sequence[Any], options: Options) -> Job:
    return mesh_product(*load_operands(params, given, inputs, roles="Ax"))
