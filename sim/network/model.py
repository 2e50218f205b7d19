"""The golden model of a network: exact sums first, the requantiser afterwards, on a whole batch at once."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from systolith.hdl.errors import SystolithError
from systolith.sim.beats import Array
from systolith.sim.network.arithmetic import requantise
from systolith.sim.network.graph import Add, AveragePool, Conv, Layer, MaxPool, Network, Window

_CHUNK_ELEMENTS = 1 << 17  # of the largest tensor: small enough for a layer's working set to stay in the caches


def windows(x: Array, window: Window, fill: int) -> Array:
    """What the kernel sees of a batch: (N, output height, output width, kernel height, kernel width, C)."""
    padded = x.reshape(len(x), *window.view)
    if any(window.padding):
        padded = np.pad(padded, ((0, 0), window.padding[:2], window.padding[2:], (0, 0)), constant_values=fill)
    spans = sliding_window_view(padded, (window.span(0), window.span(1)), axis=(1, 2))
    down, across = window.stride
    return np.moveaxis(spans[:, ::down, ::across, :, :: window.dilation[0], :: window.dilation[1]], 3, -1)


def _taps(seen: Array) -> Iterable[tuple[tuple[int, ...], Array]]:
    return ((tap, seen[:, :, :, tap[0], tap[1]]) for tap in np.ndindex(seen.shape[3:5]))


def run_layer(network: Network, layer: Layer, *inputs: Array) -> Array:
    """One layer on int8 batches, (N, H, W, C)."""
    x = inputs[0]
    if isinstance(layer, Add):
        a, b = (table[y.astype(np.intp) + 128] for table, y in zip(layer.tables.astype(np.int64), inputs, strict=True))
        return requantise(a + b.reshape(a.shape), layer.requantiser)
    if isinstance(layer, MaxPool):
        largest = np.maximum.reduce([tap for _, tap in _taps(windows(x, layer.window, -128))])
        return np.clip(largest, layer.low, layer.high)
    # float64 holds every 32-bit sum exactly, and lets BLAS do the work.
    seen = windows(x.astype(np.float64) - network.tensors[layer.inputs[0]].zero_point, layer.window, 0)
    if isinstance(layer, AveragePool):
        sums = seen.sum((3, 4))
    elif isinstance(layer, Conv):
        sums = np.tensordot(seen, layer.weights.astype(np.float64), ((3, 4, 5), (1, 2, 3)))
    else:
        weights = layer.weights.reshape(-1, layer.depth_multiplier, *layer.window.kernel)
        sums = sum(tap[..., None] * weights[:, :, row, column] for (row, column), tap in _taps(seen))
        sums = np.reshape(sums, (*seen.shape[:3], -1))
    return requantise(sums.astype(np.int64) + layer.bias, layer.requantiser)


def run_tensors(network: Network, inputs: Array, names: Iterable[str] | None = None) -> dict[str, Array]:
    """The tensors named, or all of them, for a batch of the first tensor: int8, (N, H, W, C)."""
    shape = network.tensors[network.input.tensor].shape
    if inputs.dtype != np.int8 or inputs.shape[1:] != shape:
        raise SystolithError(f"the first tensor is {inputs.dtype} {inputs.shape}: give a batch of int8 {shape}")
    kept = {
        name: np.empty((len(inputs), *network.tensors[name].shape), np.int8)
        for name in (network.tensors if names is None else names)
    }
    chunk = max(1, _CHUNK_ELEMENTS // max(tensor.size for tensor in network.tensors.values()))
    for start in range(0, len(inputs), chunk):
        values = {network.input.tensor: inputs[start : start + chunk]}
        for layer in network.layers:
            values[layer.name] = run_layer(network, layer, *(values[name] for name in layer.inputs))
        for name, batch in kept.items():
            batch[start : start + chunk] = values[name]
    return kept


def run_network(network: Network, inputs: Array) -> Array:
    """The last tensor, before any softmax."""
    return run_tensors(network, inputs, [network.output.tensor])[network.output.tensor]
