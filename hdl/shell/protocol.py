"""The link's wire format, shared by the shell and the host. docs/boards.md describes it.

Every frame, in either direction, is an address byte, a 16-bit position, any payload, a CRC-32 and `FLAG`.
"""

from __future__ import annotations

from enum import IntEnum, IntFlag

from systolith.hdl.params import CoreParams
from systolith.hdl.stream.port import Port

FLAG, ESCAPE, ESCAPE_FLIP = 0x7E, 0x7D, 0x20
HEADER_BYTES, CRC_BYTES = 3, 4
POSITION_BITS = 16

PAYLOAD_BYTES = 256
"""The most in a frame of stream data, so that one damaged byte costs little."""

PATTERN_BYTES, SEED_BYTES = 1024, 4
"""The link test's block, and how much of it sets the board's generator."""

DEFAULT_BAUD = 1_000_000
LOWEST_BAUD, HIGHEST_BAUD = 9600, 12_000_000
MIN_CYCLES_PER_BIT = 8


class Address(IntEnum):
    """The first four are requests. A reply ends with a frame that repeats its request's address and position."""

    IDENTIFY = 1
    RESET = 2
    POLL = 3
    TEST = 4
    IDENTITY = 5
    STATE = 6
    ERRORS = 7
    PATTERN = 8
    STREAMS = 16


class State(IntFlag):
    """The position of a `STATE` frame."""

    PASSED = 1
    STARTED = 2


def stream_address(params: CoreParams, port: Port) -> int:
    """The address of a stream's data. An input's credits come from the address after it."""
    return Address.STREAMS + 2 * params.ports.index(port)
