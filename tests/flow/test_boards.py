"""The catalogue, a user's own board, and loading."""

import os
import sys
from pathlib import Path

import pytest

from systolith.boards.catalogue import BOARDS, find_board
from systolith.boards.clocks import pll_at_most
from systolith.boards.top import BoardTop
from systolith.hdl.shell.params import ShellParams
from systolith.verbs import build

OWN = """
from amaranth.build import Clock, Pins, Resource
from amaranth.vendor import SiliconBluePlatform
from amaranth_boards.icebreaker import ICEBreakerPlatform
from amaranth_boards.icestick import ICEStickPlatform as Small
from amaranth_boards.tang_nano_9k import TangNano9kPlatform

class Mine(TangNano9kPlatform):
    openfpgaloader_board = "mine"

class Mute(ICEBreakerPlatform):
    resources = [Resource("clk12", 0, Pins("35", dir="i"), Clock(12e6))]

class Still(ICEBreakerPlatform):
    default_clk = None
"""


@pytest.fixture
def own(cli):
    Path("my_boards.py").write_text(OWN)
    yield
    sys.modules.pop("my_boards", None)


def test_boards_lists_each_with_its_device(cli):
    listed = cli("boards --json").json
    assert len(listed) == 10 and listed["ecpix5-45f"] == "ecp5-45f" and listed["tang-primer-20k"] == "gw2a-18"


@pytest.mark.parametrize(
    "name, part",
    [
        ("ecpix5-85f", "--um5g-85k --package CABGA554 --speed 8"),
        ("icepi-zero", "--25k --package CABGA256 --speed 6"),
        ("tang-primer-20k", "--device GW2A-LV18PG256C8/I7 --vopt family=GW2A-18C"),
    ],
)
def test_the_part_is_the_boards_own(name, part):
    assert " ".join(find_board(name).device.part) == part


@pytest.mark.parametrize("name", BOARDS)
def test_each_top_has_an_oscillator_a_uart_and_two_lights(name):
    board = find_board(name)
    platform = board.platform()
    clock = pll_at_most(board.device.family, platform.default_clk_frequency / 1e6, board.device.tools.target_mhz)
    platform.prepare(BoardTop(ShellParams(), "core", clock))
    pads = [pad for pad, *_ in platform.iter_port_constraints_bits()]
    assert [sum(kind in pad for pad in pads) for kind in ("clk", "uart", "led")] == [1, 2, 2]


def test_an_own_gowin_board_is_built_and_loaded(cli, own, monkeypatch):
    loader = Path("openFPGALoader")
    loader.write_text(f'#!/bin/sh\necho "$@" > {Path.cwd()}/loaded\n')
    loader.chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(build, "fastest", lambda: "amaranth")
    report = cli("build pe --max-k 4 --board my_boards:Mine --clock-mhz 54 --baud 115200 --program -o out --json").json
    assert (report["device"], report["clock_mhz"], report["baud"]) == ("gw1nr-9", 54, 115200)
    assert f"{0xA5C3:016b}" in Path(report["bitstream"]).read_text().splitlines()[:8]
    assert Path("loaded").read_text().split() == ["--board", "mine", str(Path("out/pe.fs").absolute())]


@pytest.mark.parametrize(
    "options, words",
    [
        ("--board nowhere:Mine", ["No module named 'nowhere'"]),
        ("--board my_boards:Yours", ["no attribute 'Yours'"]),
        ("--board my_boards:Clock", ["not an Amaranth platform"]),
        ("--board my_boards:SiliconBluePlatform", ["abstract"]),
        ("--board my_boards:Mute", ["no UART"]),
        ("--board my_boards:Still", ["no oscillator"]),
        ("--board my_boards:Small", ["iCE40HX1K", "ice40-up5k"]),
        ("--board my_boards:ICEBreakerPlatform --program", ["openfpgaloader_board"]),
        ("--board icebreaker --baud 50", ["--baud", "9600"]),
        ("--board icebreaker --baud 12000000", ["too slow", "--baud 6000000"]),
    ],
)
def test_refusals(cli, own, options, words):
    cli(f"build pe -o out {options}").refused(*words)
    assert not Path("out").exists()
