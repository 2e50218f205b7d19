"""`virtual`: a simulated board on a pseudo-terminal."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Any

from systolith.boards.catalogue import find_board
from systolith.hdl.shell.protocol import DEFAULT_BAUD, MIN_CYCLES_PER_BIT
from systolith.host.identity import VIRTUAL, shell_for
from systolith.host.virtual import VirtualBoard, serve
from systolith.registry import CoreSpec
from systolith.verbs.build import params_on


def virtual(core: CoreSpec, *, board: str = "ulx3s-85f", **params: Any) -> AbstractContextManager[VirtualBoard]:
    """What `build` would put on `board`, in Verilator. Inside the `with`, its `port` serves as any serial port does."""
    chosen = params_on(find_board(board).device, core, params)
    return serve(shell_for(chosen, MIN_CYCLES_PER_BIT * DEFAULT_BAUD, board=VIRTUAL, baud=DEFAULT_BAUD))
