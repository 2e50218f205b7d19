"""The intermediate form of an int8 network: what importers make, and what the golden model and the engine run.

A network handles one sample. Every tensor is int8, stored (H, W, C) in row-major order, and stands for
`scale * (x - zero_point)`. Layers use integers alone; scales matter only to the host, at the two ports.
A layer's name is also the name of the tensor that it writes.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from systolith.sim.beats import Array

Shape = tuple[int, int, int]


@dataclass(frozen=True)
class Tensor:
    shape: Shape
    scale: float
    zero_point: int

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True)
class Window:
    """How a kernel slides over a tensor. Pairs are (vertical, horizontal)."""

    view: Shape
    """The shape that the input's bytes are read as: its own, unless the model flattens or reshapes it."""
    kernel: tuple[int, int] = (1, 1)
    stride: tuple[int, int] = (1, 1)
    dilation: tuple[int, int] = (1, 1)
    padding: tuple[int, int, int, int] = (0, 0, 0, 0)
    """Top, bottom, left, right. Padding adds nothing to a sum, as if it held the zero point, and never is a maximum."""

    @property
    def positions(self) -> tuple[int, int]:
        """The output's height and width."""
        height, width = (
            (self.view[axis] + sum(self.padding[2 * axis : 2 * axis + 2]) - self.span(axis)) // self.stride[axis] + 1
            for axis in (0, 1)
        )
        return height, width

    @property
    def taps(self) -> int:
        return math.prod(self.kernel)

    def span(self, axis: int) -> int:
        return (self.kernel[axis] - 1) * self.dilation[axis] + 1


@dataclass(frozen=True, eq=False)
class Requantiser:
    """From an int32 sum to int8, as TFLite Micro does it:

    x = sum << max(shift, 0)
    x = (x * multiplier + 2**30) >> 31
    x = x / 2**max(-shift, 0), to the nearest, halves away from zero
    y = clamp(x + zero_point, low, high)
    """

    multiplier: Array
    """int32, from 0 to 2**31 - 1, one for each output channel."""
    shift: Array
    """int32, from -31 to 30, shaped as `multiplier`. It is positive only where a layer scales its sums by 1 or more."""
    zero_point: int
    """The output tensor's, except in an average of raw bytes, where it is 0."""
    low: int = -128
    high: int = 127


@dataclass(frozen=True, eq=False)
class Conv:
    """y[o] = requantise(bias[o] + the sum of weights[o] * (x - the input's zero point) over the window).

    A fully connected layer is a Conv whose view is (1, 1, K). Sums stay inside int32 for every input.
    """

    name: str
    inputs: tuple[str]
    window: Window
    weights: Array
    """int8, (outputs, kernel height, kernel width, input channels), with a zero point of 0."""
    bias: Array
    """int32, (outputs,)."""
    requantiser: Requantiser

    @property
    def fully_connected(self) -> bool:
        return self.window.view[:2] == self.window.kernel == self.window.positions == (1, 1)


@dataclass(frozen=True, eq=False)
class Depthwise:
    """As `Conv`, but output channel `o` reads only input channel `o // depth_multiplier`.

    Average pooling, global means and changes of scale take this form too, with equal weights.
    """

    name: str
    inputs: tuple[str]
    window: Window
    weights: Array
    """int8, (outputs, kernel height, kernel width, 1)."""
    bias: Array
    requantiser: Requantiser

    @property
    def depth_multiplier(self) -> int:
        return len(self.weights) // self.window.view[2]


@dataclass(frozen=True, eq=False)
class AveragePool:
    """The one average that is no `Depthwise`: it leaves padding out of its count, so its divisor changes at the edges.

    y = requantise(bias + the sum of (x - the input's zero point) over the window). The bias, multiplier and shift
    are (output height, output width, 1): one for each position, shared by the channels.
    """

    name: str
    inputs: tuple[str]
    window: Window
    bias: Array
    requantiser: Requantiser


@dataclass(frozen=True, eq=False)
class MaxPool:
    """y = clamp(the window's maximum, low, high). The scale and zero point do not change."""

    name: str
    inputs: tuple[str]
    window: Window
    low: int = -128
    high: int = 127


@dataclass(frozen=True, eq=False)
class Add:
    """y = requantise(tables[0][a + 128] + tables[1][b + 128]), byte by byte. The output is shaped as `a`.

    `b` has as many bytes as `a`, and its shape too unless the model reshapes it. Every channel is requantised alike.
    """

    name: str
    inputs: tuple[str, str]
    tables: Array
    """int32, (2, 256)."""
    requantiser: Requantiser


Layer = Conv | Depthwise | AveragePool | MaxPool | Add


@dataclass(frozen=True, eq=False)
class Port:
    """The model's own input or output, and the tensor behind it."""

    tensor: str
    shape: tuple[int, ...]
    """One sample as the model lays it out, without the batch axis."""
    dtype: str
    """`int8`, `uint8` (the int8 value plus 128) or `float32`."""
    places: Array
    """Integers of `shape`: where each element is in the flattened tensor."""


@dataclass(frozen=True, eq=False)
class Input(Port):
    """A real value `v` becomes round((v * gain + offset) / scale) + zero_point, with the tensor's quantisation."""

    gain: Array
    offset: Array
    """float32, both broadcast to `shape`: a normalisation at the start of the model, or 1 and 0."""
    ties_to_even: bool
    """ONNX rounds halves to even, and TFLite away from zero."""


@dataclass(frozen=True, eq=False)
class Softmax:
    """Runs on the host, between the last tensor and the output port."""

    groups: Array
    """Integers, (groups, classes): the places in the flattened tensor that are normalised together."""
    beta: float = 1.0
    log: bool = False
    scale: float | None = None
    """The result's quantisation as int8, or None if it stays real."""
    zero_point: int = 0


@dataclass(frozen=True, eq=False)
class Network:
    tensors: dict[str, Tensor]
    layers: tuple[Layer, ...]
    """In an order that they can run in. The last one writes the output's tensor."""
    input: Input
    output: Port
    softmax: Softmax | None = None

    def macs(self, layer: Layer) -> int:
        """The multiply-accumulates of one of the layers, with none skipped."""
        if isinstance(layer, Conv | Depthwise):
            return self.tensors[layer.name].size * int(np.size(layer.weights[0]))
        return 0
