"""The order of a network's blocks, and what each must wait for.

The array and the requantisers work at the same time, so a layer that is limited by one is interleaved with a neighbour
that is limited by the other: an add with the convolution before it, for instance. The engine reads in order and stores
in order, so the only hazard that it must be told of is a block that reads what an earlier one has yet to store.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from systolith.hdl.engine.params import EngineParams
from systolith.hdl.integers import ceil_div
from systolith.hdl.network.format import MOST_AHEAD, Mode
from systolith.sim.beats import Array
from systolith.sim.network.blocks import elapsed
from systolith.sim.network.steps import Sweep

_LEAST_GAIN = 0.02  # interleaved layers share one figure for their cycles, which is not worth a smaller gain


def _reads(p: EngineParams, block: Sweep) -> list[slice]:
    """The words that a block gathers from, line by line. The zero map of a word must not change while it is read."""
    at = block.fields
    kernel_rows = range(ceil_div(at["runs"], at["runs_across"]))
    lines = {at["y_start"] + y * at["y_step"] + r * at["run_y_step"] for y in range(block.height) for r in kernel_rows}
    last_run = at["x_start"] + (block.width - 1) * at["x_step"] + (at["runs_across"] - 1) * at["run_x_step"]
    run = ceil_div(block.k, p.rows) * p.rows + (len(block.words) - 1) * p.cols * bool(block.mode & Mode.DIAGONAL)
    left, right = max(0, at["x_start"]), min(max(0, last_run + run), at["line_bytes"])
    starts = (at["base"] + y for y in lines if 0 <= y < at["map_bytes"])
    return [slice((y + left) // p.rows * p.rows, ceil_div(y + right, p.rows) * p.rows) for y in starts]


def _writes(block: Sweep) -> slice:
    at = block.fields
    return slice(at["output"], at["output"] + (block.height * block.width - 1) * at["output_step"] + len(block.bias))


def _nobody(p: EngineParams) -> Array:
    """For each byte of the activation memory, the latest block to touch it."""
    return np.full(1024 * p.activation_kib, -1, np.int32)


def _latest(touched: Array, spans: Sequence[slice]) -> int:
    return max((int(touched[span].max(initial=-1)) for span in spans), default=-1)


def aheads(p: EngineParams, blocks: Sequence[Sweep]) -> list[int]:
    """For each block, how many of those just before it need not be stored when it starts."""
    written, looked_up, alone, counts = _nobody(p), -1, -1, []
    for index, block in enumerate(blocks):
        needed = max(_latest(written, _reads(p, block)), alone, looked_up if block.mode & Mode.LOAD_TABLE else -1)
        if block.mode & Mode.SKIP_ZEROS:  # its scan needs the activation memory to itself
            needed, alone = index - 1, index
        counts.append(min(MOST_AHEAD, index - 1 - needed))
        written[_writes(block)] = index
        looked_up = index if block.mode & Mode.LOOKUP else looked_up
    return counts


def _needs(p: EngineParams, first: Sequence[Sweep], second: Sequence[Sweep]) -> Array:
    """For each block of `second`, the last of `first` that must come before it."""
    written, touched = _nobody(p), _nobody(p)
    for index, block in enumerate(first):
        written[_writes(block)] = index
        for span in (*_reads(p, block), _writes(block)):
            touched[span] = index
    return np.array([max(_latest(written, _reads(p, block)), _latest(touched, [_writes(block)])) for block in second])


def cycles(p: EngineParams, blocks: Sequence[Sweep]) -> int:
    return elapsed(p, blocks, aheads(p, blocks))


def interleaved(p: EngineParams, first: list[Sweep], second: list[Sweep]) -> list[Sweep] | None:
    """The blocks of two neighbouring layers in a quicker order than one layer after the other, if there is one."""
    if p.compact or min(len(first), len(second)) < 2 or first[0].mode & second[0].mode & Mode.LOOKUP:
        return None
    needs, evenly, both = _needs(p, first, second), np.arange(len(second)) * len(first) // len(second), first + second

    def lagging(lag: int) -> list[Sweep]:
        follows = np.maximum.accumulate(np.maximum(needs + lag, evenly))
        return [both[i] for i in np.argsort(np.concatenate([np.arange(len(first)), follows]), kind="stable")]

    best, order = min(((cycles(p, order), order) for order in map(lagging, (1, 2))), key=lambda tried: tried[0])
    return order if best < (1 - _LEAST_GAIN) * cycles(p, both) else None
