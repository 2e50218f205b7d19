"""Cutting a sweep into blocks that fit the accumulator bank, and about how long they take."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from systolith.hdl.engine.params import EngineParams
from systolith.hdl.integers import ceil_div
from systolith.hdl.network.format import GROUPS, TABLE_ENTRIES, Mode
from systolith.sim.network.steps import Sweep, part_of

_BLOCK_CYCLES = 256  # a block must last long enough to hide the fetch of the next one's descriptor
_PIPELINE_CYCLES = 50  # the sequencer, the memories and the requantisers


def _groups(p: EngineParams, sweep: Sweep) -> int:
    """The cycles that the requantisers take for a row of sums."""
    return 1 if sweep.mode & Mode.POOL else min(GROUPS, ceil_div(len(sweep.bias), p.requantisers))


def _cycles(p: EngineParams, sweep: Sweep, m: int) -> int:
    """How long m windows keep the array, or the requantisers, busy."""
    passes = sweep.fields["runs"] * ceil_div(sweep.k, p.rows)
    constants = max(0, 3 * GROUPS + 2 + p.rows - max(m, p.rows))
    return len(sweep.words) * max(passes * max(m, p.mesh.min_period) + constants, m * _groups(p, sweep) + 2)


def blocks_of(p: EngineParams, sweep: Sweep) -> list[Sweep]:
    """Small blocks, because a layer's last is requantised with nothing to overlap it, but not so small as to wait."""
    m = 2 * p.mesh.min_period
    while m < p.depth and _cycles(p, sweep, m) < _BLOCK_CYCLES:
        m *= 2
    m, height, width = min(m, p.depth), sweep.height, sweep.width
    if width > min(2 * m, p.depth):
        stretches = np.array_split(np.arange(width), max(width // m, ceil_div(width, p.depth)))
        return [part_of(sweep, y, int(x[0]), 1, len(x)) for y in range(height) for x in stretches]
    rows = np.array_split(np.arange(height), max(height // ceil_div(m, width), ceil_div(height, p.depth // width)))
    return [part_of(sweep, int(y[0]), 0, len(y), width) for y in rows]


def layer_cycles(p: EngineParams, sweeps: Sequence[Sweep]) -> int:
    """An estimate, with nothing skipped."""
    sizes = [(sweep, block.height * block.width) for sweep in sweeps for block in blocks_of(p, sweep)]
    last, m = sizes[-1]
    ends = _PIPELINE_CYCLES + p.rows + p.mesh.latency + (_groups(p, last) - 1) * m
    return sum(_cycles(p, sweep, m) for sweep, m in sizes) + ends + 2 * TABLE_ENTRIES * (last.tables is not None)
