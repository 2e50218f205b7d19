"""A model on its way in: steps in real numbers, which both formats' readers build and which are then made integer.

Reshapes, transposes and zero padding never become steps. A `Value` is an array of element numbers in the shape that
the model sees; those operators rearrange the numbers, and the step that reads the value works out what they mean.
"""

from __future__ import annotations

import graphlib
import math
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from systolith.hdl.errors import SystolithError
from systolith.network.refusal import Unsupported
from systolith.sim.beats import Array
from systolith.sim.network.graph import Shape, Softmax, Window

PADDING = -1
"""The element number of a zero that padding added."""

Padding = tuple[int, int, int, int]

_LARGEST = 1 << 26


def _checked_size(shape: tuple[int, ...]) -> int:
    """A value takes eight bytes an element here, so a size that no engine could hold is stopped first."""
    if (size := math.prod(shape)) > _LARGEST:
        raise SystolithError(f"the model has a feature map of {size:,} bytes: export it for a smaller input")
    return size


@dataclass(frozen=True)
class Quantisation:
    """As int8: a uint8 tensor's zero point is 128 lower here than in its file."""

    scale: float
    zero_point: int

    def __post_init__(self) -> None:
        if not (0 < self.scale < math.inf and -128 <= self.zero_point <= 127):
            raise Unsupported("an impossible scale or zero point")

    def real(self, level: float) -> float:
        return self.scale * (level - self.zero_point)


@dataclass(frozen=True, eq=False)
class Weights:
    """The constants `levels * scales`. Real-valued ones have no scales; quantised ones have whole levels."""

    levels: Array
    scales: Array | None = None
    """Shaped as `levels`, or, inside a step, one for each output."""

    @property
    def real(self) -> Array:
        if self.scales is None:
            return self.levels
        return self.levels * self.scales.reshape(self.scales.shape + (1,) * (self.levels.ndim - self.scales.ndim))

    def rearranged(self, order: Array) -> Weights:
        """`order` holds flat positions."""
        return Weights(self.levels.ravel()[order], None if self.scales is None else self.scales.ravel()[order])

    @property
    def positions(self) -> Array:
        return np.arange(self.levels.size).reshape(self.levels.shape)


@dataclass(eq=False)
class Layout:
    """Where a step's elements are stored. The input and fully connected layers let their first reader choose."""

    shape: Shape
    places: Array | None = None

    @classmethod
    def fixed(cls, shape: Shape) -> Layout:
        return cls(shape, np.arange(_checked_size(shape)))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def prefer(self, elements: Array) -> None:
        """Stores the elements as this (H, W, C) array lists them, if the choice is still open."""
        if self.places is None and elements.size == self.size and elements.min() >= 0:
            height, width, channels = elements.shape
            self.shape, self.places = (height, width, channels), np.argsort(elements, axis=None)

    def stored(self, elements: Array) -> Array:
        if self.places is None:
            self.places = np.arange(self.size)
        return self.places[elements]


@dataclass(eq=False)
class Step:
    kind: Literal["input", "conv", "depthwise", "affine", "max", "average", "add"]
    """An `affine` step has a weight and a bias for each element, as has the `input`, where the host applies them."""
    name: str
    sources: tuple[Step, ...]
    layout: Layout
    window: Window = field(default_factory=lambda: Window((1, 1, 1)))
    weights: Weights = field(default_factory=lambda: Weights(np.ones(1)))
    bias: Array = field(default_factory=lambda: np.zeros(1))
    low: float = -math.inf
    high: float = math.inf
    quantisation: Quantisation | None = None
    ratio: float | None = None
    """Output levels for each unit of the sum, where TFLite Micro works it out in single precision."""
    counted: Padding = (0, 0, 0, 0)
    """The part of an average's padding that its divisor includes."""
    mean: bool = False
    """Whether an average rounds as TFLite Micro's MEAN even where it keeps its input's quantisation."""
    subtracts: bool = False
    shared: bool = False
    """Read by several nodes: folding one of them into it would mean computing it twice."""

    @property
    def bounds(self) -> tuple[float, float]:
        """The clamp, narrowed to what the quantisation can hold."""
        if self.quantisation is None:
            return self.low, self.high
        low, high = np.clip([self.low, self.high], self.quantisation.real(-128), self.quantisation.real(127))
        return float(low), float(high)

    @property
    def never_negative(self) -> bool:
        return self.bounds[0] >= 0 or (self.kind == "max" and self.sources[0].never_negative)


@dataclass(frozen=True, eq=False)
class Value:
    """One sample of a tensor of the model. Its batch axis has length 1."""

    step: Step
    elements: Array
    dtype: str = "float32"
    softmax: Softmax | None = None
    """Applied after the step. Its groups hold element numbers."""

    def viewed(self, elements: Array) -> Value:
        return replace(self, elements=elements)


@dataclass(frozen=True, eq=False)
class Plan:
    input: Value
    output: Value
    ties_to_even: bool

    @property
    def steps(self) -> list[Step]:
        """What the output depends on, each after its sources."""
        graph, waiting = {}, [self.output.step]
        while waiting:
            if (step := waiting.pop()) not in graph:
                graph[step] = step.sources
                waiting += step.sources
        return list(graphlib.TopologicalSorter(graph).static_order())


def source(name: str, shape: tuple[int, ...], dtype: str) -> Value:
    """The model's input. The first of two or more axes is the batch."""
    shape = (1, *shape[1:]) if len(shape) > 1 else shape
    size = _checked_size(shape)
    step = Step("input", name, (), Layout((1, 1, size)), weights=Weights(np.ones(size)), bias=np.zeros(size))
    return Value(step, np.arange(size).reshape(shape), dtype)


def whole_batch(x: Value, batch: int) -> Array:
    """The elements in the shape that a model with a fixed batch sees."""
    return x.elements if batch == 1 else np.broadcast_to(x.elements, (batch, *x.elements.shape[1:]))


def padded_by(x: Value, widths: Array) -> Value:
    """With zeros around it. `widths` is (axes, 2)."""
    if widths.min() < 0:
        raise Unsupported("negative padding")
    _checked_size(tuple((x.elements.shape + widths.sum(1)).tolist()))
    return x.viewed(np.pad(x.elements, widths, constant_values=PADDING))


def one_sample(x: Value, elements: Array, batch: int) -> Value:
    """Undoes `whole_batch` after a rearrangement."""
    if batch > 1 and (len(elements) != batch or (elements != elements[:1]).any()):
        raise Unsupported("it mixes the samples of a batch")
    return x.viewed(elements if batch == 1 else elements[:1].copy())
