"""The cocotb regression, and proof that it can fail."""

import re
from pathlib import Path

import numpy as np
import pytest

import systolith
from systolith import MeshParams, PEParams
from systolith.boards.devices import find_device
from systolith.boards.flow import synthesis_script
from systolith.cocotb_tests.brief import Brief
from systolith.cocotb_tests.launch import run_bench
from systolith.registry import CORES
from systolith.toolchain import yowasp
from systolith.toolchain.sources import simulation_sources
from systolith.toolchain.verilog import command_line

BENCH = CORES["mesh"].bench_module

ON_BOTH = [
    MeshParams(rows=3, cols=2, max_k=40, depth=9),
    MeshParams(rows=4, cols=3, family="ecp5", max_k=40, depth=20),
    MeshParams(rows=3, cols=3, family="ice40", dataflow="os", b_unsigned=True, max_k=100),
    MeshParams(rows=5, cols=2, family="gowin", a_unsigned=True, depth=6),
]
ON_ICARUS = [
    PEParams(),
    PEParams(a_bits=32, b_bits=32, family="ecp5", max_k=1000),
    PEParams(a_bits=2, b_bits=5, multiplier="lut", acc_bits=6, overflow="saturate"),
    MeshParams(family="ecp5", depth=32),
    MeshParams(rows=1, cols=1, depth=1),
    MeshParams(rows=5, cols=2, dataflow="os", family="ecp5", acc_bits=12, overflow="wrap"),
    MeshParams(
        rows=2, cols=2, family="ice40", multiplier="winograd", a_bits=17, depth=7, acc_bits=20, overflow="saturate"
    ),
]


@pytest.mark.parametrize(
    "params, sim",
    [(params, "icarus") for params in ON_BOTH + ON_ICARUS] + [(params, "verilator") for params in ON_BOTH],
    ids=lambda value: value if isinstance(value, str) else command_line(value),
)
def test_bench(params, sim):
    assert len(systolith.verify(params, sim=sim)["tests"]) == 11


def test_waves_show_the_expected_signals(cli):
    assert cli("verify pe --sim verilator --waves --reset-low --max-k 8").status == 0
    waves = Path("pe.vcd").read_text()
    code = re.escape(re.search(r"(\S+) m_axis_tdata_expected ", waves)[1])
    assert " aresetn " in waves and re.search(rf"(?m)^b0*{19:b} {code}$", waves)


def test_the_default_mesh_on_verilator_past_its_accumulator_depth():
    rng = np.random.default_rng(0)
    a, b = rng.integers(256, size=(601, 75), dtype=np.uint8), rng.integers(-128, 128, (75, 21))
    c = systolith.run("mesh", a, b)
    assert c.report["on"] == "verilator" and np.array_equal(c, a @ b)


def test_the_longest_default_reduction_of_the_most_negative_operands():
    a = np.full(65536, -128)
    assert systolith.run("pe", a, a) == 2**30


@pytest.mark.parametrize(
    "fault, replacement, caught_by",
    [
        (r"(\bw_correction_1 <= )\S+ ?;", r"\g<1>0;", "known_products"),
        (r"(\bw_1_0_shadow <= )(\S+) ?;", r"\1\2 | 8'h40;", "every_term_once"),
        (r"(\btoo_long <= )\S+ ?;", r"\g<1>0;", "flags"),
        (r"(\bcredits <= )\S+ ?;", r"\g<1>0;", "full_queue"),
        (r"(_CMP +=) rst;", r"\1 0;", "reset_in_mid_tile"),
    ],
)
def test_a_fault_in_the_rtl_fails_the_bench(fault, replacement, caught_by):
    params = MeshParams(rows=2, cols=2, multiplier="winograd", max_k=12, depth=8)
    sources = simulation_sources(params)
    sources["core.v"], count = re.subn(fault, replacement, sources["core.v"])
    assert count
    outcome, _ = run_bench(BENCH, Brief(params=params), "icarus", sources)
    assert not outcome.passed and outcome.tests[caught_by]


def test_a_bench_that_runs_no_test_fails(cli, monkeypatch):
    monkeypatch.setattr(type(CORES["pe"]), "bench_module", "systolith.cocotb_tests.brief")
    ended = cli("verify pe --json")
    assert (ended.status, ended.json["passed"]) == (1, False)


def test_a_users_cocotb_settings_do_not_filter_the_bench(monkeypatch):
    monkeypatch.setenv("COCOTB_TEST_FILTER", "timing")
    assert len(systolith.verify("pe", max_k=4)["tests"]) == 11


def test_a_synthesised_netlist_passes_the_bench(tmp_path):
    params = MeshParams(rows=2, cols=2, family="ice40", a_bits=4, b_bits=5, max_k=12, depth=64)
    (tmp_path / "core.v").write_text(simulation_sources(params)["core.v"])
    script = synthesis_script(find_device("ice40-up5k"), "core", infer_dsps=False)
    yowasp.run("yosys", ["-p", f"read_verilog core.v; {script}; splitnets; write_verilog -noattr net.v"], cwd=tmp_path)
    netlist = (tmp_path / "net.v").read_text()
    assert netlist.count("SB_MAC16") == 2 and "SB_RAM40_4K" in netlist and "always" not in netlist
    cells = "`define NO_ICE40_DEFAULT_ASSIGNMENTS\n" + (yowasp.yosys_share() / "ice40" / "cells_sim.v").read_text()
    outcome, _ = run_bench(BENCH, Brief(params=params), "icarus", {"cells.v": cells, "net.v": netlist})
    assert outcome.passed, outcome.tests
