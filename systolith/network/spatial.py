"""The steps that read many elements for each that they write. Feature maps come in and go out as (1, H, W, C)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from systolith.hdl.integers import ceil_div
from systolith.network.plan import PADDING, Layout, Padding, Quantisation, Step, Value, Weights
from systolith.network.refusal import Unsupported
from systolith.sim.beats import Array
from systolith.sim.network.graph import Window

Pooling = Literal["max", "average"]


def window_over(x: Value, kernel: Sequence[int], stride: Sequence[int], dilation: Sequence[int] = (1, 1)) -> Window:
    if x.elements.ndim != 4 or len(x.elements) != 1:
        raise Unsupported("its input is not one feature map of one or two dimensions")
    if min(*kernel, *stride, *dilation) < 1:
        raise Unsupported("an empty kernel or a stride of 0")
    _, height, width, channels = x.elements.shape
    pairs = ((int(down), int(across)) for down, across in (kernel, stride, dilation))
    return Window((height, width, channels), *pairs)  # type: ignore[arg-type]


def padded(window: Window, more: Sequence[int]) -> Window:
    top, bottom, left, right = (int(a + b) for a, b in zip(window.padding, more, strict=True))
    return replace(window, padding=(top, bottom, left, right))


def same_padding(window: Window, *, odd_first: bool = False) -> Window:
    """Pads so that only the stride shrinks the map. An odd row or column goes last, unless `odd_first`."""
    sides = []
    for axis, (size, stride) in enumerate(zip(window.view, window.stride, strict=False)):
        total = max(0, (ceil_div(size, stride) - 1) * stride + window.span(axis) - size)
        sides += [(total + odd_first) // 2, (total + 1 - odd_first) // 2]
    return padded(window, sides)


def _absorb_padding(x: Value, window: Window) -> tuple[Window, Padding]:
    """The window over the stored map, and the border of zeros that earlier nodes had put around that map."""
    elements = x.elements[0]
    rows, columns = (np.flatnonzero((elements != PADDING).any(axes)).tolist() for axes in ((1, 2), (0, 2)))
    border = rows[0], window.view[0] - 1 - rows[-1], columns[0], window.view[1] - 1 - columns[-1]
    inner = elements[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    if inner.min() == PADDING:
        raise Unsupported("its input's channels were padded")
    layout = x.step.layout
    layout.prefer(inner)
    if not np.array_equal(layout.stored(inner).ravel(), np.arange(layout.size)):
        raise Unsupported("a reshape or transpose before it mixes up rows, columns and channels")
    window = padded(replace(window, view=inner.shape), border)
    if min(window.positions) < 1:
        raise Unsupported("its kernel is larger than its input")
    return window, border


def _map(kind: Any, name: str, source: Step, window: Window, channels: int, **fields: Any) -> Value:
    step = Step(kind, name, (source,), Layout.fixed((*window.positions, channels)), window, **fields)
    return Value(step, np.arange(step.layout.size).reshape(1, *step.layout.shape))


def _by_output(weights: Weights) -> Weights:
    if not np.isfinite(weights.real).all():
        raise Unsupported("weights that are not finite")
    if weights.scales is None:
        return weights
    rows = weights.scales.reshape(len(weights.scales), -1)
    if (rows != rows[:, :1]).any():
        raise Unsupported("its weights' scales vary within an output channel")
    return Weights(weights.levels, rows[:, 0])


def ungrouped(levels: Array, groups: int) -> Array:
    """The weights of a grouped convolution as an ordinary one's, with zeros between the groups."""
    own = np.arange(len(levels))[:, None] // (len(levels) // groups) == np.arange(groups)
    return (levels[:, :, :, None, :] * own[:, None, None, :, None]).reshape(*levels.shape[:3], -1)


def _absorb_affine(value: Value) -> Value:
    """Folds a real-valued scale and offset, such as a batch norm after a ReLU, into the layer that reads it."""
    step, (before,) = value.step, value.step.sources
    linear = before.kind == "affine" and before.bounds == (-math.inf, math.inf)
    if not linear or step.kind != "conv" or step.weights.scales is not None or any(step.window.padding):
        return value
    order = np.argsort(before.layout.stored(np.arange(before.layout.size)))
    terms = np.stack([before.weights.real, before.bias])[:, order].reshape(2, -1, step.window.view[2])
    if (terms != terms[:, :1]).any():
        return value
    (gain, offset), levels = terms[:, 0], step.weights.levels
    bias = step.bias + (levels * offset).sum((1, 2, 3))
    return replace(value, step=replace(step, sources=before.sources, weights=Weights(levels * gain), bias=bias))


def convolve(name: str, x: Value, window: Window, weights: Weights, bias: Array) -> Value:
    """`weights` are (outputs, kernel height, kernel width, the input channels of one group)."""
    outputs, *_, depth = weights.levels.shape
    groups, rest = divmod(window.view[2], depth)
    if rest or outputs % groups:
        raise Unsupported("its weights do not match its input's channels")
    if groups == 1 and window.kernel == window.view[:2] and window.dilation == (1, 1) and not any(window.padding):
        rows = weights.rearranged(weights.positions.reshape(outputs, -1))
        return dense(name, x.viewed(x.elements.reshape(1, 1, 1, -1)), rows, bias)
    return _sliding(name, x, window, weights, bias, groups)


