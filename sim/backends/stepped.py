"""A Verilog simulator on the exported Verilog, stepped by cocotb. This is how `--on icarus` runs."""

from __future__ import annotations

import pickle
import tempfile
from pathlib import Path

from systolith.sim.backends.recording import Recording, Stimulus
from systolith.toolchain import simulators
from systolith.toolchain.cocotb_runner import run_module
from systolith.toolchain.process import ToolError
from systolith.toolchain.sources import TOP, simulation_sources

RECORDING_FILE = "recording.pickle"


def simulate(stimulus: Stimulus, name: simulators.SimulatorName) -> Recording:
    simulator = simulators.require(name)
    with tempfile.TemporaryDirectory(prefix="systolith-") as folder:
        work, sources = Path(folder), simulation_sources(stimulus.params)
        outcome = run_module(simulator, sources, TOP, "systolith.sim.backends.cocotb_player", stimulus, work)
        if not outcome.passed:
            raise ToolError(name, outcome.log)
        recording: Recording = pickle.loads((work / RECORDING_FILE).read_bytes())
    return recording
