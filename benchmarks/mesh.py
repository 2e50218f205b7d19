"""The mesh: clock and area, cycles, and the speed of its simulators."""

from __future__ import annotations

import gzip
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

import systolith
from benchmarks.measure import AREA, DATA, area, median_synth, operands, show
from systolith.hdl.stream.axis import AxisTop
from systolith.hdl.systolic.params import MeshParams
from systolith.sim.backends import stepped
from systolith.sim.backends.choose import stimulus_of
from systolith.sim.systolic.framing import mesh_product
from systolith.toolchain.verilog import convert

_DESIGNS: dict[str, dict[str, Any]] = {
    "8x8 weight-stationary": {},
    "8x8 weight-stationary, inferred multipliers and RAM": {"family": "generic", "seeds": [1]},
    "8x8 output-stationary": {"dataflow": "os"},
    "16x16 weight-stationary": {"rows": 16, "cols": 16, "seeds": [1]},
    "24x24 weight-stationary, on 156 DSPs and LUTs": {"rows": 24, "cols": 24, "max_dsps": 156, "seeds": [1]},
    "4x4 weight-stationary, iCE40 UP5K": {"rows": 4, "cols": 4, "device": "ice40-up5k", "seeds": [1]},
}

_SHAPES = [(8, 8, 8), (64, 64, 64), (100, 37, 53), (256, 256, 256)]


def _clocks() -> Iterator[list[str]]:
    for name, design in _DESIGNS.items():
        report = median_synth("mesh", **design)
        rate = report["peak_gmac_per_s"]
        yield [name, *area(report), f"{rate:.2f}", f"{rate / report['dsps']:.3f}"]


def _cycles() -> Iterator[list[str]]:
    for dataflow in ("ws", "os"):
        reports = (
            systolith.run("mesh", *operands(*shape), dataflow=dataflow, family="ecp5").report for shape in _SHAPES
        )
        yield [dataflow, *(f"{report['cycles']:,} ({report['utilisation']:.2%})" for report in reports)]


def _timed(name: str, cycles_of: Callable[[], int]) -> tuple[str, int, float]:
    cycles_of()  # builds the simulator
    start = time.perf_counter()
    return name, cycles_of(), time.perf_counter() - start


def _simulators() -> Iterator[list[str]]:
    large, small = operands(1024, 512, 512), operands(512, 128, 128)
    stimulus = stimulus_of(mesh_product(MeshParams(rows=16, cols=16), *small))
    runs = [
        _timed("16x16, `run` on Verilator", lambda: systolith.run("mesh", *large, rows=16, cols=16).report["cycles"]),
        _timed("16x16, cocotb on Verilator", lambda: stepped.simulate(stimulus, "verilator").cycles),
    ]
    if (mnist := DATA / "mnist" / "t10k-images-idx3-ubyte.gz").exists():
        images = np.frombuffer(gzip.decompress(mnist.read_bytes()), np.uint8, 1000 * 784, offset=16).reshape(1000, 784)
        weights = operands(1, 64, 784)[1]
        runs.append(
            _timed("8x8, 1,000 MNIST images x 784x64", lambda: systolith.run("mesh", images, weights).report["cycles"])
        )
    for name, cycles, seconds in runs:
        yield [name, f"{cycles:,}", f"{seconds:.1f}", f"{cycles / seconds:,.0f}"]


def _generation() -> Iterator[list[str]]:
    for p in (MeshParams(rows=32, cols=32), MeshParams(rows=32, cols=32, dataflow="os"), MeshParams(rows=64, cols=64)):
        start = os.times()
        convert(AxisTop(replace(p, family="ecp5")), "mesh")
        yield [f"{p.rows}x{p.cols}, {p.dataflow}", f"{sum(os.times()[:4]) - sum(start[:4]):.1f}"]


def main() -> None:
    show("Mesh: cycles on 8x8 (utilisation), MxNxK", ["Dataflow", *("x".join(map(str, s)) for s in _SHAPES)], _cycles())
    show("Mesh: simulation", ["Run", "Cycles", "Seconds", "Cycles a second"], _simulators())
    show("Mesh: generating its Verilog for ECP5", ["Design", "CPU-seconds"], _generation())
    show("Mesh: clock and area, int8", ["Design", *AREA, "GMAC/s", "GMAC/s per DSP"], _clocks())
