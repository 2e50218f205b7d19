"""From a core's self-test to a bitstream that meets its clock."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from systolith.boards.catalogue import Board
from systolith.boards.clocks import PllSetting, pll_at_most
from systolith.boards.fit import require_fit
from systolith.boards.flow import Design, Synthesis, place_and_route
from systolith.boards.top import BoardTop
from systolith.hdl.errors import SystolithError
from systolith.hdl.params import CoreParams
from systolith.hdl.shell.selftest import SelfTestParams
from systolith.toolchain import yowasp
from systolith.toolchain.cache import cached
from systolith.toolchain.process import run_tool
from systolith.toolchain.sources import TOP
from systolith.toolchain.verilog import export


@dataclass(frozen=True)
class _Format:
    pins: str
    """The suffix of the pin file, which is also nextpnr's option for it."""
    routed_option: str
    packer: str
    packer_options: tuple[str, ...]
    suffix: str


_FORMATS = {
    "ecp5": _Format("lpf", "--textcfg", "ecppack", ("--compress",), ".bit"),
    "ice40": _Format("pcf", "--asc", "icepack", (), ".bin"),
}

_ATTEMPTS = 4
_MARGIN = 0.95  # each placement is a little different, so the next clock is set this far under the last result


@dataclass(frozen=True)
class Bitstream:
    """`data` is None if the clock was missed."""

    synthesis: Synthesis
    clock_mhz: float
    data: bytes | None


def suffix(board: Board) -> str:
    return _FORMATS[board.device.family].suffix


def _design(test: SelfTestParams, board: Board, clock: PllSetting) -> Design:
    form = _FORMATS[board.device.family]
    files = board.platform().prepare(BoardTop(test, TOP, clock), name="top", emit_src=False).files
    pins = f"top.{form.pins}"
    return Design(
        device=board.device,
        sources={"core.v": export(test, TOP), "top.il": files["top.il"]},
        constraints={pins: files[pins]},
        options=[f"--{form.pins}", pins, "--freq", f"{clock.mhz:.3f}"],
        routed_output=[form.routed_option, "routed.txt"],
    )


def build_bitstream(
    params: CoreParams, test_of: Callable[[CoreParams], SelfTestParams], board: Board, mhz: float | None, seed: int
) -> Bitstream:
    """Clocks the board at `mhz`, or just under. Without one, starts at the family's target and lowers it until met."""
    device, form = board.device, _FORMATS[board.device.family]
    reference = board.platform().default_clk_frequency / 1e6
    clock = pll_at_most(device.family, reference, device.tools.target_mhz if mhz is None else mhz)
    require_fit(params, device, lambda candidate: _design(test_of(candidate), board, clock))

    test = test_of(params)
    for attempts_left in reversed(range(1 if mhz else _ATTEMPTS)):
        result = place_and_route(_design(test, board, clock), seed)
        if result.fmax_mhz >= clock.mhz:
            return Bitstream(result, clock.mhz, _pack(form, result.log.parent))
        if attempts_left:
            clock = pll_at_most(device.family, reference, result.fmax_mhz * _MARGIN)
    return Bitstream(result, clock.mhz, None)


def _pack(form: _Format, routed: Path) -> bytes:
    def build(work: Path) -> None:
        shutil.copy(routed / "routed.txt", work)
        yowasp.run(form.packer, [*form.packer_options, "routed.txt", "bitstream"], cwd=work)
        (work / "routed.txt").unlink()

    return (cached("bitstream", [form, routed.name], build) / "bitstream").read_bytes()


def find_loader() -> str:
    if not (loader := shutil.which("openFPGALoader")):
        raise SystolithError("--program needs openFPGALoader on PATH: install it from your system's packages")
    return loader


def program(board: Board, bitstream: Path) -> None:
    run_tool(
        "openFPGALoader", [find_loader(), "--board", board.loader_name, bitstream.absolute()], cwd=bitstream.parent
    )