def _sliding(name: str, x: Value, window: Window, weights: Weights, bias: Array, groups: int = 1) -> Value:
    weights, outputs = _by_output(weights), len(weights.levels)
    kind = "depthwise" if groups == window.view[2] > 1 else "conv"
    if kind == "conv":
        weights = replace(weights, levels=ungrouped(weights.levels, groups))
    window, _ = _absorb_padding(x, window)
    bias = np.broadcast_to(bias.ravel(), outputs)
    return _absorb_affine(_map(kind, name, x.step, window, outputs, weights=weights, bias=bias))


def dense(name: str, x: Value, weights: Weights, bias: Array) -> Value:
    """`weights` are (outputs, K), and act on the last axis of `x`."""
    (outputs, depth), (*leading, last) = weights.levels.shape, x.elements.shape
    if depth != last:
        raise Unsupported("its weights do not match its input")
    if math.prod(leading) > 1:
        grid = x.viewed(x.elements.reshape(1, -1, leading[-1], depth))
        kernels = weights.rearranged(weights.positions[:, None, None])
        y = _sliding(name, grid, window_over(grid, (1, 1), (1, 1)), kernels, bias)
        return y.viewed(y.elements.reshape(*leading, outputs))
    weights, layout, elements = _by_output(weights), x.step.layout, x.elements.ravel()
    levels = np.zeros((outputs, 1, 1, layout.size))
    levels[:, 0, 0, layout.stored(elements[elements != PADDING])] = weights.levels[:, elements != PADDING]
    step = Step("conv", name, (x.step,), Layout((1, 1, outputs)), Window((1, 1, layout.size)))
    step.weights, step.bias = replace(weights, levels=levels), np.broadcast_to(bias.ravel(), outputs)
    return _absorb_affine(Value(step, np.arange(outputs).reshape(*leading, outputs)))


def _pooled(kind: Pooling, name: str, x: Value, window: Window, **fields: Any) -> Value:
    if kind == "average":
        return _map(kind, name, x.step, window, window.view[2], **fields)
    y = _map(kind, name, x.step, window, window.view[2], quantisation=x.step.quantisation, **fields)
    return replace(y, dtype=x.dtype)


def pool(kind: Pooling, name: str, x: Value, window: Window, counted: Padding = (0, 0, 0, 0)) -> Value:
    """`counted` is the part of the window's padding that an average divides by."""
    inner, border = _absorb_padding(x, window)
    if any(side >= window.span(index // 2) for index, side in enumerate(window.padding)):
        raise Unsupported("its padding is wider than its kernel")
    if kind == "average":
        return _pooled(kind, name, x, inner, counted=padded(replace(window, padding=counted), border).padding)
    if not any(border) or (x.step.never_negative and max(inner.padding) < min(window.kernel)):
        return _pooled(kind, name, x, inner)
    # The zeros could be the maximum, so a layer has to write them out.
    channels, quantisation = window.view[2], x.step.quantisation
    copy = Weights(np.ones((channels, 1, 1, 1)), np.ones(channels))
    frame = Window(inner.view, padding=border)
    framed = _map("depthwise", f"{name}/pad", x.step, frame, channels, weights=copy, bias=np.zeros(channels))
    return _pooled(kind, name, replace(quantised(framed, quantisation), dtype=x.dtype), window)


def reduce(kind: Pooling, name: str, x: Value, axes: Sequence[int], *, keep: bool) -> Value:
    """The mean or maximum over whole axes, as a pool whose kernel covers them."""
    axes = sorted({range(x.elements.ndim)[axis] for axis in axes})
    if 0 in axes or not axes:
        raise Unsupported("it mixes the samples of a batch")
    moved = np.moveaxis(x.elements, axes, range(len(axes)))
    count, layout = math.prod(moved.shape[: len(axes)]), x.step.layout
    layout.prefer(moved.reshape(moved.shape[0], count // moved.shape[0], -1))
    places = np.sort(layout.stored(moved.reshape(count, -1)), axis=0)
    height, width, channels = layout.shape
    pitch = int(places[1, 0] - places[0, 0]) if count > 1 else channels
    block, offset = np.divmod(places[0], count * pitch)
    if moved.min() == PADDING or offset.max() >= pitch or (np.diff(places, axis=0) != pitch).any():
        raise Unsupported("its axes are not neighbours in the stored feature map")
    natural = {(height, width * channels): (height, 1), (width, channels): (1, width)}
    kernel = (natural | {(height * width, channels): (height, width)}).get((count, pitch))
    window = (
        Window(layout.shape, kernel) if kernel else Window((layout.size // count // pitch, count, pitch), (1, count))
    )
    elements = (block * pitch + offset).reshape(moved.shape[len(axes) :])
    return _pooled(kind, name, x, window).viewed(np.expand_dims(elements, tuple(axes)) if keep else elements)


def quantised(x: Value, quantisation: Quantisation | None) -> Value:
    """Gives a step that nothing has read yet its output's quantisation."""
    x.step.quantisation = quantisation
    return x
