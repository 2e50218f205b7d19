"""Choosing a simulator, and playing a job on it."""

from __future__ import annotations

import importlib
from typing import Literal, get_args

from systolith.hdl.errors import SystolithError
from systolith.sim.backends.recording import Recording, Stimulus
from systolith.sim.beats import record_bytes
from systolith.sim.job import Job
from systolith.toolchain import simulators

Backend = Literal["verilator", "icarus", "amaranth"]

MAX_STREAM_BYTES = 16 << 30


def fastest() -> Backend:
    return "verilator" if simulators.find("verilator") else "icarus" if simulators.find("icarus") else "amaranth"


def simulate(stimulus: Stimulus, on: str) -> Recording:
    if on not in get_args(Backend):
        raise SystolithError(f"--on must be one of model, {', '.join(get_args(Backend))}, or a port, not {on!r}")
    # Each is imported when wanted: cocotb and Amaranth take longer to load than a small run takes on Verilator.
    backend = importlib.import_module(f"systolith.sim.backends.{'stepped' if on == 'icarus' else on}")
    recording: Recording = backend.simulate(stimulus, on) if on == "icarus" else backend.simulate(stimulus)
    return recording


def play(job: Job, on: str) -> Recording:
    return simulate(stimulus_of(job), on)


def stimulus_of(job: Job) -> Stimulus:
    """A core that hangs is given up on at twice the predicted time."""
    size = job.cycles * sum(map(record_bytes, job.params.ports))
    if size > MAX_STREAM_BYTES:
        raise SystolithError(
            f"{job.cycles} cycles make {size >> 30} GiB of beats, past the limit of {MAX_STREAM_BYTES >> 30}: "
            "split the work, or use --on model"
        )
    return Stimulus(job.params, job.inputs(), job.counts(), limit=2 * job.cycles + 100)
