"""`build`: a bitstream that holds a core and its self-test."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from systolith.boards import bitstream
from systolith.boards.catalogue import find_board
from systolith.files.output import PathLike, check_writable, write_files
from systolith.hdl.errors import CheckFailed
from systolith.hdl.params import CoreParams
from systolith.hdl.shell.selftest import SelfTestParams
from systolith.registry import CoreSpec, resolve
from systolith.sim import selftest
from systolith.sim.backends.choose import fastest


def build(
    core: CoreSpec,
    output: PathLike,
    *,
    board: str,
    clock_mhz: float | None = None,
    seed: int = 1,
    program: bool = False,
    **params: Any,
) -> dict[str, Any]:
    """Writes the bitstream into the folder `output`, once its self-test has passed in simulation.

    Without `clock_mhz` the board gets the fastest clock that was met. A missed clock raises `CheckFailed`.
    """
    target = find_board(board)
    entry, chosen = resolve(core, params, family=target.device.family)
    path = Path(output) / (entry.name + bitstream.suffix(target))
    check_writable(path)
    if program:
        bitstream.find_loader()

    def test_of(candidate: CoreParams) -> SelfTestParams:
        return selftest.plan(candidate, partial(entry.job_module.drawn, candidate))

    built = bitstream.build_bitstream(chosen, test_of, target, clock_mhz, seed)
    report = asdict(built.synthesis) | {"board": board, "clock_mhz": round(built.clock_mhz, 2), "bitstream": None}
    if built.data is None:
        missed = f"the design reaches {built.synthesis.fmax_mhz} MHz, not {report['clock_mhz']}"
        raise CheckFailed(f"{missed}: lower --clock-mhz, or try another --seed", report)
    if not selftest.passes(test_of(chosen), fastest()):
        raise CheckFailed("the self-test fails in simulation: `systolith verify` shows where", report)
    write_files({path: built.data})
    if program:
        bitstream.program(target, path)
    return report | chosen.rates(built.clock_mhz) | {"bitstream": path}
