"""Builds Verilog for cocotb and runs a test module on it.

cocotb's runner reads its settings from the process's environment, so it runs in a child (`cocotb_child`).
"""

from __future__ import annotations

import importlib.metadata
import json
import os
import pickle
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import cocotb_tools

from systolith.toolchain.cache import cached
from systolith.toolchain.process import ToolError, run_tool
from systolith.toolchain.progress import step
from systolith.toolchain.simulators import Simulator

_BRIEF_FILE = "brief.pickle"

WAVE_FILES = {"icarus": "waves.fst", "verilator": "dump.vcd"}

# A user's own cocotb settings would filter or redirect these tests.
_FOREIGN = ("COCOTB_", "PYTEST_", "GPI_", "PYGPI_", "SIM_CMD_", "WAVES", "GUI", "MODULE", "TESTCASE", "TOPLEVEL")

# The runner exports this Python's path, which would break the other Python that Verilator's makefile calls.
_MAKE_FLAGS = r" PYTHON3=python3\ -I"


@dataclass(frozen=True)
class Outcome:
    """Each test that ran, with None if it passed and the reason if not."""

    tests: dict[str, str | None]
    log: str

    @property
    def passed(self) -> bool:
        return bool(self.tests) and not any(self.tests.values())


def _child(simulator: Simulator, action: str, arguments: dict[str, Any], work: Path) -> str:
    env = {name: value for name, value in simulator.env.items() if not name.startswith(_FOREIGN)}
    env["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))  # the brief may hold the caller's own classes
    env |= {"NO_COLOR": "1", "MAKEFLAGS": env["MAKEFLAGS"] + _MAKE_FLAGS}
    command = [sys.executable, "-P", "-m", "systolith.toolchain.cocotb_child", simulator.name, action]
    return run_tool(simulator.name, [*command, json.dumps(arguments)], cwd=work, env=env)


def _build(simulator: Simulator, sources: Mapping[str, str], top: str, waves: bool) -> Path:
    def build(work: Path) -> None:
        for name, text in sources.items():
            (work / name).write_text(text, encoding="utf-8")
        with step(f"Building the {simulator.name} bench"):
            _child(simulator, "build", {"sources": list(sources), "hdl_toplevel": top, "waves": waves}, work)
        (work / "sim_build" / ("sim.vvp" if simulator.name == "icarus" else top)).rename(work / "program")
        shutil.rmtree(work / "sim_build")

    # Verilator's program links to the cocotb libraries by their path.
    cocotb = importlib.metadata.version("cocotb"), cocotb_tools.__file__
    return cached("cocotb", [simulator, cocotb, top, waves, *sources.values()], build) / "program"


def run_module(
    simulator: Simulator,
    sources: Mapping[str, str],
    top: str,
    module: str,
    brief: object,
    work: Path,
    *,
    waves: bool = False,
) -> Outcome:
    """Runs every test of `module` in the empty folder `work`. `sources` maps file names to Verilog."""
    program = _build(simulator, sources, top, waves)
    (work / ("sim.vvp" if simulator.name == "icarus" else top)).symlink_to(program)
    (work / _BRIEF_FILE).write_bytes(pickle.dumps(brief))
    arguments = {"test_module": module, "hdl_toplevel": top, "waves": waves}
    if waves and simulator.name == "icarus":
        arguments["plusargs"] = [f"+dumpfile_path={WAVE_FILES['icarus']}"]
    try:
        with step(f"Simulating on {simulator.name} under cocotb"):
            log = _child(simulator, "test", arguments, work)
    except ToolError as error:
        return Outcome({"simulation": str(error)}, error.output)
    # The runner's exit status says nothing of the tests, or of whether any ran.
    results = work / "results.xml"
    cases = ElementTree.parse(results).iter("testcase") if results.exists() else ()
    return Outcome({case.attrib["name"]: _reason(case) for case in cases}, log)


def read_brief() -> Any:
    """Within a test module: the `brief` that `run_module` was given."""
    return pickle.loads(Path(_BRIEF_FILE).read_bytes())


def _reason(case: ElementTree.Element) -> str | None:
    for verdict in case:
        if verdict.tag in ("failure", "error", "skipped"):
            return (verdict.get("message") or verdict.get("error_msg") or verdict.tag).splitlines()[0]
    return None
