"""`build`: a bitstream that holds a core, its self-test and the link to the host."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from systolith.boards import bitstream
from systolith.boards.catalogue import find_board
from systolith.boards.devices import Device
from systolith.files.output import PathLike, check_writable, write_files
from systolith.hdl.errors import CheckFailed
from systolith.hdl.params import CoreParams
from systolith.hdl.shell.protocol import DEFAULT_BAUD
from systolith.host.identity import shell_for
from systolith.registry import CoreSpec, find_core
from systolith.sim import selftest
from systolith.sim.backends.choose import fastest
from systolith.toolchain.verilog import command_line


def params_on(device: Device, core: CoreSpec, given: Mapping[str, Any]) -> CoreParams:
    """The core's parameters, with the device's own choice for each that the user left out."""
    entry, chosen = find_core(core, given)
    chosen = {"family": device.family} | chosen
    return entry.params(**entry.params.on_board(device.name, chosen) | chosen)


def build(
    core: CoreSpec,
    output: PathLike,
    *,
    board: str,
    clock_mhz: float | None = None,
    baud: int = DEFAULT_BAUD,
    seed: int = 1,
    program: bool = False,
    **params: Any,
) -> dict[str, Any]:
    """Writes the bitstream into the folder `output`, once its self-test has passed in simulation.

    Without `clock_mhz` the board gets the fastest clock that was met. A missed clock raises `CheckFailed`.
    """
    target = find_board(board)
    chosen = params_on(target.device, core, params)
    path = Path(output) / (chosen.core + bitstream.suffix(target))
    check_writable(path)
    if program:
        bitstream.loader_command(target)

    built = bitstream.build_bitstream(chosen, partial(shell_for, board=board, baud=baud), target, clock_mhz, seed)
    report = asdict(built.synthesis) | {"board": board, "holds": command_line(chosen), "baud": built.shell.baud}
    report |= {"clock_mhz": round(built.clock_mhz, 2), "bitstream": None}
    if built.data is None:
        missed = f"the design reaches {built.synthesis.fmax_mhz} MHz, not {report['clock_mhz']}"
        raise CheckFailed(f"{missed}: lower --clock-mhz, or try another --seed", report)
    if not selftest.passes(built.shell, fastest()):
        raise CheckFailed("the self-test fails in simulation: `systolith verify` shows where", report)
    write_files({path: built.data})
    if program:
        bitstream.program(target, path)
    return report | chosen.rates(built.clock_mhz) | {"bitstream": path}
