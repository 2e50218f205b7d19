"""Verilator on the exported Verilog, in a C++ loop that plays whole files of beats."""

from __future__ import annotations

import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from systolith.hdl.integers import ceil_div
from systolith.hdl.params import CoreParams
from systolith.hdl.stream.port import Port, axis_prefix
from systolith.sim.backends.recording import Recording, Stimulus
from systolith.sim.beats import from_records, record_bytes, to_records
from systolith.toolchain import simulators
from systolith.toolchain.cache import cached
from systolith.toolchain.process import run_tool
from systolith.toolchain.progress import step
from systolith.toolchain.sources import TOP, simulation_sources

_FLAGS = [
    *("--cc", "--exe", "--build", "-j", "0", "--prefix", "Core", "--top-module", TOP, "-o", "../loop"),
    *("-O3", "--x-assign", "fast", "--x-initial", "fast", "--no-timing", "--output-split-cfuncs", "2000"),
    *("-MAKEFLAGS", "OPT_FAST=-O2", "-MAKEFLAGS", "OPT_GLOBAL=-O0"),
]

_FOREVER = str(1 << 62)


def _stream_list(params: CoreParams) -> str:
    """The lines that tell the loop a core's ports."""
    lines = []
    for port in params.ports:
        signal = f"&core.{axis_prefix(port, params.ports)}"
        wires = ", ".join(f"{{{signal}_{wire}, {ceil_div(bits, 8)}}}" for wire, bits in port.wires.items())
        side = "sources" if port.direction == "in" else "sinks"
        lines.append(f'{side}.push_back({{"{port.name}", {signal}_tvalid, {signal}_tready, {{{wires}}}}});\n')
    return "".join(lines)


def build(params: CoreParams, verilog: Mapping[str, str]) -> Path:
    """The loop's program for Verilog that has the ports of `params`."""
    simulator = simulators.require("verilator")
    sources = {**verilog, "loop.cpp": Path(__file__).with_name("loop.cpp").read_text()}
    files = sources | {"streams.inc": _stream_list(params)}

    def compile_in(work: Path) -> None:
        for name, text in files.items():
            (work / name).write_text(text, encoding="utf-8")
        with step("Building the Verilator simulator, once for these parameters"):
            run_tool("verilator", [simulator.program, *_FLAGS, *sources], cwd=work, env=simulator.env)
        shutil.rmtree(work / "obj_dir")

    return cached("verilator", [simulator, _FLAGS, *files.values()], compile_in) / "loop"


def stamped(port: Port) -> np.dtype[Any]:
    """What the loop writes for each output beat."""
    return np.dtype([("beat", np.uint8, (record_bytes(port),)), ("cycle", "<i8")])


@contextmanager
def piped(params: CoreParams) -> Iterator[subprocess.Popen[bytes]]:
    """The loop with its one input on stdin and its one output on stdout. Time stands still while stdin is empty."""
    simulators.require("verilator")
    program, (source,), (sink,) = build(params, simulation_sources(params)), params.inputs, params.outputs
    with tempfile.TemporaryDirectory(prefix="systolith-") as folder:
        Path(folder, source.name).symlink_to("/dev/stdin")
        Path(folder, sink.name).symlink_to("/dev/stdout")
        # In a session of its own, Ctrl-C passes it by. If this process dies, the broken pipe ends it.
        with subprocess.Popen(
            [program, _FOREVER, _FOREVER],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        ) as loop:
            try:
                yield loop
            finally:
                loop.kill()


def simulate(stimulus: Stimulus) -> Recording:
    params = stimulus.params
    simulators.require("verilator")
    program = build(params, simulation_sources(params))
    with tempfile.TemporaryDirectory(prefix="systolith-") as folder:
        work = Path(folder)
        for port in params.inputs:
            (work / port.name).write_bytes(to_records(port, stimulus.inputs[port.name]).data)
        counts = [str(stimulus.counts[port.name]) for port in params.outputs]
        with step("Simulating on Verilator"):
            run_tool("verilator", [program, str(stimulus.limit), *counts], cwd=work)
        outputs, schedule = {}, {}
        for port in params.outputs:
            records = np.fromfile(work / port.name, stamped(port))
            outputs[port.name], schedule[port.name] = from_records(port, records["beat"]), records["cycle"]
    return Recording(outputs, schedule)
