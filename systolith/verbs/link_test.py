"""`link-test`: PRBS-31 to a board and back, with no retries."""

from __future__ import annotations

import time
from typing import Any

import numpy as np

from systolith.hdl.errors import CheckFailed
from systolith.hdl.params import check_integer
from systolith.hdl.shell.protocol import PATTERN_BYTES, PAYLOAD_BYTES, Address
from systolith.host.driver import PortName, connect
from systolith.host.frames import Frame
from systolith.sim.selftest import prbs_bits
from systolith.toolchain.progress import step
from systolith.toolchain.verilog import command_line

_OUT_OF_STEP = PATTERN_BYTES // 8  # with more wrong bytes than this, one was lost or the seed was hit


def _wrong_bytes(reply: list[Frame], expected: bytes) -> tuple[int, int] | None:
    """On the way to the board and on the way back, or None for a block that cannot be compared."""
    counted = [frame.position for frame in reply if frame.intact and frame.address == Address.ERRORS]
    pattern = b"".join(frame.payload for frame in reply if len(frame.payload) == PAYLOAD_BYTES)
    if len(counted) != 1 or len(pattern) != len(expected):
        return None
    wrong = counted[0], int(np.count_nonzero(np.frombuffer(pattern, np.uint8) != np.frombuffer(expected, np.uint8)))
    return wrong if max(wrong) <= _OUT_OF_STEP else None


def link_test(port: PortName, *, kib: int = 64) -> dict[str, Any]:
    """Sends `kib` KiB each way, and counts the errors in each direction. Any error raises `CheckFailed`."""
    blocks = check_integer("kib", kib, 1, 1 << 20) * 1024 // PATTERN_BYTES
    wrong, lost, seconds = np.zeros(2, int), 0, 0.0
    with connect(port) as board, step(f"Testing the link on {board.line.name}"):
        board.line.exchange(Address.RESET)
        for block in range(blocks):
            sequence = np.packbits(prbs_bits(block, 2 * 8 * PATTERN_BYTES), bitorder="little").tobytes()
            start = time.perf_counter()
            reply = board.line.exchange(Address.TEST, payload=sequence[:PATTERN_BYTES])
            seconds += time.perf_counter() - start
            if counts := _wrong_bytes(reply, sequence[PATTERN_BYTES:]):
                wrong += counts
            else:
                lost += 1
    report = {
        "board": board.identity.board,
        "holds": command_line(board.identity.params),
        "self_test_passed": board.passed,
        "baud": board.identity.baud,
        "bytes_each_way": blocks * PATTERN_BYTES,
        "wrong_bytes_to_board": int(wrong[0]),
        "wrong_bytes_from_board": int(wrong[1]),
        "lost_blocks": lost,
        "bytes_per_second": round(2 * (blocks - lost) * PATTERN_BYTES / seconds),
    }
    if lost or wrong.any():
        errors = f"{wrong.sum()} wrong bytes and {lost} lost blocks on {board.line.name}"
        raise CheckFailed(f"{errors}: check the cable, or build with a lower --baud", report)
    return report
