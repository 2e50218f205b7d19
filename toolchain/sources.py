"""What a Verilog simulator reads: a core's export, and models of the vendor primitives in it."""

from __future__ import annotations

import re
from pathlib import Path

from systolith.hdl.params import CoreParams, Family
from systolith.toolchain.verilog import export
from systolith.toolchain.yowasp import yosys_share

TOP = "core"


def simulation_models(family: Family) -> str:
    """Verilog to simulate beside a core of this family. Only iCE40 has an open model; the others are in `models/`."""
    if family == "generic":
        return ""
    if family == "ice40":
        library = (yosys_share() / "ice40" / "cells_sim.v").read_text()
        model = "".join(re.findall(r"(?ms)^module SB_(?:MAC16|SPRAM256KA|RAM40_4K)\b.*?^endmodule\n", library))
        model = re.sub(r"`ICE40_DEFAULT_ASSIGNMENT\w+(\(.*?\))?", "", model)  # default inputs are SystemVerilog
    else:
        model = (Path(__file__).parent / "models" / f"{family}.v").read_text()
    return f"/* verilator lint_save */\n/* verilator lint_off WIDTH */\n{model}/* verilator lint_restore */\n"


def simulation_sources(params: CoreParams, *, reset_low: bool = False) -> dict[str, str]:
    """Verilog by file name. The top module is `TOP`."""
    return {"core.v": export(params, TOP, reset_low=reset_low), "models.v": simulation_models(params.family)}
