"""Each kind of layer as sweeps: windows, weights and constants in the shape that the engine's `LAYER` step takes."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from systolith.hdl.engine.params import EngineParams
from systolith.hdl.errors import SystolithError
from systolith.hdl.integers import ceil_div
from systolith.hdl.network.format import GROUPS, LINEAR_SHIFT, Mode
from systolith.sim.beats import Array
from systolith.sim.network.arithmetic import INT32_MAX
from systolith.sim.network.graph import Add, AveragePool, Conv, Depthwise, Layer, MaxPool, Network, Requantiser, Window
from systolith.sim.systolic.framing import tiles


@dataclass(frozen=True, eq=False, kw_only=True)
class Sweep:
    """Windows at `height` x `width` places, each multiplied by the same weights.

    `fields` has the descriptor's offsets and counts, with `output` counted from the start of the output tensor.
    The constants have one entry for each output channel.
    """

    height: int
    width: int
    k: int
    words: Array
    """int8, (panels, words, cols)."""
    bias: Array
    requantiser: Requantiser
    input_zero: int
    mode: Mode = field(default=Mode(0))
    fields: dict[str, int]
    table: Array | None = None


def _geometry(window: Window, channels: int, *, whole_rows: bool) -> dict[str, int]:
    """With `whole_rows`, a row of the kernel is one run."""
    height, width, depth = window.view
    line, across = width * depth, 1 if whole_rows else window.kernel[1]
    return {
        "x_start": -window.padding[2] * depth,
        "x_step": window.stride[1] * depth,
        "y_start": -window.padding[0] * line,
        "y_step": window.stride[0] * line,
        "line_bytes": line,
        "map_bytes": height * line,
        "runs": window.kernel[0] * across,
        "runs_across": across,
        "run_x_step": window.dilation[1] * depth,
        "run_y_step": window.dilation[0] * line,
        "output": 0,
        "output_step": channels,
    }


def _channels(requantiser: Requantiser, which: slice | tuple[int, int]) -> Requantiser:
    return replace(requantiser, multiplier=requantiser.multiplier[which], shift=requantiser.shift[which])


def _alike(requantiser: Requantiser, channels: int) -> Requantiser:
    first = (np.full(channels, np.ravel(values)[0]) for values in (requantiser.multiplier, requantiser.shift))
    return replace(requantiser, multiplier=next(first), shift=next(first))


def convolution(p: EngineParams, layer: Conv, input_zero: int, *, pooled: bool = False) -> Sweep:
    """With `pooled`, the layer's outputs are four sets of channels, and the greatest of each four is kept."""
    window, columns = layer.window, layer.weights.reshape(len(layer.weights), -1).T
    if window.kernel == window.view[:2] and not any(window.padding):
        window = Window((1, 1, len(columns)))
    whole_rows = window.dilation[1] == 1
    if pooled:
        places = [tiles(part, p.requantisers) for part in np.split(columns, GROUPS, axis=1)]
        words = np.concatenate(places, axis=2)
    else:
        words = tiles(columns, p.cols)
    (height, width), k = window.positions, window.view[2] * (window.kernel[1] if whole_rows else 1)
    fields = _geometry(window, len(layer.bias), whole_rows=whole_rows)
    return Sweep(
        height=height,
        width=width,
        k=k,
        words=words,
        bias=layer.bias,
        requantiser=layer.requantiser,
        input_zero=input_zero,
        mode=Mode.POOL if pooled else Mode(0),
        fields=fields,
    )


def skipping(p: EngineParams, sweep: Sweep, stored_zero: int) -> Sweep:
    """The same sweep, skipping what zeros it can. Its input was stored with `stored_zero` as the zero point.

    In a fully connected layer, each panel then takes whole words of A.
    """
    plain = sweep.fields["x_start"] == sweep.fields["y_start"] == 0 and sweep.k == sweep.fields["map_bytes"]
    if sweep.mode or not plain or (sweep.height, sweep.width, sweep.fields["runs"]) != (1, 1, 1):
        mapped = stored_zero == sweep.input_zero and not sweep.mode & Mode.LOOKUP
        return replace(sweep, mode=sweep.mode | Mode.SKIP_VECTORS * mapped)
    return replace(sweep, words=np.pad(sweep.words, ((0, 0), (0, -sweep.k % p.rows), (0, 0))), mode=Mode.SKIP_ZEROS)


def _diagonal(
    p: EngineParams, window: Window, weights: Array, bias: Array, requantiser: Requantiser, zero: int
) -> Sweep:
    """`weights` is (taps, channels)."""
    (height, width), channels = window.positions, weights.shape[1]
    sweep = Sweep(
        height=height,
        width=width,
        k=p.cols,
        words=tiles(weights.astype(np.int8), p.cols),
        bias=bias,
        requantiser=requantiser,
        input_zero=zero,
        mode=Mode.DIAGONAL,
        fields=_geometry(window, channels, whole_rows=False),
    )
    rows = np.vstack([weights, bias, requantiser.multiplier, requantiser.shift])
    if (height, width) != (1, 1) or channels % p.cols or any(window.padding[2:]) or (rows != rows[:, :1]).any():
        return sweep
    # A global pool has one window, too few to hide a tile's load. Its panels are alike, so they serve as the windows.
    first, steps = slice(p.cols), {"x_step": p.cols, "output_step": p.cols}
    return replace(
        sweep,
        width=channels // p.cols,
        words=sweep.words[:1],
        bias=bias[first],
        requantiser=_channels(requantiser, first),
        fields=sweep.fields | steps,
    )


