"""Operators on single elements. Each folds into the step before it where it can, and is a step of its own if not."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from systolith.network.plan import PADDING, Quantisation, Step, Value, Weights
from systolith.network.refusal import Unsupported
from systolith.sim.beats import Array
from systolith.sim.network.graph import Softmax


def _unpadded(x: Value) -> Array:
    if x.elements.min() == PADDING:
        raise Unsupported("it reads padding, which only a convolution, pool or fully connected layer can")
    return x.elements


def _by_element(x: Value, constant: ArrayLike) -> Array:
    """A constant, broadcast over `x`, in the order of the step's element numbers."""
    shape = np.broadcast_shapes(np.shape(constant), x.elements.shape)
    if math.prod(shape) != x.elements.size:
        raise Unsupported("its constant is larger than its input")
    if not np.isfinite(constant).all():
        raise Unsupported("a constant that is not finite")
    spread = np.empty(x.step.layout.size)
    spread[_unpadded(x).reshape(shape)] = constant
    return spread


def _after(x: Value, name: str, weights: Weights, bias: Array) -> Value:
    return Value(Step("affine", name, (x.step,), x.step.layout, weights=weights, bias=bias), x.elements)


def multiply(name: str, x: Value, by: Weights, bias: ArrayLike = 0) -> Value:
    """x * by + bias as a step of its own, without folding."""
    scales = None if by.scales is None else _by_element(x, by.scales)
    return _after(x, name, Weights(_by_element(x, by.levels), scales), _by_element(x, bias))


def copy(name: str, x: Value, quantisation: Quantisation | None) -> Value:
    """The same real values, written again by a step of their own."""
    ones = np.ones(x.step.layout.size)
    y = _after(x, name, Weights(ones, ones), 0 * ones)
    y.step.quantisation = quantisation
    return replace(y, dtype=x.dtype)


def _is_linear(step: Step) -> bool:
    """Quantisers drop a ReLU or a clip and leave the range to do its work, so a range that looks like one is not."""
    if (step.low, step.high) != (-math.inf, math.inf):
        return False
    if step.quantisation is None:
        return True
    span = 255 * step.quantisation.scale
    return -128 < step.quantisation.zero_point < 127 and not (span < 12.5 and abs(span - round(span)) < 1e-5 * span)


def affine(name: str, x: Value, gain: ArrayLike = 1, offset: ArrayLike = 0) -> Value:
    """x * gain + offset: a bias add, a batch norm or the normalisation of the input."""
    step, gains, offsets = x.step, _by_element(x, gain), _by_element(x, offset)
    x = x.viewed(x.elements.reshape(np.broadcast_shapes(x.elements.shape, np.shape(gain), np.shape(offset))))
    weighted = step.kind in ("conv", "depthwise", "affine") or (step.kind == "input" and step.quantisation is None)
    if weighted and not step.shared and _is_linear(step):
        terms = np.stack([gains, offsets]).reshape(2, -1, len(step.bias))
        if (terms == terms[:, :1]).all():
            return Value(_scaled(step, *terms[:, 0]), x.elements)
    # Weights of 127 leave the bias seven bits finer than the input's step.
    y = _after(x, name, Weights(np.full(len(gains), 127.0), np.full(len(gains), 1 / 127)), 0 * gains)
    return replace(y, step=_scaled(y.step, gains, offsets))


def _scaled(step: Step, gain: Array, offset: Array) -> Step:
    levels, scales = step.weights.levels, step.weights.scales
    column = gain.reshape(-1, *[1] * (levels.ndim - 1))
    if scales is None:
        weights = Weights(levels * column)
    else:
        weights = Weights(levels * np.sign(column), scales * np.where(gain == 0, 1, np.abs(gain)))
    return replace(step, weights=weights, bias=step.bias * gain + offset, quantisation=None)


def _is_open(step: Step) -> bool:
    return step.kind != "input" and not step.shared


def _clamped(step: Step, low: float, high: float) -> Step:
    if step.kind == "max" and _is_open(step.sources[0]):
        # A maximum commutes with a clamp, and the layer before it then spends no levels on values that are cut off.
        return replace(step, sources=(_clamped(step.sources[0], low, high),))
    new_low, new_high = np.clip([step.low, step.high], low, high).tolist()
    return replace(step, low=new_low, high=new_high, shared=False)


def clamp(name: str, x: Value, low: float, high: float = math.inf) -> Value:
    if not low <= high:
        raise Unsupported("its minimum is above its maximum")
    if not low <= 0 <= high:
        _unpadded(x)
    if low <= x.step.bounds[0] and x.step.bounds[1] <= high:
        return x
    if not _is_open(x.step):
        x = copy(name, x, x.step.quantisation)
    return replace(x, step=_clamped(x.step, low, high))


def _requantised(name: str, x: Value, to: Quantisation) -> Value:
    step = x.step
    if step.quantisation == to:
        return x
    # A range that stands in for a ReLU belongs to one reader, and must not reach the others.
    fresh = step.quantisation is None and not (step.shared and to.zero_point == -128 and not step.never_negative)
    if step.kind == "max" and (fresh or _is_open(step)) and (fresh or _is_open(step.sources[0])):
        before = _requantised(name, Value(step.sources[0], x.elements), to).step
        step.sources, step.quantisation = (before,), to
    elif fresh or (step.kind == "input" and step.quantisation is None):
        step.quantisation = to
    elif step.kind not in ("input", "max") and (step.quantisation is None or not step.shared):
        low, high = step.bounds
        return replace(x, step=replace(step, low=low, high=high, quantisation=to, shared=False))
    else:
        return copy(name, x, to)
    return x


def quantise(name: str, x: Value, to: Quantisation) -> Value:
    """A second quantisation of one step replaces the first, so the result is rounded once."""
    if x.softmax is None:
        return _requantised(name, x, to)
    if x.softmax.scale is not None and Quantisation(x.softmax.scale, x.softmax.zero_point) != to:
        raise Unsupported("it changes the scale of the softmax's result")
    return replace(x, softmax=replace(x.softmax, scale=to.scale, zero_point=to.zero_point))


def add(name: str, a: Value, b: Value, *, subtracts: bool = False) -> Value:
    shape = np.broadcast_shapes(a.elements.shape, b.elements.shape)
    if not a.elements.size == b.elements.size == math.prod(shape):
        raise Unsupported("it broadcasts one feature map over another")
    first, second = (b, a) if a.step.layout.places is None else (a, b)
    places = first.step.layout.stored(_unpadded(first)).ravel()
    second.step.layout.prefer(_unpadded(second).ravel()[np.argsort(places)].reshape(first.step.layout.shape))
    if not np.array_equal(places, second.step.layout.stored(second.elements).ravel()):
        raise Unsupported("its inputs are transposed differently")
    return Value(Step("add", name, (a.step, b.step), a.step.layout, subtracts=subtracts), a.elements.reshape(shape))


def softmax(x: Value, axes: range, *, beta: float = 1.0, log: bool = False) -> Value:
    if 0 in axes and x.elements.ndim > 1 and math.prod(x.elements.shape[axis] for axis in axes) == 1:
        raise Unsupported("it mixes the samples of a batch")
    moved = np.moveaxis(_unpadded(x), axes, range(-len(axes), 0))
    groups = moved.reshape(-1, math.prod(moved.shape[-len(axes) :]))
    return Value(x.step, x.elements, softmax=Softmax(groups, beta, log))
