import itertools
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import systolith
from benchmarks.measure import SMALL
from systolith.registry import CORES
from systolith.toolchain import simulators
from systolith.toolchain.process import run_tool

SMALLER = {"engine": {"rows": 4, "cols": 4, "weight_kib": 8, "activation_kib": 4}, "cluster": SMALL["cluster"]}


def lint(folder, *files):
    verilator = simulators.require("verilator")
    run_tool("verilator", [verilator.program, "--lint-only", *files], cwd=folder, env=verilator.env)


@pytest.mark.parametrize("core", CORES)
def test_default_exports_are_plain_verilog_2005(core, tmp_path):
    files = systolith.generate(core, tmp_path, name="unit", **SMALLER.get(core, {}))["files"]
    assert [file.name for file in files] == ["unit.v", "unit.json", "unit.md", "unit.core"]
    text = files[0].read_text()
    assert all(name.startswith("unit") for name in re.findall(r"(?m)^module \\?(\S+?) ?\(", text))
    assert not re.search(r"\.py\b|/home/|/tmp/", text)
    icarus = simulators.require("icarus")
    run_tool("icarus", [icarus.program, "-g2005", "unit.v"], cwd=tmp_path, env=icarus.env)
    lint(tmp_path, "unit.v")


@pytest.mark.parametrize("core, family", list(zip(CORES, itertools.cycle(["ice40", "ecp5", "gowin"]))))
def test_vendor_exports_pass_lint(core, family, tmp_path):
    systolith.generate(core, tmp_path, name="unit", family=family, models=True, reset_low=True, **SMALL.get(core, {}))
    lint(tmp_path, "unit.v", f"{family}_models.v", "--top-module", "unit")


def test_the_same_parameters_give_the_same_bytes(tmp_path):
    for run in ("1", "2"):
        env = os.environ | {"SYSTOLITH_CACHE": str(tmp_path / f"cache é {run}"), "PYTHONHASHSEED": run}
        command = [sys.executable, "-m", "systolith", "generate", "mesh", "--rows", "3", "--family", "ecp5", "-o", run]
        subprocess.run(command, cwd=tmp_path, env=env, check=True)
    first, second = ({path.name: path.read_bytes() for path in (tmp_path / run).iterdir()} for run in "12")
    assert first == second and len(first) == 4


def test_ports_and_datasheet(cli):
    cli("generate mesh --rows 2 --cols 3 --a-bits 12 --max-k 4 --reset-low --name mm -o out")
    top = re.search(r"(?ms)^module mm\(.*?^endmodule", Path("out/mm.v").read_text())[0]
    ports = {name: int(msb or 0) + 1 for msb, name in re.findall(r"(?:in|out)put (?:\[(\d+):0\] )?(\w+);", top)}
    handshakes = {f"{s}_{w}": 1 for s in ("s_axis_a", "s_axis_b", "m_axis") for w in ("tvalid", "tready", "tlast")}
    data = {"s_axis_a_tdata": 32, "s_axis_b_tdata": 24, "m_axis_tdata": 72, "m_axis_tuser": 2}
    assert ports == {"aclk": 1, "aresetn": 1} | handshakes | data
    assert json.loads(Path("out/mm.json").read_text())["derived"]["result"] == "int22"
    assert "`m_axis_tuser[0]` | too_long" in Path("out/mm.md").read_text()
