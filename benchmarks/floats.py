"""Floating point: the operators alone, and the cores made of them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from benchmarks.measure import AREA, area, cycle_rows, median_synth, show
from systolith.boards.devices import find_device
from systolith.boards.flow import place_and_route
from systolith.boards.synth import harnessed
from systolith.hdl.floats.rig import OperatorParams

_OPERATORS = {"add": "fp32 adder", "fp32": "fp32 multiplier", "fp16": "fp16 multiplier", "bf16": "bf16 multiplier"}

_DESIGNS: dict[str, dict[str, Any]] = {
    "PE, fp32": {"core": "pe", "format": "fp32"},
    "Tree of 4, fp32": {"core": "tree", "size": 4, "format": "fp32"},
    "4x4 mesh, bf16": {"core": "mesh", "rows": 4, "cols": 4, "format": "bf16"},
}

_SHAPES = [(8, 8, 8), (64, 64, 64), (100, 37, 53)]


def _operators() -> Iterator[list[str]]:
    for operator, name in _OPERATORS.items():
        params = OperatorParams(family="ecp5", operators=(operator,))
        report = asdict(place_and_route(harnessed(params, find_device("ecp5-85f")), seed=1))
        yield [name, *area(report | {"seeds": f"{report['nextpnr_mhz']:.0f}"}), str(*params.latencies)]


def _cycles() -> Iterator[list[str]]:
    rng = np.random.default_rng(0)
    operands = [(rng.standard_normal((m, k)), rng.standard_normal((k, n))) for m, n, k in _SHAPES]
    return cycle_rows(_DESIGNS, operands)


def _clocks() -> Iterator[list[str]]:
    for name, design in _DESIGNS.items():
        report = median_synth(seeds=[1], **design)
        yield [name, *area(report), f"{report['peak_gflop_per_s']:.2f}"]


def main() -> None:
    show("Floating point: operators on ECP5-85F", ["Operator", *AREA, "Latency"], _operators())
    shapes = ("x".join(map(str, shape)) for shape in _SHAPES)
    show("Floating point: cycles (utilisation), MxNxK", ["Design", *shapes], _cycles())
    show("Floating point: clock and area on ECP5-85F", ["Design", *AREA, "GFLOP/s"], _clocks())
