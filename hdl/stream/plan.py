"""Timing of the output queue, known before any hardware is built."""

from systolith.hdl.primitives.plan import RAM_LATENCY

QUEUE_LATENCY = 1 + RAM_LATENCY
"""Cycles from writing a beat (its last lane, if skewed) into an empty queue to `valid`."""
