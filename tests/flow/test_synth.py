import json
from importlib.resources import files

import numpy as np
import pytest

import systolith
from systolith.boards.devices import find_device
from systolith.boards.flow import Design, synthesise
from systolith.toolchain import yowasp


@pytest.mark.parametrize("device, cap, dsps", [("ecp5-25f", 225, 2), ("ice40-up5k", 48, 1), ("gw1nr-9", 100, 1)])
def test_synth_reports_capped_figures(cli, device, cap, dsps):
    report = cli(f"synth mesh --rows 1 --cols 2 --dataflow os --max-k 4 --device {device} --json").json
    assert report["fmax_mhz"] == min(report["nextpnr_mhz"], cap)
    assert report["dsps"] == dsps and report["luts"] > 30 and report["ffs"] > 100


def test_too_many_dsps_names_a_size_that_fits():
    with pytest.raises(
        systolith.SystolithError, match=r"needs 2048 DSPs and ice40-up5k has 8: --rows 4 --cols 4 would fit"
    ):
        systolith.synth("mesh", device="ice40-up5k", rows=64, cols=64, max_k=16)


def test_too_much_ram_names_a_size_that_fits():
    with pytest.raises(systolith.SystolithError, match=r"needs \d+ block RAMs .* has 30: --depth \d+ would fit"):
        systolith.synth("mesh", device="ice40-up5k", rows=1, cols=1, depth=2048)


@pytest.mark.parametrize("width, depth", [(12, 64), (8, 301), (18, 256), (5, 700)])
def test_an_ice40_rom_keeps_every_bit(width, depth):
    """Plain `synth_ice40` loses some wherever the words do not fill the block's rows."""
    words = np.random.default_rng(0).integers(1 << width, size=depth).tolist()
    contents = " ".join(f"m[{at}] = {word};" for at, word in enumerate(words))
    rom = f"""module top(input clk, input [9:0] a, output reg [{width - 1}:0] q);
        (* rom_style = "block" *) reg [{width - 1}:0] m [0:{depth - 1}];
        initial begin {contents} end always @(posedge clk) q <= m[a]; endmodule"""
    folder = synthesise(Design(device=find_device("ice40-up5k"), sources={"top.v": rom}, constraints={}, options=[]))
    cells = json.loads((folder / "netlist.json").read_text())["modules"]["top"]["cells"].values()
    stored = "".join(bits for cell in cells for name, bits in cell["parameters"].items() if name.startswith("INIT_"))
    assert stored.count("1") == sum(word.bit_count() for word in words)


def test_no_ice40_adder_keeps_one_net_on_both_operands(tmp_path):
    """The router can loop for ever on one. The mended cell is proved equal for a LUT of no symmetry."""
    cells = "SB_CARRY carry(.CO(y[0]), .I0(a), .I1(a), .CI(b)); "
    cells += "SB_LUT4 #(.LUT_INIT(16'h8d72)) lut(.O(y[1]), .I0(c), .I1(a), .I2(a), .I3(b));"
    (tmp_path / "top.v").write_text(f"module top(input a, b, c, output [1:0] y); {cells} endmodule")
    (tmp_path / "map.v").write_text(files("systolith.boards").joinpath("ice40_twins.v").read_text())
    script = (
        "read_verilog top.v; copy top gold; techmap -map map.v top; write_json top.json; "
        "miter -equiv -flatten -make_assert gold top miter; read_verilog -defer +/ice40/cells_sim.v; "
        "hierarchy -top miter; flatten; sat -verify -prove-asserts miter"
    )
    yowasp.run("yosys", ["-p", script], cwd=tmp_path)
    (cell,) = json.loads((tmp_path / "top.json").read_text())["modules"]["top"]["cells"].values()
    assert cell["connections"]["I2"] == ["0"]