def _depthwise(p: EngineParams, layer: Depthwise, zero: int) -> list[Sweep]:
    window, outputs, each = layer.window, len(layer.weights), layer.depth_multiplier
    weights = layer.weights.reshape(outputs, -1).T
    if each == 1:
        return [_diagonal(p, window, weights, layer.bias, layer.requantiser, zero)]
    # Each panel is a convolution of the few channels that it reads.
    sweeps, (height, width) = [], window.positions
    for first in range(0, outputs, p.cols):
        panel = slice(first, first + p.cols)
        reads = np.arange(outputs)[panel] // each
        dense = weights[:, None, panel] * (np.unique(reads)[:, None] == reads)
        fields = _geometry(window, outputs, whole_rows=False) | {"output": first}
        fields["x_start"] += int(reads[0])
        sweeps.append(
            Sweep(
                height=height,
                width=width,
                k=dense.shape[1],
                words=tiles(dense.reshape(-1, len(reads)), p.cols),
                bias=layer.bias[panel],
                requantiser=_channels(layer.requantiser, panel),
                input_zero=zero,
                fields=fields,
            )
        )
    return sweeps


def _average(p: EngineParams, layer: AveragePool, zero: int) -> list[Sweep]:
    """One sweep for each stretch of a row whose windows hold equally many values."""
    window, by, sweeps = layer.window, layer.requantiser, []
    channels, (height, width) = window.view[2], window.positions
    constants = np.concatenate([layer.bias, by.multiplier, by.shift], axis=2).tolist()
    for y in range(height):
        for (bias, *_), stretch in groupby(range(width), key=constants[y].__getitem__):
            x, count = (places := list(stretch))[0], len(places)
            alike = _alike(_channels(by, (y, x)), channels)
            whole = _diagonal(p, window, np.ones((window.taps, channels)), np.full(channels, bias), alike, zero)
            sweeps.append(whole if (height, width) == (1, 1) else part_of(whole, y, x, 1, count))
    return sweeps


def _maximum(p: EngineParams, layer: MaxPool, zero: int) -> Sweep:
    """Values are taken from 0 to 255, so padding, which is 0, never wins."""
    channels = layer.window.view[2]
    unity = Requantiser(np.full(channels, INT32_MAX), np.zeros(channels, int), zero, layer.low, layer.high)
    ones, bias = np.ones((layer.window.taps, channels)), np.full(channels, -128 - zero)
    sweep = _diagonal(p, layer.window, ones, bias, unity, -128)
    return replace(sweep, mode=sweep.mode | Mode.MAXIMUM)


def _add(p: EngineParams, layer: Add, size: int, addresses: dict[str, int]) -> Sweep:
    """The array packs both bytes into one sum, a - 256 b. The requantiser shifts a, and looks b up in its table."""
    linear = [
        np.abs(steps := np.diff(table)).max() == 1 << LINEAR_SHIFT and np.ptp(steps) == 0 for table in layer.tables
    ]
    if not any(linear):
        raise SystolithError(f"layer {layer.name!r} does not scale its inputs as an add does: compile its model again")
    a, b = (0, 1) if linear[0] else (1, 0)
    falls = bool(layer.tables[a][1] < layer.tables[a][0])
    window = Window((1, ceil_div(size, p.cols), p.cols))
    weights = np.repeat([[-128], [-128], [-1 if falls else 1]], p.cols, axis=1)
    sweep = _diagonal(p, window, weights, np.full(p.cols, 255 * falls), _alike(layer.requantiser, p.cols), -128)
    # Two runs on b and then one on a, as two lines of one tall map that starts at the lower of them.
    apart = addresses[layer.inputs[a]] - addresses[layer.inputs[b]]
    lines = {"runs": 3, "runs_across": 2, "run_x_step": 0, "run_y_step": apart, "y_start": max(0, -apart)}
    fields = sweep.fields | lines | {"map_bytes": abs(apart) + 1, "line_bytes": size, "x_step": p.cols}
    table = layer.tables[b][-np.arange(256) % 256] + layer.tables[a].min()
    return replace(sweep, mode=sweep.mode | Mode.LOOKUP, fields=fields, table=table)


def part_of(sweep: Sweep, y: int, x: int, height: int, width: int) -> Sweep:
    """Whole rows of a sweep, or a stretch of one row."""
    old = sweep.fields
    moved = {
        "x_start": old["x_start"] + x * old["x_step"],
        "y_start": old["y_start"] + y * old["y_step"],
        "output": old["output"] + (y * sweep.width + x) * old["output_step"],
    }
    return replace(sweep, height=height, width=width, fields=old | moved)


def sweeps_of(p: EngineParams, network: Network, layer: Layer, addresses: dict[str, int]) -> list[Sweep]:
    """Their offsets count from the lowest address among the layer's inputs."""
    source = network.tensors[layer.inputs[0]]
    if isinstance(layer, Conv):
        return [convolution(p, layer, source.zero_point, pooled=len(layer.weights) != len(layer.bias))]
    if isinstance(layer, Depthwise):
        return _depthwise(p, layer, source.zero_point)
    if isinstance(layer, AveragePool):
        return _average(p, layer, source.zero_point)
    if isinstance(layer, MaxPool):
        return [_maximum(p, layer, source.zero_point)]
    return [_add(p, layer, source.size, addresses)]
