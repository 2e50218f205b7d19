"""A core's Verilog with many faults in it, of which the input `fault` switches on one."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from systolith.hdl.params import CoreParams
from systolith.hdl.stream.axis import axis_members
from systolith.toolchain import yowasp
from systolith.toolchain.cache import cached
from systolith.toolchain.sources import TOP
from systolith.toolchain.verilog import export

SELECT_BITS = 10

_PREPARE = f"read_verilog core.v; prep -flatten -top {TOP}; opt -keepdc -fine -nosdff -nodffe; opt_clean"
# `mutate` parts a register from its initial value. All start at zero, as those without a reset did.
_POWER_UP = "setattr -unset init w:*; setundef -zero -init"
_TO_GATES = (
    "read_verilog watched.v; hierarchy -top watched; proc; flatten; memory_map; opt -keepdc -fast; techmap; dffunmap; "
    "setundef -zero -undriven; aigmap; opt_clean -purge; write_blif -noalias watched.blif"
)


@dataclass(frozen=True)
class Netlist:
    verilog: str
    gates: Path
    """As BLIF, with each payload held at zero while its `valid` is low."""
    faults: dict[int, str]
    """Yosys's description of each, by its number."""


def _watched(params: CoreParams) -> str:
    members = axis_members(params)
    outputs = [name for name, member in members.items() if member.flow.name == "Out"]
    ports, body = ["input clk", "input rst", f"input [{SELECT_BITS - 1}:0] fault"], ""
    for name, member in members.items():
        ports.append(f"{'output' if name in outputs else 'input'} [{member.shape - 1}:0] {name}")
        if name in outputs:
            valid = re.sub(r"_(t|aw|ar|w|r|b)(?!eady$)[a-z]+$", r"_\1valid", name)
            masked = f"raw_{valid} ? raw_{name} : 0" if valid in outputs else f"raw_{name}"
            body = f"wire [{member.shape - 1}:0] raw_{name};\n{body}assign {name} = rst ? 0 : {masked};\n"
    pins = ", ".join(f".{name}({'raw_' * (name in outputs)}{name})" for name in ("clk", "rst", "fault", *members))
    return f"module watched({', '.join(ports)});\n{body}{TOP} core({pins});\nendmodule\n"


def mutated(params: CoreParams, count: int, seed: int = 1) -> Netlist:
    """Yosys's `mutate` samples the faults evenly: a bit of a cell's port is inverted, stuck, or tied to another."""
    sources = {"core.v": export(params, TOP), "watched.v": _watched(params)}

    def build(work: Path) -> None:
        for name, text in sources.items():
            (work / name).write_text(text)
        listing = f"{_PREPARE}; write_rtlil core.il; mutate -list {2 * count} -seed {seed} -o all.ys"
        yowasp.run("yosys", ["-p", listing], cwd=work)
        # A fault on a clock pin is a race in simulation, and no logic fault.
        lines = [line for line in (work / "all.ys").read_text().splitlines() if not re.search(r"-port \S*CLK ", line)]
        chosen = (lines[::2] + lines[1::2])[:count]
        numbered = (f"{line} -ctrl fault {SELECT_BITS} {number}\n" for number, line in enumerate(chosen, 1))
        (work / "faults.ys").write_text("".join(numbered))
        script = f"read_rtlil core.il; script faults.ys; {_POWER_UP}; write_verilog -noattr faulty.v; {_TO_GATES}"
        yowasp.run("yosys", ["-p", script], cwd=work)

    key = [yowasp.version("yosys"), _PREPARE, _POWER_UP, _TO_GATES, count, seed, *sources.values()]
    folder = cached("mutation", key, build)
    faults = (
        re.sub(r"^mutate | -module \S+| -ctrl .*", "", line) for line in (folder / "faults.ys").read_text().splitlines()
    )
    return Netlist((folder / "faulty.v").read_text(), folder / "watched.blif", dict(enumerate(faults, 1)))
