"""Networks of random layers, for benches."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Self

import numpy as np

from systolith.hdl.network.format import LINEAR_SHIFT
from systolith.sim.beats import Array
from systolith.sim.network.arithmetic import fixed_point
from systolith.sim.network.graph import (
    Add,
    AveragePool,
    Conv,
    Depthwise,
    Input,
    Layer,
    MaxPool,
    Network,
    Port,
    Requantiser,
    Shape,
    Tensor,
    Window,
)


class RandomNetwork:
    """Its layers are scaled so that their outputs are neither all alike nor all clamped. `x` is its input."""

    def __init__(self, seed: int, shape: Shape) -> None:
        self.rng, self.layers = np.random.default_rng(seed), list[Layer]()
        self.tensors, self.last = {"x": Tensor(shape, 1.0, self._zero())}, "x"

    @property
    def shape(self) -> Shape:
        return self.tensors[self.last].shape

    def _zero(self) -> int:
        return int(self.rng.choice([-128, -128, 0, 17]))

    def _requantiser(self, shape: int | Shape, ratio: float) -> Requantiser:
        ratios = ratio * (self.rng.uniform(0.5, 2, shape) if self.rng.random() < 0.7 else np.ones(shape))
        low = int(self.rng.choice([-128, -128, -100]))
        return _scaling(ratios, self._zero(), low, 120)

    def _window(self) -> Window:
        kernel, stride, dilation = (
            tuple(self.rng.choice(choices, 2).tolist()) for choices in ([1, 2, 3, 5], [1, 1, 2, 3], [1, 1, 1, 2])
        )
        padding: Any = tuple(int(self.rng.integers(kernel[i // 2])) for i in range(4))
        window = Window(self.shape, kernel, stride, dilation, padding)
        return window if min(window.positions) > 0 else Window(self.shape)

    def _add(self, kind: Any, shape: Shape, *arguments: Any, inputs: Any = None, zero: int | None = None) -> Self:
        name = f"{kind.__name__} {len(self.layers)}"
        self.layers.append(layer := kind(name, inputs or (self.last,), *arguments))
        self.tensors[name], self.last = Tensor(shape, 1.0, layer.requantiser.zero_point if zero is None else zero), name
        return self

    def weighted(self, kind: type[Conv | Depthwise], window: Window, outputs: int, depth: int) -> Self:
        weights = self.rng.integers(-128, 128, (outputs, *window.kernel, depth), np.int8)
        bias = self.rng.integers(-5000, 5000, outputs, np.int32)
        by = self._requantiser(outputs, 0.007 / weights[0].size ** 0.5)
        return self._add(kind, (*window.positions, outputs), window, weights, bias, by)

    def conv(self, window: Window | None = None, outputs: int | None = None) -> Self:
        window = window or self._window()
        return self.weighted(Conv, window, outputs or int(self.rng.integers(1, 20)), window.view[2])

    def dense(self, outputs: int | None = None) -> Self:
        return self.conv(Window((1, 1, self.tensors[self.last].size)), outputs)

    def depthwise(self) -> Self:
        return self.weighted(Depthwise, self._window(), self.shape[2] * int(self.rng.choice([1, 1, 2, 3])), 1)

    def maximum(self, window: Window | None = None) -> Self:
        window = window or replace(self._window(), dilation=(1, 1))
        zero = self.tensors[self.last].zero_point
        return self._add(MaxPool, (*window.positions, self.shape[2]), window, -110, 127, zero=zero)

    def pooled(self, outputs: int | None = None) -> Self:
        self.conv(replace(self._window(), dilation=(1, 1)), outputs)
        return self.maximum(Window(self.shape, (2, 2), (2, 2))) if min(self.shape[:2]) > 1 else self

    def average(self) -> Self:
        window = self._window()
        bias = self.rng.integers(2, size=(*window.positions, 1), dtype=np.int32)
        by = self._requantiser((*window.positions, 1), 0.5 / window.taps)
        return self._add(AveragePool, (*window.positions, self.shape[2]), window, bias, by)

    def mean(self) -> Self:
        self.conv(outputs=16)
        window = Window(self.shape, self.shape[:2])
        ones, by = np.ones((16, *window.kernel, 1), np.int8), _scaling(np.full(16, 1 / window.taps), 0)
        return self._add(Depthwise, (1, 1, 16), window, ones, np.zeros(16, np.int32), by)

    def amplify(self) -> Self:
        ones, by = np.ones((self.shape[2], 1, 1, 1), np.int8), self._requantiser(self.shape[2], 1.5)
        return self._add(Depthwise, self.shape, Window(self.shape), ones, -ones.ravel().astype(np.int32), by)

    def residual(self, window: Window | None = None) -> Self:
        earlier = self.last
        self.conv(window or Window(self.shape), self.shape[2])
        tables = self.rng.integers(-(2**26), 2**26, (2, 256), np.int32)
        tables[self.rng.integers(2)] = self.rng.choice([-1, 1]) * (np.arange(-128, 128) - self._zero() << LINEAR_SHIFT)
        by = _scaling(np.full(self.shape[2], 1.3 * 2**-20), self._zero())
        return self._add(Add, self.shape, tables, by, inputs=tuple(self.rng.choice([earlier, self.last], 2).tolist()))

    def network(self) -> Network:
        def port(name: str) -> tuple[str, Shape, str, Array]:
            tensor = self.tensors[name]
            return name, tensor.shape, "int8", np.arange(tensor.size).reshape(tensor.shape)

        gain, offset = (np.full(self.tensors["x"].shape, x, np.float32) for x in (1, 0))
        return Network(self.tensors, tuple(self.layers), Input(*port("x"), gain, offset, False), Port(*port(self.last)))

    def inputs(self, count: int = 2, zeros: float = 0.3) -> Array:
        tensor = self.tensors["x"]
        values = self.rng.integers(-128, 128, (count, *tensor.shape), np.int8)
        return np.where(self.rng.random(values.shape) < zeros, np.int8(tensor.zero_point), values)


def _scaling(ratios: Array, zero_point: int, low: int = -128, high: int = 127) -> Requantiser:
    multiplier, shift = (part.astype(np.int32) for part in fixed_point(ratios))
    return Requantiser(multiplier, shift, zero_point, low, high)
