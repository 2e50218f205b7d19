"""Timing of the vector unit, known before any hardware is built. Cycles count from the one in which a beat enters."""

from systolith.hdl.primitives.plan import RAM_LATENCY

STAGE_BITS = 4
"""The bits of x that one stage of the array multiplies by."""

FIRST_SWAP = 3
"""The cycle in which the first stage takes a row or swaps."""

FIRST_SUM = FIRST_SWAP + 2
"""The cycle in which the first stage adds its products to the running sum."""

CHAIN_LATENCY = 2
"""Of anything that runs along a carry chain: a cycle to prepare the operands, and one for the chain."""

SHIFT_LATENCY = 3
FINISH_LATENCY = 3 * CHAIN_LATENCY + SHIFT_LATENCY + 1

RECALL_LATENCY = RAM_LATENCY + 1
"""Cycles from the address of a kept sum to its word beside the adder."""

KEEP_CYCLES = RECALL_LATENCY + CHAIN_LATENCY + 1
"""The fewest cycles from a beat that keeps its sum to the beat that resumes it."""


def array_latency(word_bits: int) -> int:
    return FIRST_SUM + word_bits // STAGE_BITS


def unit_latency(word_bits: int) -> int:
    return array_latency(word_bits) + CHAIN_LATENCY + FINISH_LATENCY
