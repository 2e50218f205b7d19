"""The host's two jobs: a user's inputs into the first tensor, and the last tensor into the model's output."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from systolith.files.arrays import label_of
from systolith.hdl.errors import SystolithError
from systolith.network.inputs import read_samples
from systolith.sim.beats import Array
from systolith.sim.network.arithmetic import round_away
from systolith.sim.network.graph import Input, Network, Tensor
from systolith.sim.network.softmax import softmax
from systolith.toolchain.progress import log

Pixels = Literal["auto", "raw", "unit", "signed"]
"""What a model wants of pixels: 0 to 255, 0 to 1, or -1 to 1."""

_PIXEL_RANGES = {"raw": (0, 255), "unit": (0, 1), "signed": (-1, 1)}
_GUESSED = "assuming that the model was trained on pixels from %d to %d: if not, use --pixels or give normalised floats"


def _from_pixels(data: Array, pixels: str, label: str) -> Array:
    if pixels not in _PIXEL_RANGES:
        raise SystolithError(f"pixels cannot be {pixels!r}: choose auto, raw, unit or signed")
    if data.min() < 0 or data.max() > 255:
        raise SystolithError(f"{label} runs from {data.min()} to {data.max()}, so it is not pixels: omit --pixels")
    low, high = _PIXEL_RANGES[pixels]
    log.info("%s: taking 0 to 255 as pixels, which the model gets as %d to %d (--pixels %s)", label, low, high, pixels)
    return data.astype(np.float32) / np.float32(255 / (high - low)) + np.float32(low)


def _looks_like_pixels(data: Array) -> bool:
    """uint8, or wider integers that use its range, as from a table or a Python list."""
    return data.dtype == np.uint8 or (data.dtype.kind in "iu" and data.min() >= 0 and 127 < data.max() <= 255)


def _input_range(port: Input, tensor: Tensor) -> tuple[float, float]:
    """The real values that every element of the input can take without clipping."""
    ends = [(tensor.scale * (level - tensor.zero_point) - port.offset) for level in (-128, 127)]
    with np.errstate(divide="ignore", invalid="ignore"):
        low, high = np.sort(np.array(ends) / port.gain, axis=0)
    return float(np.nanmax(low)), float(np.nanmin(high))


def _pixels_wanted(network: Network, label: str) -> str:
    """The convention whose range is the one that the model's input was quantised for."""
    low, high = _input_range(network.input, network.tensors[network.input.tensor])
    # Symmetric quantisation mirrors every range, and then 0 to 1 cannot be told from -1 to 1.
    mirrored = all(tensor.zero_point == 0 for tensor in network.tensors.values())
    matching = [
        name
        for name, (least, most) in _PIXEL_RANGES.items()
        if max(abs(high - most), 0 if mirrored else abs(low - least)) <= 0.15 * (most - least)
    ]
    if len(matching) == 1:
        return matching[0]
    cause = f"{label} holds pixels, but the model takes {low:.3g} to {high:.3g}"
    raise SystolithError(f"{cause}: give floats normalised as in its training, or choose --pixels raw, unit or signed")


def _quantise(port: Input, tensor: Tensor, real: Array, label: str) -> Array:
    with np.errstate(over="ignore"):
        steps = (real.astype(np.float32) * port.gain + port.offset) / np.float32(tensor.scale)
    levels = (np.rint(steps) if port.ties_to_even else round_away(steps)) + tensor.zero_point
    clipped, span = np.count_nonzero((levels < -129) | (levels > 128)), np.ptp(real.astype(np.float64))
    low, high = _input_range(port, tensor)
    ranges = f"{label} runs from {real.min():.4g} to {real.max():.4g}, but the model takes {low:.4g} to {high:.4g}"
    # Zeros fit any range, and are most of a picture of a digit: they must not hide that the rest does not fit.
    if 2 * clipped > np.count_nonzero(real):
        raise SystolithError(f"{ranges}, so most of it would be clipped: scale it as in training, or use --pixels")
    if clipped:
        log.warning("%s: %d of its %d values were clipped", ranges, clipped, real.size)
    elif 0 < span < (high - low) / 64 and real.size >= 64:
        log.warning("%s: it uses only a few of the 256 levels, so check its scale", ranges)
    return np.clip(levels, -128, 127).astype(np.int8)


