"""`verify`: a core's cocotb bench, on its exported Verilog."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from systolith.cocotb_tests.brief import Brief
from systolith.cocotb_tests.launch import run_bench
from systolith.files.output import PathLike, check_writable, write_files
from systolith.hdl.errors import CheckFailed
from systolith.hdl.params import check_integer
from systolith.registry import CoreSpec, resolve
from systolith.toolchain import simulators
from systolith.toolchain.cache import keep_log
from systolith.toolchain.cocotb_runner import WAVE_FILES


def verify(
    core: CoreSpec,
    *,
    sim: simulators.SimulatorName | None = None,
    waves: bool = False,
    output: PathLike = ".",
    seed: int = 0,
    reset_low: bool = False,
    **params: Any,
) -> dict[str, Any]:
    """Runs the bench, and raises `CheckFailed` unless tests ran and all passed.

    With `waves`, a waveform file named after the core is written into the folder `output`, pass or fail.
    """
    entry, chosen = resolve(core, params)
    brief = Brief(params=chosen, seed=check_integer("seed", seed, 0, 2**31 - 1), reset_low=reset_low, waves=waves)
    order: list[simulators.SimulatorName] = ["verilator", "icarus"] if entry.long_bench else ["icarus", "verilator"]
    sim = simulators.require(sim or next(filter(simulators.find, order), order[0])).name
    wave_file = Path(output) / (entry.name + Path(WAVE_FILES[sim]).suffix)
    if waves:
        check_writable(wave_file)

    outcome, recorded = run_bench(entry.bench_module, brief, sim)
    if recorded:
        write_files({wave_file: recorded})
    tests = {name: reason or "passed" for name, reason in outcome.tests.items()}
    report = {"passed": outcome.passed, "simulator": sim, "tests": tests, "waves": wave_file if recorded else None}
    if not outcome.passed:
        cause = next((f"{name} failed: {reason}" for name, reason in outcome.tests.items() if reason), "no test ran")
        raise CheckFailed(f"{cause} (log: {keep_log('verify', outcome.log)})", report)
    return report
