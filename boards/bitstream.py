"""From a core in its shell to a bitstream that meets its clock."""

from __future__ import annotations

import re
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from systolith.boards.catalogue import Board
from systolith.boards.clocks import PllSetting, pll_at_most
from systolith.boards.devices import Device
from systolith.boards.fit import require_fit
from systolith.boards.flow import Design, Synthesis, place_and_route
from systolith.boards.top import BoardTop
from systolith.hdl.errors import SystolithError
from systolith.hdl.params import CoreParams
from systolith.hdl.shell.params import ShellParams
from systolith.toolchain import yowasp
from systolith.toolchain.cache import cached
from systolith.toolchain.process import run_tool
from systolith.toolchain.progress import step
from systolith.toolchain.sources import TOP
from systolith.toolchain.verilog import export


@dataclass(frozen=True)
class _Format:
    pins: str
    """The suffix of the pin file."""
    pins_options: tuple[str, ...]
    routed_option: str
    suffix: str


_FORMATS = {
    "ecp5": _Format("lpf", ("--lpf", "top.lpf"), "--textcfg", ".bit"),
    "ice40": _Format("pcf", ("--pcf", "top.pcf"), "--asc", ".bin"),
    "gowin": _Format("cst", ("--vopt", "cst=top.cst"), "--write", ".fs"),
}

_ROUTED, _PACKED = "routed.txt", "bitstream"
_ATTEMPTS = 4
_MARGIN = 0.95  # each placement is a little different, so the next clock is set this far under the last result

ShellOf = Callable[[CoreParams, int], ShellParams]
"""The shell around a core, for a clock in hertz."""


@dataclass(frozen=True)
class Bitstream:
    """`data` is None if the clock was missed."""

    shell: ShellParams
    synthesis: Synthesis
    clock_mhz: float
    data: bytes | None


def suffix(board: Board) -> str:
    return _FORMATS[board.device.family].suffix


def _design(shell: ShellParams, board: Board, clock: PllSetting) -> tuple[Design, list[str]]:
    """Also gives the Gowin configuration pins that the board's platform uses as plain ones."""
    form = _FORMATS[board.device.family]
    files = board.platform().prepare(BoardTop(shell, TOP, clock), name="top", emit_src=False).files
    released = re.findall(r"--(\w+_as_gpio)", files["build_top.sh"])
    pins, options = f"top.{form.pins}", [*form.pins_options, "--freq", f"{clock.mhz:.3f}"]
    if "sspi_as_gpio" in released:
        options += ["--vopt", "sspi_as_gpio"]  # the one of them that nextpnr has to know
    design = Design(
        device=board.device,
        sources={"core.v": export(shell, TOP), "top.il": files["top.il"]},
        constraints={pins: files[pins]},
        options=options,
        routed_output=[form.routed_option, _ROUTED],
    )
    return design, released


def build_bitstream(params: CoreParams, shell_of: ShellOf, board: Board, mhz: float | None, seed: int) -> Bitstream:
    """Clocks the board at `mhz`, or just under. Without one, starts at the family's target and lowers it until met."""
    device, reference = board.device, board.platform().default_clk_frequency / 1e6
    clock = pll_at_most(device.family, reference, device.tools.target_mhz if mhz is None else mhz)
    require_fit(params, device, lambda candidate: _design(shell_of(candidate, clock.hz), board, clock)[0])

    for attempts_left in reversed(range(1 if mhz else _ATTEMPTS)):
        shell = shell_of(params, clock.hz)
        design, released = _design(shell, board, clock)
        result = place_and_route(design, seed)
        if result.fmax_mhz >= clock.mhz:
            return Bitstream(shell, result, clock.mhz, _pack(device, released, result.log.parent))
        if attempts_left:
            clock = pll_at_most(device.family, reference, result.fmax_mhz * _MARGIN)
    return Bitstream(shell, result, clock.mhz, None)


def _pack(device: Device, released: list[str], routed: Path) -> bytes:
    def build(work: Path) -> None:
        shutil.copy(routed / _ROUTED, work)
        with step("Packing the bitstream"):
            if device.family == "gowin":
                options = ["--device", device.die, "--output", _PACKED, *(f"--{pin}" for pin in released), _ROUTED]
                run_tool("gowin_pack", [sys.executable, "-P", "-m", "apycula.gowin_pack", *options], cwd=work)
            elif device.family == "ecp5":
                yowasp.run("ecppack", ["--compress", _ROUTED, _PACKED], cwd=work)
            else:
                yowasp.run("icepack", [_ROUTED, _PACKED], cwd=work)
        (work / _ROUTED).unlink()

    return (cached("bitstream", [routed.name, released], build) / _PACKED).read_bytes()


def loader_command(board: Board) -> list[str]:
    """What loads a file into the board."""
    if not board.loader_name:
        raise SystolithError(
            f"--program does not know how to load {board.name}: give its class an `openfpgaloader_board`, "
            "a name from `openFPGALoader --list-boards`"
        )
    if not (loader := shutil.which("openFPGALoader")):
        raise SystolithError("--program needs openFPGALoader on PATH: install it from your system's packages")
    return [loader, "--board", board.loader_name]


def program(board: Board, bitstream: Path) -> None:
    run_tool("openFPGALoader", [*loader_command(board), bitstream.absolute()], cwd=bitstream.parent)