def _are_levels(port: Input, data: Array) -> bool:
    """Whether integers are the model's own quantised input."""
    if data.dtype.kind == "f" or port.dtype == "float32":
        return False
    kind = np.iinfo(port.dtype)
    return data.dtype == port.dtype or (data.itemsize > 1 and kind.min <= data.min() and data.max() <= kind.max)


def first_tensor(network: Network, inputs: Any, *, pixels: Pixels = "auto") -> Array:
    """int8, (N, H, W, C), from an array or what `read_samples` reads. What was done to the values is logged."""
    port, tensor = network.input, network.tensors[network.input.tensor]
    data, label = read_samples(inputs, port.shape), label_of(inputs, "the input")
    if pixels == "auto" and _are_levels(port, data):
        if data.dtype != port.dtype:
            log.info("%s: taking these integers as the model's own %s values", label, port.dtype)
        levels = (data.astype(np.int16) - 128 * (port.dtype == "uint8")).astype(np.int8)
    else:
        if pixels != "auto":
            data = _from_pixels(data, pixels, label)
        elif _looks_like_pixels(data):
            data = _from_pixels(data, _pixels_wanted(network, label), label)
        elif data.dtype.kind != "f":
            log.info("%s: the model takes %s, so these integers are taken as real values", label, port.dtype)
        levels = _quantise(port, tensor, data, label)
    return _stored(port, levels).reshape(-1, *tensor.shape)


def _stored(port: Input, batch: Array) -> Array:
    return batch.reshape(len(batch), -1)[:, np.argsort(port.places, axis=None)]


def calibration_samples(port: Input, source: Any, pixels: Pixels, most: int) -> Array:
    """float32, (N, elements): the real values of the first tensor, for at most `most` evenly spaced samples."""
    data, label = read_samples(source, port.shape, "the calibration data"), label_of(source, "the calibration data")
    data = data[np.linspace(0, len(data) - 1, min(most, len(data))).astype(int)]
    if pixels == "auto" and _looks_like_pixels(data):
        # A float model has no range to go by, but one that shrinks its own input expects raw pixels.
        pixels = "raw" if np.abs(port.gain).max() < 0.1 else "unit"
        log.warning(_GUESSED, *_PIXEL_RANGES[pixels])
    real = data if pixels == "auto" else _from_pixels(data, pixels, label)
    if real.min() == real.max():
        raise SystolithError(f"every value of {label} is {real.min():g}: give typical inputs")
    return _stored(port, real.astype(np.float32) * port.gain + port.offset)


def model_output(network: Network, last: Array) -> Array:
    """What the model gives, (N, *shape) in its own type, for a batch of the last tensor."""
    port, tensor, tail = network.output, network.tensors[network.output.tensor], network.softmax
    values = np.reshape(last, (len(last), tensor.size))
    scale, zero_point = (tail.scale, tail.zero_point) if tail else (tensor.scale, tensor.zero_point)
    if tail:
        shares = softmax(tail, values[:, tail.groups], tensor.scale)
        values = shares.reshape(values.shape)[:, np.argsort(tail.groups, axis=None)]
    values = values[:, port.places]
    if scale is None or port.dtype == "int8":
        return values
    if port.dtype == "uint8":
        return (values.astype(np.int16) + 128).astype(np.uint8)
    return (values.astype(np.float32) - zero_point) * np.float32(scale)


def accuracy(outputs: Array, labels: Array) -> float:
    """The share of samples whose greatest output is the labelled one."""
    scores = outputs.reshape(len(outputs), -1)
    if scores.shape[1] < 2:
        raise SystolithError("the model has one output, not a score for each class: omit --labels")
    if labels.min() < 0 or labels.max() >= scores.shape[1]:
        found = f"the labels run from {labels.min()} to {labels.max()}"
        raise SystolithError(f"{found}: number the model's classes from 0 to {scores.shape[1] - 1}")
    return float(np.mean(scores.argmax(1) == labels))
