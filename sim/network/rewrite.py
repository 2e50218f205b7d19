"""Rewrites that give the same bytes in fewer of the engine's cycles."""

from __future__ import annotations

from dataclasses import replace
from itertools import product

import numpy as np

from systolith.hdl.engine.params import EngineParams
from systolith.hdl.integers import ceil_div
from systolith.sim.beats import Array
from systolith.sim.network.blocks import blocks_of, elapsed
from systolith.sim.network.graph import Conv, Layer, MaxPool, Network, Window
from systolith.sim.network.steps import sweeps_of


def _readers(network: Network, tensor: str) -> list[Layer]:
    return [layer for layer in network.layers if tensor in layer.inputs]


def _cycles(p: EngineParams, network: Network, *layers: Layer) -> int:
    sweeps = (sweeps_of(p, network, layer, {}) for layer in layers)
    return sum(elapsed(p, [block for sweep in each for block in blocks_of(p, sweep)]) for each in sweeps)


def _covering(window: Window, positions: tuple[int, int]) -> Window:
    """`window`, with the padding below and on the right that gives it so many positions. Less than none crops."""
    top, _, left, _ = window.padding
    bottom, right = ((positions[i] - 1) * window.stride[i] + window.kernel[i] - window.view[i] for i in (0, 1))
    return replace(window, padding=(top, bottom - top, left, right - left))


def _pooled(conv: Conv, pool: MaxPool) -> Conv:
    """One convolution with a set of weights for each of the pool's four places. The engine keeps their maximum."""
    (down, across), by = conv.window.stride, conv.requantiser
    places = [
        np.pad(conv.weights, ((0, 0), (y, down - y), (x, across - x), (0, 0)))
        for y, x in product((0, down), (0, across))
    ]
    window = replace(conv.window, kernel=places[0].shape[1:3], stride=(2 * down, 2 * across))
    low, high = np.clip([by.low, by.high], pool.low, pool.high).tolist()
    return Conv(
        pool.name,
        conv.inputs,
        _covering(window, pool.window.positions),
        np.concatenate(places),
        conv.bias,
        replace(by, low=low, high=high),
    )


def _interleaved(network: Network, conv: Conv) -> tuple[Conv, Array]:
    """The first convolution, on an input whose rows are stored in sets of one stride, so that a run spans several.

    Also, for each stored byte, its place in the flattened input, or -1 for padding.
    """
    window, (height, width, depth) = conv.window, conv.window.view
    rows, top = window.stride[0], window.padding[0]
    kernel = ceil_div(window.kernel[0], rows)
    sets = window.positions[0] - 1 + kernel

    def regrouped(array: Array, count: int, before: int, fill: int) -> Array:
        padded = np.pad(array, ((0, 0), (before, count * rows), (0, 0), (0, 0)), constant_values=fill)[
            :, : count * rows
        ]
        return (
            padded.reshape(len(array), count, rows, -1, depth)
            .swapaxes(2, 3)
            .reshape(len(array), count, -1, rows * depth)
        )

    places = regrouped(np.arange(height * width * depth).reshape(1, *window.view), sets, top, -1)
    stored = Window(
        places.shape[1:], (kernel, window.kernel[1]), (1, window.stride[1]), padding=(0, 0, *window.padding[2:])
    )
    return replace(conv, window=stored, weights=regrouped(conv.weights, kernel, 0, 0)), places.ravel()


def rewritten(p: EngineParams, network: Network) -> tuple[list[tuple[str, Layer]], Array]:
    """The layers to run, each with its name for people, and the order in which the host stores the input."""
    first = network.input.tensor
    order = np.arange(network.tensors[first].size)
    layers, fused = [], set()
    for layer in network.layers:
        if layer.name in fused:
            continue
        name, readers = layer.name, _readers(network, layer.name)
        if isinstance(layer, Conv) and layer.window.dilation == (1, 1):
            # Each choice is the layers that it would run, and the input's order.
            choices: list[tuple[list[Layer], Array]] = [([layer], order)]
            pool = readers[0] if len(readers) == 1 and name != network.output.tensor and not p.compact else None
            if isinstance(pool, MaxPool) and pool.window == Window(network.tensors[name].shape, (2, 2), (2, 2)):
                choices = [([layer, pool], order), ([_pooled(layer, pool)], order)]
            if _readers(network, first) == [layer]:
                for (conv, *rest), _ in list(choices):
                    assert isinstance(conv, Conv)
                    conv, places = _interleaved(network, conv)
                    choices.append(([conv, *rest], places))
            (layer, *_), order = min(choices, key=lambda choice: _cycles(p, network, *choice[0]))
            if layer.name != name:
                fused.add(layer.name)
                name = f"{name} + {layer.name}"
        layers.append((name, layer))
    return layers, order
