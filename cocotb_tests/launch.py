"""Running a bench on a core's exported Verilog."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from pathlib import Path

from systolith.cocotb_tests.brief import Brief
from systolith.cocotb_tests.waves import WavesTop
from systolith.toolchain import simulators
from systolith.toolchain.cocotb_runner import WAVE_FILES, Outcome, run_module
from systolith.toolchain.sources import TOP, simulation_sources
from systolith.toolchain.verilog import convert


def run_bench(
    module: str, brief: Brief, sim: simulators.SimulatorName, sources: Mapping[str, str] | None = None
) -> tuple[Outcome, bytes | None]:
    """The outcome, and the waveform file if the brief asks for one. `sources` stands in for the export."""
    simulator, top = simulators.require(sim), TOP
    sources = dict(sources or simulation_sources(brief.params, reset_low=brief.reset_low))
    if brief.waves:
        top = "bench"
        sources["bench.v"] = convert(WavesTop(brief.params, TOP, reset_low=brief.reset_low), top)
    with tempfile.TemporaryDirectory(prefix="systolith-") as folder:
        outcome = run_module(simulator, sources, top, module, brief, Path(folder), waves=brief.waves)
        waves = Path(folder) / WAVE_FILES[sim]
        return outcome, waves.read_bytes() if waves.exists() else None
