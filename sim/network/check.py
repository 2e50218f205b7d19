"""What every network must satisfy. One that passes gives the same bytes in 32-bit hardware as in the golden model."""

from __future__ import annotations

import math

import numpy as np

from systolith.hdl.errors import SystolithError
from systolith.sim.beats import Array
from systolith.sim.network.arithmetic import INT32_MAX, sum_range
from systolith.sim.network.graph import Add, AveragePool, Conv, Layer, MaxPool, Network, Port, Requantiser, Shape

MAX_ELEMENTS = 1 << 26
"""Of a tensor, and of a layer's input with its padding."""
MAX_WINDOW_ELEMENTS = 1 << 30
"""Of all of a layer's windows together."""

_SCALES = 2.0**-100, 2.0**100  # far inside float32, also when multiplied by an int8


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise SystolithError(otherwise)


def _is(array: Array, dtype: str, shape: tuple[int, ...]) -> bool:
    return array.dtype == dtype and array.shape == shape


def _is_scale(value: float) -> bool:
    return _SCALES[0] <= value <= _SCALES[1]


def _within(values: Array | tuple[int, ...], low: int, high: int) -> bool:
    return bool(low <= np.min(values) and np.max(values) <= high)


def _check_requantiser(by: Requantiser, shape: tuple[int, ...], least: Array, greatest: Array) -> None:
    _require(_is(by.multiplier, "int32", shape) and _is(by.shift, "int32", shape), "its multipliers do not fit it")
    _require(_within(by.multiplier, 0, INT32_MAX) and _within(by.shift, -31, 30), "its scales are out of range")
    _require(-128 <= by.low <= by.high <= 127 and -128 <= by.zero_point <= 127, "its output range is not int8")
    reach = np.maximum(-least, greatest) * 2.0 ** np.maximum(by.shift, 0)
    _require(reach.max() <= INT32_MAX, "its sums could overflow 32 bits")


def _output_shape(network: Network, layer: Layer) -> Shape:
    source = network.tensors[layer.inputs[0]]
    if isinstance(layer, Add):
        _require(network.tensors[layer.inputs[1]].size == source.size, "its inputs differ in size")
        _require(_is(layer.tables, "int32", (2, 256)), "its tables are not two of 256 entries")
        tables, by = layer.tables.astype(np.int64), layer.requantiser
        _check_requantiser(by, source.shape[2:], tables.min(1).sum(), tables.max(1).sum())
        _require(np.ptp(by.multiplier) == np.ptp(by.shift) == 0, "its channels are scaled differently")
        return source.shape
    window = layer.window
    _require(min(*window.view, *window.kernel, *window.stride, *window.dilation) > 0, "its window is empty")
    _require(min(window.padding) >= 0 and min(window.positions) > 0, "its window does not fit its input")
    _require(math.prod(window.view) == source.size, "its view is not the size of its input")
    (height, width, channels), (top, bottom, left, right) = window.view, window.padding
    padded = (height + top + bottom) * (width + left + right) * channels
    _require(padded <= MAX_ELEMENTS, f"its padded input is past the limit of {MAX_ELEMENTS:,} elements")
    seen = math.prod(window.positions) * window.taps * channels
    _require(seen <= MAX_WINDOW_ELEMENTS, f"its windows are past the limit of {MAX_WINDOW_ELEMENTS:,} elements")
    if isinstance(layer, MaxPool):
        _require(-128 <= layer.low <= layer.high <= 127, "its output range is not int8")
    elif isinstance(layer, AveragePool):
        _require(_is(layer.bias, "int32", (*window.positions, 1)), "its bias does not fit it")
        reach = np.abs(layer.bias.astype(np.int64)) + 255 * window.taps
        _check_requantiser(layer.requantiser, layer.bias.shape, -reach, reach)
    else:
        outputs, depth = layer.bias.size, channels if isinstance(layer, Conv) else 1
        whole = outputs > 0 and outputs * depth % channels == 0 and _is(layer.bias, "int32", (outputs,))
        _require(whole and _is(layer.weights, "int8", (outputs, *window.kernel, depth)), "its weights do not fit it")
        _check_requantiser(layer.requantiser, (outputs,), *sum_range(layer.weights, layer.bias, source.zero_point))
        channels = outputs
    return (*window.positions, channels)


def _covers(places: Array, size: int) -> bool:
    return places.dtype.kind == "i" and places.size == size and np.array_equal(np.unique(places), np.arange(size))


def _check_port(network: Network, port: Port) -> None:
    _require(port.tensor in network.tensors and port.dtype in ("int8", "uint8", "float32"), "a port is unknown")
    covered = _covers(port.places, network.tensors[port.tensor].size)
    _require(covered and port.places.shape == port.shape, f"a port does not fit the tensor {port.tensor!r}")


def check_network(network: Network) -> None:
    """Raises a `SystolithError` that names the first fault."""
    for name, tensor in network.tensors.items():
        sound = min(tensor.shape) > 0 and _is_scale(tensor.scale) and -128 <= tensor.zero_point <= 127
        _require(sound, f"the tensor {name!r} has an impossible shape, scale or zero point")
        _require(tensor.size <= MAX_ELEMENTS, f"the tensor {name!r} is past the limit of {MAX_ELEMENTS:,} elements")
    _check_port(network, network.input)
    _check_port(network, network.output)
    for term in (network.input.gain, network.input.offset):
        _require(_is(term, "float32", network.input.shape) and np.isfinite(term).all(), "the input's scaling is broken")
    written = {network.input.tensor}
    for layer in network.layers:
        try:
            _require(written.issuperset(layer.inputs), "it reads a tensor that nothing has written")
            _require(layer.name in network.tensors and layer.name not in written, "it has no tensor of its own")
            _require(_output_shape(network, layer) == network.tensors[layer.name].shape, "its output is misshapen")
        except SystolithError as fault:
            raise SystolithError(f"layer {layer.name!r}: {fault}") from None
        written.add(layer.name)
    _require(written == set(network.tensors), "a tensor is never written")
    _require(network.layers and network.layers[-1].name == network.output.tensor, "no last layer writes the output")
    if tail := network.softmax:
        covered = tail.groups.ndim == 2 and _covers(tail.groups, network.output.places.size)
        scaled = network.output.dtype == "float32" if tail.scale is None else _is_scale(tail.scale)
        sound = (
            0 < tail.beta * network.tensors[network.output.tensor].scale <= _SCALES[1]
            and -128 <= tail.zero_point <= 127
        )
        _require(covered and scaled and sound, "the softmax does not fit the output")
