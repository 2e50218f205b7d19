"""From a plan's real-valued steps to a network's integer layers, with TFLite Micro's multipliers."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from systolith.hdl.errors import SystolithError
from systolith.network.plan import PADDING, Plan, Quantisation, Step, Value, Weights
from systolith.network.refusal import printable
from systolith.network.spatial import ungrouped
from systolith.sim.beats import Array
from systolith.sim.network import graph
from systolith.sim.network.arithmetic import INT32_MAX, fixed_point, rescale, round_away, sum_range
from systolith.sim.network.graph import Layer, Network, Requantiser, Shape, Tensor, Window
from systolith.toolchain.progress import log

_ADD_FRACTION_BITS = 20

_SMALL_AVERAGE = 2048
"""Up to this count, 2**31 / count rounded up is precise enough to divide every sum of bytes without a shift."""


def stored(step: Step) -> Step:
    """A weighted step with its outputs in the order of storage. An affine step becomes a 1x1 depthwise one."""
    layout, weights = step.layout, step.weights
    if len(step.bias) != layout.size:
        return step
    order = np.argsort(layout.stored(np.arange(layout.size)))
    if step.kind == "affine":
        terms = np.stack([weights.levels, weights.real, step.bias])[:, order].reshape(3, -1, layout.shape[2])
        view = layout.shape if (terms == terms[:, :1]).all() else (1, 1, layout.size)
        order, weights = order[: view[2]], replace(weights, levels=weights.levels.reshape(-1, 1, 1, 1))
        step = replace(step, kind="depthwise", window=Window(view))
    weights = Weights(weights.levels[order], None if weights.scales is None else weights.scales[order])
    return replace(step, weights=weights, bias=step.bias[order])


def inherit_quantisation(plan: Plan) -> None:
    """Quantisers pass over some pools and means. Their results fit their input's range, so they take its scale."""
    for step in plan.steps:
        if step.kind in ("max", "average") and step.quantisation is None:
            step.quantisation = step.sources[0].quantisation


def unquantised(plan: Plan) -> list[Step]:
    """The steps that need calibration."""
    weighted = ("conv", "depthwise", "affine")
    return [s for s in plan.steps if s.quantisation is None or (s.kind in weighted and s.weights.scales is None)]


def _limits(step: Step, to: Quantisation) -> tuple[int, int]:
    with np.errstate(over="ignore"):
        levels = round_away(np.array([step.low, step.high], np.float32) / np.float32(to.scale))
    low, high = np.clip(levels + to.zero_point, -128, 127)
    return int(low), int(high)


def _requantiser(step: Step, to: Quantisation, multiplier: Array, shift: Array) -> Requantiser:
    return Requantiser(multiplier.astype(np.int32), shift.astype(np.int32), to.zero_point, *_limits(step, to))


def _counts(step: Step) -> Array:
    """An average's divisor at each position: (output height, output width, 1)."""
    window, along = step.window, []
    for axis in (0, 1):
        starts = np.arange(window.positions[axis]) * window.stride[axis] - window.padding[2 * axis]
        taps = starts[:, None] + np.arange(window.kernel[axis]) * window.dilation[axis]
        before, after = step.counted[2 * axis : 2 * axis + 2]
        along.append(((-before <= taps) & (taps < window.view[axis] + after)).sum(1))
    return np.maximum(np.outer(*along), 1)[..., None]


