"""What software sees of the engine: descriptors, faults, counters and registers."""

from __future__ import annotations

from enum import IntEnum, IntFlag

FIELDS = ("control", "m", "k", "n", "a", "a_stride", "b", "b_stride", "c", "c_stride")
"""A descriptor is these 32-bit little-endian words."""

DESCRIPTOR_BYTES = 4 * len(FIELDS)
PRODUCT_SIZE_BITS = 24
KIND_BITS = 4


class Kind(IntEnum):
    """The low bits of `control`."""

    PRODUCT = 1
    LOAD_A = 2
    LOAD_B = 3
    MULTIPLY = 4
    LAYER = 5


class Flag(IntFlag):
    """The other bits of `control`."""

    END = 0x10
    OVERLAP = 0x20
    ACCUMULATE = 0x40
    HOLD = 0x80


class Fault(IntEnum):
    NONE = 0
    READ_ERROR = 1
    WRITE_ERROR = 2
    BAD_CONTROL = 3
    BAD_FIELD = 4
    OUT_OF_RANGE = 5
    SUM_TOO_LONG = 6


CAUSES = {
    "busy": "the array took a row of A",
    "writing": "results left too slowly, and filled their queue",
    "requantising": "a layer waited for the one before to be requantised and stored",
    "weights": "a tile or its constants were loading: the pass was too short to hide it",
    "reading": "A or B had not arrived",
    "draining": "the last results were leaving",
    "sequencing": "a descriptor was being fetched or decoded",
}
"""Each cycle of a run counts under the first of these that holds."""

COUNTERS = (*CAUSES, "still")
"""`still` adds up, over the busy cycles, the rows of multipliers whose operands did not move. It needs `networks`."""

COUNTER_BITS = 40
REGISTER_ADDRESS_BITS = 8


class Register(IntEnum):
    """Byte offsets."""

    CONTROL = 0x00
    STATUS = 0x04
    LIST = 0x08
    CURRENT = 0x0C
    SHAPE = 0x10
    COUNTERS = 0x20
    """One for each of the module's `COUNTERS`, as a low and a high word."""


START, INTERRUPT_ENABLE = 1, 2
BUSY, DONE, FAULT_SHIFT = 1, 2, 8
