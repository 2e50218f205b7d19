"""Single faults in each core's Verilog, and how many of those that change an output its bench catches.

`python -m benchmarks.mutation CORE...` measures only those cores.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from benchmarks.measure import SMALL, show
from benchmarks.mutation.brief import FaultBrief
from benchmarks.mutation.equivalence import changes_an_output
from benchmarks.mutation.netlist import mutated
from systolith.cocotb_tests.launch import run_bench
from systolith.hdl.errors import SystolithError
from systolith.hdl.params import CoreParams
from systolith.registry import CORES
from systolith.toolchain.progress import log
from systolith.toolchain.verilog import command_line

FAULTS = 60


def caught(params: CoreParams, verilog: str, faults: Iterable[int]) -> set[int]:
    """Those of the faults that fail the core's bench, on Icarus Verilog."""
    brief = FaultBrief(params=params, bench=CORES[params.core].bench_module, faults=(0, *faults))
    outcome, _ = run_bench("benchmarks.mutation.bench", brief, "icarus", {"core.v": verilog})
    verdicts = {int(fault): verdict for fault, verdict in re.findall(r"(?m)^fault (\d+) (\w+)$", outcome.log)}
    if verdicts.get(0) != "passed" or set(verdicts) != set(brief.faults):
        raise SystolithError(f"the bench of {params.core} fails with no fault in it: {outcome.log[-2000:]}")
    return {fault for fault, verdict in verdicts.items() if verdict == "failed"}


def _row(params: CoreParams) -> list[Any]:
    netlist = mutated(params, FAULTS)
    found = caught(params, netlist.verilog, netlist.faults)
    survivors = {fault: changes_an_output(netlist, fault) for fault in netlist.faults if fault not in found}
    for fault, verdict in survivors.items():
        if verdict is not False:
            log.info("%s: %s %d, %s", params.core, "missed" if verdict else "undecided", fault, netlist.faults[fault])
    harmless, missed, undecided = (list(survivors.values()).count(verdict) for verdict in (False, True, None))
    shares = (f"{len(found) / (len(found) + missed + doubt):.1%}" for doubt in (0, undecided))
    return [f"`{command_line(params)}`", len(netlist.faults), len(found), missed, harmless, undecided, *shares]


def main(cores: Iterable[str] = CORES) -> None:
    header = ["Core", "Faults", "Caught", "Missed", "Proved harmless", "Undecided"]
    header += ["Caught, of those seen to change an output", "If the undecided do too"]
    show("Faults caught by the benches", header, (_row(CORES[core].params(**SMALL[core])) for core in cores))