def divider(counts: Array) -> tuple[int, Array, Array]:
    """A weight, multipliers and shifts that divide every sum of `counts` bytes exactly, halves away from zero.

    The multiplier errs upwards, which tips halves the right way, and by too little to move any other quotient.
    A large count needs a shift for that precision; a weight of 4 then keeps the first of the two roundings harmless.
    """
    if counts.max() <= _SMALL_AVERAGE:
        return 1, np.minimum((1 << 31) // counts + 1, INT32_MAX), 0 * counts
    bits = np.frexp(counts)[1].astype(np.int64) + 1
    return 4, np.minimum((1 << 29 + bits) // counts + 1, INT32_MAX), -bits


class _Builder:
    def __init__(self) -> None:
        self.tensors: dict[str, Tensor] = {}
        self.layers: list[Layer] = []

    def tensor(self, name: str, shape: Shape, quantisation: Quantisation) -> str:
        name = unique = printable(name) or "layer"
        number = 1
        while unique in self.tensors:
            unique = f"{name}_{(number := number + 1)}"
        self.tensors[unique] = Tensor(shape, quantisation.scale, quantisation.zero_point)
        return unique

    def step(self, step: Step, to: Quantisation, inputs: list[str]) -> str:
        if step.kind == "input":
            return self.tensor(step.name, step.layout.shape, to)
        if step.kind == "add":
            layer = self.add(step, to, *inputs)
        elif step.kind == "max":
            name = self.tensor(step.name, step.layout.shape, to)
            layer = graph.MaxPool(name, (inputs[0],), step.window, *_limits(step, to))
        elif step.kind == "average":
            layer = self.average(step, to, *inputs)
        else:
            layer = self.weighted(stored(step), to, *inputs)
        self.layers.append(layer)
        return layer.name

    def add(self, step: Step, to: Quantisation, a: str, b: str) -> Layer:
        sources, shape = (self.tensors[a], self.tensors[b]), self.tensors[a].shape
        unit = 2 * max(source.scale for source in sources)
        levels = np.arange(-128, 128)
        first, second = (
            rescale((levels - source.zero_point) << _ADD_FRACTION_BITS, *fixed_point(source.scale / unit))
            for source in sources
        )
        tables = np.array([first, -second if step.subtracts else second], np.int32)
        by = _requantiser(step, to, *fixed_point(np.full(shape[2], unit / (2**_ADD_FRACTION_BITS * to.scale))))
        return graph.Add(self.tensor(step.name, shape, to), (a, b), tables, by)

    def average(self, step: Step, to: Quantisation, x: str) -> Layer:
        source, window, counts = self.tensors[x], step.window, _counts(step)
        uniform = bool(np.ptp(counts) == 0)
        counts = np.full(window.view[2], counts.max()) if uniform else counts
        if to == Quantisation(source.scale, source.zero_point) and not step.mean:
            weight, multiplier, shift = divider(counts)
            bias, by = weight * counts * source.zero_point, _requantiser(step, to, multiplier, shift)
            by = replace(by, zero_point=0)
        else:
            multiplier, shift = fixed_point(source.scale / to.scale)
            bits = np.minimum(np.frexp(counts)[1] - 1, 31 + shift)
            weight, bias, by = 1, 0 * counts, _requantiser(step, to, (multiplier << bits) // counts, shift - bits)
        name = self.tensor(step.name, step.layout.shape, to)
        if uniform:
            weights = np.full((len(counts), *window.kernel, 1), weight)
            return _weighted_layer(graph.Depthwise, name, x, window, weights, bias, by)
        if weight != 1:
            raise SystolithError(f"{name!r} pads an average of over {_SMALL_AVERAGE} values: export it without padding")
        return graph.AveragePool(name, (x,), window, bias.astype(np.int32), by)

    def weighted(self, step: Step, to: Quantisation, x: str) -> Layer:
        source, window, levels, scales = self.tensors[x], step.window, step.weights.levels, step.weights.scales
        assert scales is not None
        if not np.isfinite(step.bias).all() or not np.isfinite(scales).all() or scales.min() <= 0:
            raise SystolithError(f"{step.name!r} has an impossible bias or weight scale: quantise the model again")
        bias = round_away(step.bias / (source.scale * scales))
        ratio = source.scale * scales / to.scale if step.ratio is None else np.full(len(bias), step.ratio)
        # A bias that leaves no room in 32 bits dwarfs its channel's weights, which lose nothing by a coarser scale.
        cramped = np.abs(sum_range(levels, bias, source.zero_point)).max(0) > INT32_MAX
        coarser = np.where(cramped, np.maximum(np.abs(bias) / 2**30, 1), 1)
        levels, bias = np.rint(levels / coarser[:, None, None, None]), np.rint(bias / coarser)
        by = _requantiser(step, to, *fixed_point(ratio * coarser))

        kind: type[graph.Conv | graph.Depthwise] = graph.Conv if step.kind == "conv" else graph.Depthwise
        if levels.min() < -128 or levels.max() > 127:
            log.info("%r has weights that need 9 bits: it runs exactly, but takes more memory and time", step.name)
            levels = _in_bytes(levels if step.kind == "conv" else ungrouped(levels, window.view[2]))
            x = self.repeat(f"{step.name}/repeat", x, window.view, levels.shape[3] // window.view[2])
            kind, window = graph.Conv, replace(window, view=self.tensors[x].shape)
        name = self.tensor(step.name, (*window.positions, len(levels)), to)
        return _weighted_layer(kind, name, x, window, levels, bias, by)

    def repeat(self, name: str, x: str, view: Shape, times: int) -> str:
        """A layer that writes each channel of `x` several times over."""
        source, channels = self.tensors[x], view[2] * times
        name = self.tensor(name, (*view[:2], channels), Quantisation(source.scale, source.zero_point))
        by = Requantiser(np.full(channels, INT32_MAX, np.int32), np.zeros(channels, np.int32), source.zero_point)
        ones = np.ones((channels, 1, 1, 1))
        self.layers.append(_weighted_layer(graph.Depthwise, name, x, Window(view), ones, np.zeros(channels), by))
        return name


def _in_bytes(levels: Array) -> Array:
    """Splits each weight into int8 parts, side by side, that add up to it."""
    parts = max(math.ceil(levels.max() / 127), math.ceil(levels.min() / -128))
    return ((levels[..., None] + np.arange(parts)) // parts).reshape(*levels.shape[:3], -1)


def _weighted_layer(
    kind: type[graph.Conv | graph.Depthwise],
    name: str,
    x: str,
    window: Window,
    levels: Array,
    bias: Array,
    by: Requantiser,
) -> Layer:
    """Moves a channel's left shift into its weights and bias where they have the room."""
    gain = 2.0 ** np.maximum(by.shift, 0)
    fits = (np.abs(levels).max((1, 2, 3)) * gain <= 127) & (np.abs(bias) * gain <= INT32_MAX)
    gain, by = np.where(fits, gain, 1), replace(by, shift=np.where(fits, np.minimum(by.shift, 0), by.shift))
    weights = (levels * gain[:, None, None, None]).astype(np.int8)
    return kind(name, (x,), window, weights, (bias * gain).astype(np.int32), by)


def _sample(x: Value) -> Array:
    return x.elements[0] if x.elements.ndim > 1 and len(x.elements) == 1 else x.elements


def input_port(plan: Plan, tensor: str = "") -> graph.Input:
    step, elements = plan.steps[0], _sample(plan.input)
    gain, offset = (term[elements].astype(np.float32) for term in (step.weights.real, step.bias))
    places = step.layout.stored(elements)
    return graph.Input(tensor, elements.shape, plan.input.dtype, places, gain, offset, plan.ties_to_even)


def output_port(plan: Plan, tensor: str = "") -> tuple[graph.Port, graph.Softmax | None]:
    layout, elements, tail = plan.output.step.layout, _sample(plan.output), plan.output.softmax
    if elements.min() == PADDING:
        raise SystolithError("the model pads its output: export it without that last Pad")
    port = graph.Port(tensor, elements.shape, plan.output.dtype, layout.stored(elements))
    return port, tail and replace(tail, groups=layout.stored(tail.groups))


def lower(plan: Plan) -> Network:
    """Every step must be quantised."""
    builder, names = _Builder(), dict[Step, str]()
    for step in (steps := plan.steps):
        assert step.quantisation is not None
        names[step] = builder.step(step, step.quantisation, [names[source] for source in step.sources])
    ports = input_port(plan, names[steps[0]]), *output_port(plan, names[steps[-1]])
    return Network(builder.tensors, tuple(builder.layers), *ports)
