"""Cutting a sweep into blocks that fit the accumulator bank, and about how long they take."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from systolith.hdl.compact.plan import LOOKUP_CYCLES, WORDS_PER_OUTPUT
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.integers import ceil_div
from systolith.hdl.network.format import GROUPS, MOST_AHEAD, PANELS, TABLE_ENTRIES, Mode
from systolith.sim.network.steps import Sweep, part_of

_DESCRIPTOR_CYCLES = 120  # to fetch and decode one, from a memory with 32 cycles of latency
_BLOCK_CYCLES = 160  # a block must keep the array busy for long enough to hide the next one's descriptor
_FEWEST_WINDOWS = 32  # some of each pass cannot be skipped
_PIPELINE_CYCLES = 48  # the sequencer, the memories and the requantisers


def _panel_cycles(p: EngineParams, sweep: Sweep, m: int) -> int:
    """From the first visit of a panel of m windows to its last."""
    passes = sweep.fields["runs"] * ceil_div(sweep.k, p.rows)
    return (passes - 1) * max(m, p.mesh.min_period) + m


def blocks_of(p: EngineParams, sweep: Sweep) -> list[Sweep]:
    """Small blocks, because their readers wait until they are stored, but not so small as to starve the array."""
    m = p.depth if p.compact else max(_FEWEST_WINDOWS, 2 * p.mesh.min_period)
    while m < p.depth and len(sweep.words) * _panel_cycles(p, sweep, m) < _BLOCK_CYCLES:
        m *= 2
    m, height, width = min(m, p.depth), sweep.height, sweep.width
    if width > min(2 * m, p.depth):
        stretches = np.array_split(np.arange(width), max(width // m, ceil_div(width, p.depth)))
        return [part_of(sweep, y, int(x[0]), 1, len(x)) for y in range(height) for x in stretches]
    rows = np.array_split(np.arange(height), max(height // ceil_div(m, width), ceil_div(height, p.depth // width)))
    return [part_of(sweep, int(y[0]), 0, len(y), width) for y in rows]


def _compact_cycles(p: EngineParams, block: Sweep) -> int:
    """Blocks run one at a time. A panel is stored during the next one's passes, and each store costs them a cycle."""
    m, each = block.height * block.width, WORDS_PER_OUTPUT + LOOKUP_CYCLES * bool(block.mode & Mode.LOOKUP)
    passes = block.fields["runs"] * ceil_div(block.k, p.rows)
    array, storing = passes * max(m, p.mesh.min_period), m * p.cols * each
    overlapped = max(array + m * p.cols, storing + passes * p.rows)
    return _PIPELINE_CYCLES + array - m + storing + (len(block.words) - 1) * overlapped


def elapsed(p: EngineParams, blocks: Sequence[Sweep], aheads: Sequence[int] | None = None) -> int:
    """An estimate, with nothing skipped. Block i waits until all but `aheads[i]` of those before it are stored."""
    if p.compact:
        return sum(_compact_cycles(p, block) for block in blocks)
    started, walker_free, array_free = -_DESCRIPTOR_CYCLES, 0, 0
    latency = p.mesh.latency
    drained, stored = [-latency] * PANELS, [0] * (1 + MOST_AHEAD)
    for block, ahead in zip(blocks, aheads or [MOST_AHEAD] * len(blocks), strict=True):
        m, pools = block.height * block.width, bool(block.mode & Mode.POOL)
        groups = 1 if pools else min(GROUPS, ceil_div(len(block.bias), p.requantisers))
        started = max(started + _DESCRIPTOR_CYCLES, walker_free, stored[-1 - ahead])
        walker_free = started + TABLE_ENTRIES * bool(block.mode & Mode.LOAD_TABLE)
        panel = _panel_cycles(p, block, m)
        for _ in block.words:
            loaded = max(walker_free, drained[-PANELS] + latency) + 3 * (1 if pools else GROUPS) + 2 + p.rows
            array_free = max(array_free, loaded) + panel
            walker_free = array_free - m
            drained.append(max(drained[-1], walker_free) + m * groups + 2)
        stored.append(drained[-1] + latency + _PIPELINE_CYCLES)
    return stored[-1]
