"""The cores. Every command works on each through its line here."""

from __future__ import annotations

import dataclasses
import difflib
import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from systolith.cores.fft_options import FFTRunOptions
from systolith.hdl.cluster.params import ClusterParams
from systolith.hdl.engine.params import EngineParams, EngineRunOptions
from systolith.hdl.errors import SystolithError
from systolith.hdl.fft.params import FFTParams
from systolith.hdl.matrix_fft.params import MatrixFFTParams
from systolith.hdl.params import CoreParams, Options
from systolith.hdl.systolic.line_params import ChainParams, TreeParams
from systolith.hdl.systolic.params import MeshParams, PEParams
from systolith.hdl.vector.params import VectorParams, VectorRunOptions


@dataclass(frozen=True)
class Core:
    """`jobs` names a module in `systolith.cores`, which has two functions:

    - `load(params, given, inputs, options) -> Job`: `run`'s work, from the parameter class, the parameters that the
      user gave, the files or arrays, and the `run_options`.
    - `drawn(params, draw) -> Job`: the work of a board's self-test.

    `bench` names a module in `systolith.cocotb_tests`. With `long_bench`, `verify` prefers Verilator to Icarus.

    `view` names a module in `systolith.cores`, if `show` can draw the core. It has one function:

    - `scene(params, given, inputs, seed) -> Scene`: as for `load`, but `inputs` may be empty.
    """

    params: type[CoreParams]
    jobs: str
    bench: str
    inputs: tuple[str, ...]
    run_options: type[Options] = Options
    view: str | None = None
    long_bench: bool = False

    @property
    def name(self) -> str:
        return self.params.core

    @property
    def job_module(self) -> Any:
        return importlib.import_module(f"systolith.cores.{self.jobs}")

    @property
    def view_module(self) -> Any:
        return importlib.import_module(f"systolith.cores.{self.view}")

    @property
    def bench_module(self) -> str:
        return f"systolith.cocotb_tests.{self.bench}"


CORES = {
    core.name: core
    for core in (
        Core(PEParams, jobs="mesh", bench="systolic.mesh", inputs=("A", "B")),
        Core(MeshParams, jobs="mesh", bench="systolic.mesh", inputs=("A", "B"), view="array_view"),
        Core(ChainParams, jobs="line", bench="systolic.mesh", inputs=("A", "x"), view="array_view"),
        Core(TreeParams, jobs="line", bench="systolic.mesh", inputs=("A", "x"), view="array_view"),
        Core(
            ClusterParams,
            jobs="cluster",
            bench="cluster.cluster",
            inputs=("A", "B"),
            run_options=EngineRunOptions,
            view="cluster_view",
            long_bench=True,
        ),
        Core(EngineParams, jobs="engine", bench="engine.engine", inputs=("A", "B"), run_options=EngineRunOptions),
        Core(FFTParams, jobs="fft", bench="fft.bench", inputs=("SAMPLES",), run_options=FFTRunOptions),
        Core(VectorParams, jobs="vector", bench="vector.bench", inputs=("X", "W"), run_options=VectorRunOptions),
        Core(
            MatrixFFTParams,
            jobs="matrix_fft",
            bench="matrix_fft.bench",
            inputs=("SAMPLES",),
            run_options=FFTRunOptions,
            long_bench=True,
        ),
    )
}

CoreSpec = str | CoreParams
"""A core's name, or its parameters. Keyword arguments add to either."""


def field_names(options: type[Options]) -> list[str]:
    return [field.name for field in dataclasses.fields(options)]


def find_core(spec: CoreSpec, given: Mapping[str, Any]) -> tuple[Core, dict[str, Any]]:
    """The core, and the parameters that the user chose."""
    name, chosen = (spec.core, spec.changed()) if isinstance(spec, CoreParams) else (spec, {})
    if not isinstance(name, str) or name not in CORES:
        raise SystolithError(f"there is no core {name!r}: choose one of {', '.join(CORES)}")
    known = field_names(CORES[name].params)
    for unknown in given.keys() - known:
        near = difflib.get_close_matches(unknown, known, n=1)
        raise SystolithError(
            f"{name} has no parameter {unknown!r}: " + (f"is it {near[0]}?" if near else f"it has {', '.join(known)}")
        )
    return CORES[name], chosen | dict(given)


def resolve(spec: CoreSpec, given: Mapping[str, Any], **implied: Any) -> tuple[Core, CoreParams]:
    """The core and its parameters. `implied` values count where the user gave none."""
    core, chosen = find_core(spec, given)
    return core, core.params(**implied | chosen)
