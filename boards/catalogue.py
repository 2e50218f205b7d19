"""The boards. Their pins come from amaranth-boards."""

from __future__ import annotations

import pkgutil
from dataclasses import dataclass
from typing import Any

from systolith.boards.devices import DEVICES, Device
from systolith.hdl.errors import SystolithError


@dataclass(frozen=True)
class Board:
    name: str
    device: Device
    platform_class: str
    loader_name: str
    """What openFPGALoader calls it."""

    def platform(self) -> Any:
        return pkgutil.resolve_name(self.platform_class)()


BOARDS = {
    board.name: board
    for board in (
        *(
            Board(f"ulx3s-{n}f", DEVICES[f"ecp5-{n}f"], f"amaranth_boards.ulx3s:ULX3S_{n}F_Platform", "ulx3s")
            for n in (12, 25, 45, 85)
        ),
        Board("icebreaker", DEVICES["ice40-up5k"], "amaranth_boards.icebreaker:ICEBreakerPlatform", "ice40_generic"),
    )
}


def find_board(name: str) -> Board:
    if name not in BOARDS:
        raise SystolithError(f"there is no board {name!r}: choose one of {', '.join(BOARDS)}")
    return BOARDS[name]
