"""What each ONNX operator does to a plan. A QLinear operator is read as dequantise, compute, quantise."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from systolith.network import elementwise, spatial
from systolith.network.plan import Quantisation, Value, Weights, padded_by
from systolith.network.refusal import Unsupported
from systolith.sim.beats import Array
from systolith.sim.network.graph import Window

Operand = Value | Weights | Array | None


@dataclass(frozen=True)
class Node:
    operator: str
    name: str
    inputs: list[Operand]
    attributes: dict[str, Any]
    opset: int

    def operand(self, index: int) -> Operand:
        return self.inputs[index] if index < len(self.inputs) else None

    @property
    def x(self) -> Value:
        if not isinstance(x := self.inputs[0], Value):
            raise Unsupported("its first input is a constant")
        return x

    def constant(self, index: int, attribute: str = "", default: Any = None) -> Any:
        """An input, or the attribute that older opsets have in its place."""
        operand = self.operand(index)
        if isinstance(operand, Value):
            raise Unsupported("an operand that should be constant is computed")
        if operand is None:
            return self.attributes.get(attribute, default)
        return operand.real if isinstance(operand, Weights) else operand

    def real(self, index: int, default: float = 0) -> Array:
        return np.asarray(self.constant(index, default=default), np.float64)

    def weights(self, index: int) -> Weights:
        operand = self.operand(index)
        return operand if isinstance(operand, Weights) else Weights(self.real(index))


def _quantisation(node: Node, dtype: str) -> Quantisation:
    scale, zero_point = node.real(1), node.real(2)
    if dtype not in ("int8", "uint8"):
        raise Unsupported(f"{dtype} activations")
    if np.ptp(scale) or np.ptp(zero_point):
        raise Unsupported("activations with a scale for each channel")
    return Quantisation(float(scale.flat[0]), int(zero_point.flat[0]) - 128 * (dtype == "uint8"))


def _quantize(node: Node) -> Value:
    dtype = node.constant(2, default=np.zeros((), node.attributes.get("output_dtype") or np.uint8)).dtype.name
    return replace(elementwise.quantise(node.name, node.x, _quantisation(node, dtype)), dtype=dtype)


def dequantize(node: Node) -> Value | Weights:
    if isinstance(x := node.inputs[0], Value):
        to = _quantisation(node, x.dtype)
        if x.softmax is None and x.step.quantisation not in (None, to):
            raise Unsupported("its scale or zero point is not the one that its input was quantised with")
        return replace(elementwise.quantise(node.name, x, to), dtype="float32")
    if node.attributes.get("block_size"):
        raise Unsupported("weights quantised in blocks")
    if "int" not in node.constant(0).dtype.name:
        raise Unsupported(f"{node.constant(0).dtype.name} weights")
    levels = node.real(0)
    # Files name axes that their one-dimensional tensors lack.
    axis = node.attributes.get("axis", 1) % levels.ndim if levels.ndim > 1 else 0
    along = [-1 if index == axis else 1 for index in range(levels.ndim)]
    return Weights(levels - node.real(2).reshape(along), np.broadcast_to(node.real(1).reshape(along), levels.shape))


def _bytes(node: Node, index: int) -> Weights:
    weights = node.weights(index)
    if weights.scales is not None and np.abs(weights.levels).max() > 255:
        raise Unsupported("weights of more than 8 bits")
    return weights


def _channels_last(node: Node) -> Value:
    """The input as (1, H, W, C). One of a single dimension gets a height of 1."""
    x = node.x
    if x.elements.ndim not in (3, 4):
        raise Unsupported("its input is not a feature map of one or two dimensions")
    elements = x.elements if node.attributes.get("channels_last") else np.moveaxis(x.elements, 1, -1)
    return x.viewed(elements if elements.ndim == 4 else elements[:, None])


def _as_input_was(node: Node, y: Value) -> Value:
    elements = y.elements if node.x.elements.ndim == 4 else y.elements[:, 0]
    return y.viewed(elements if node.attributes.get("channels_last") else np.moveaxis(elements, -1, 1))


def _window(node: Node, x: Value, kernel: list[int]) -> Window:
    def pair(values: list[int], filler: int) -> list[int]:
        return [filler, filler, *values][-2:]

    stride, dilation = (pair(node.attributes.get(name, []), 1) for name in ("strides", "dilations"))
    window = spatial.window_over(x, pair(kernel, 1), stride, dilation)
    automatic = node.attributes.get("auto_pad", "NOTSET")
    if automatic.startswith("SAME"):
        return spatial.same_padding(window, odd_first=automatic == "SAME_LOWER")
    pads = [] if automatic == "VALID" else node.attributes.get("pads", [])
    (top, left), (bottom, right) = pair(pads[: len(pads) // 2], 0), pair(pads[len(pads) // 2 :], 0)
    return spatial.padded(window, (top, bottom, left, right))


def _conv(node: Node) -> Value:
    x, weights = _channels_last(node), _bytes(node, 1)
    order = np.moveaxis(weights.positions, 1, -1)
    weights = weights.rearranged(order if order.ndim == 4 else order[:, None])
    if weights.levels.shape[3] * node.attributes.get("group", 1) != x.elements.shape[3]:
        raise Unsupported("its weights do not match its input's channels")
    window = _window(node, x, list(weights.levels.shape[1:3]))
    return _as_input_was(node, spatial.convolve(node.name, x, window, weights, node.real(2)))


def _pool(node: Node) -> Value:
    x = _channels_last(node)
    window = _window(node, x, node.attributes["kernel_shape"])
    counted = window.padding if node.attributes.get("count_include_pad") else (0, 0, 0, 0)
    if node.attributes.get("ceil_mode"):
        more = [0, 0, 0, 0]
        for axis, stride in enumerate(window.stride):
            before, after = window.padding[2 * axis : 2 * axis + 2]
            # One more window, if the last one stops short and the next would start inside the map.
            start = window.positions[axis] * stride - before
            overhang = start + window.span(axis) - window.view[axis] - after
            more[2 * axis + 1] = overhang if overhang < stride and start < window.view[axis] else 0
        window = spatial.padded(window, more)
    kind: spatial.Pooling = "max" if node.operator == "MaxPool" else "average"
    return _as_input_was(node, spatial.pool(kind, node.name, x, window, counted))


def _reduce(node: Node) -> Value:
    rank = node.x.elements.ndim
    if node.operator.startswith("Global"):
        axes = range(1, rank - 1) if node.attributes.get("channels_last") else range(2, rank)
    else:
        axes = node.constant(1, "axes", range(rank))
    kind: spatial.Pooling = "max" if "Max" in node.operator else "average"
    return spatial.reduce(kind, node.name, node.x, list(axes), keep=bool(node.attributes.get("keepdims", 1)))


def _product(node: Node) -> Value:
    a, b = node.inputs[:2]
    if isinstance(a, Value) and isinstance(b, Value):
        raise Unsupported("it multiplies two feature maps")
    swapped = isinstance(b, Value)  # W @ x is the transpose of x.T @ W.T
    x, weights = replace(node, inputs=[b]).x if swapped else node.x, _bytes(node, 0 if swapped else 1)
    turn_a, turn_b = (bool(node.attributes.get(name)) for name in ("transA", "transB"))
    turn_x, turn_weights = (not turn_b, not turn_a) if swapped else (turn_a, turn_b)
    order = weights.positions
    if order.ndim < 2 or order.size != math.prod(order.shape[-2:]):
        raise Unsupported("its weights are not one matrix")
    order = order.reshape(order.shape[-2:])

    def turned(value: Value, turn: bool) -> Value:
        return value.viewed(value.elements.swapaxes(-1, -2)) if turn and value.elements.ndim > 1 else value

    y = spatial.dense(node.name, turned(x, turn_x), weights.rearranged(order if turn_weights else order.T), np.zeros(1))
    offset = node.attributes.get("beta", 1) * node.real(2)
    return elementwise.affine(node.name, turned(y, swapped), node.attributes.get("alpha", 1), offset)


def _arithmetic(node: Node) -> Value:
    if len(node.inputs) != 2:
        raise Unsupported("it does not have two inputs")
    a, b = node.inputs
    if isinstance(a, Value) and isinstance(b, Value):
        if node.operator in ("Mul", "Div"):
            raise Unsupported("it multiplies or divides two feature maps")
        return elementwise.add(node.name, a, b, subtracts=node.operator == "Sub")
    swapped = isinstance(b, Value)
    x, constant = replace(node, inputs=[b]).x if swapped else node.x, node.real(0 if swapped else 1)
    if node.attributes.get("broadcast") and "axis" in node.attributes:
        constant = constant.reshape(constant.shape + (1,) * (x.elements.ndim - node.attributes["axis"] - constant.ndim))
    if node.operator == "Div" and (swapped or not constant.all()):
        raise Unsupported("it divides by a feature map or by zero")
    if node.operator in ("Mul", "Div"):
        return elementwise.affine(node.name, x, constant if node.operator == "Mul" else 1 / constant)
    if node.operator == "Sub":
        return elementwise.affine(node.name, x, *((-1, constant) if swapped else (1, -constant)))
    return elementwise.affine(node.name, x, offset=constant)


def _batch_norm(node: Node) -> Value:
    if node.attributes.get("training_mode"):
        raise Unsupported("it is in training mode")
    along = (-1, *[1] * (node.x.elements.ndim - 2))
    scale, bias, mean, variance = (node.real(index).reshape(along) for index in range(1, 5))
    with np.errstate(invalid="raise", divide="raise"):
        gain = scale / np.sqrt(variance + node.attributes.get("epsilon", 1e-5))
    return elementwise.affine(node.name, node.x, gain, bias - mean * gain)


def _as_real(x: Value, level: Any) -> float:
    """A constant of the same type as `x`, as the real number that it stands for."""
    number = float(np.asarray(level).item())
    if x.dtype == "float32":
        return number
    if x.step.quantisation is None:
        raise Unsupported("it works on integers that have no scale yet")
    return x.step.quantisation.real(number - 128 * (x.dtype == "uint8"))


def _clamp(node: Node) -> Value:
    if node.operator == "Clip":
        low, high = node.constant(1, "min", -math.inf), node.constant(2, "max", math.inf)
    elif node.operator == "Relu":
        low, high = 0, math.inf
    else:
        node = replace(node, inputs=sorted(node.inputs, key=lambda operand: not isinstance(operand, Value)))
        if len(node.inputs) != 2 or node.real(1).size != 1:
            raise Unsupported("it is not a clamp to one number")
        low, high = (node.real(1), math.inf) if node.operator == "Max" else (-math.inf, node.real(1))
    return elementwise.clamp(node.name, node.x, _as_real(node.x, low), _as_real(node.x, high))


def _pad(node: Node) -> Value:
    x, widths = node.x, np.zeros((node.x.elements.ndim, 2), int)
    widths[node.constant(3, default=slice(None))] = np.reshape(node.constant(1, "pads"), (2, -1)).T
    if widths.any() and (
        node.attributes.get("mode", "constant") != "constant" or _as_real(x, node.constant(2, "value", 0))
    ):
        raise Unsupported("it pads with something other than zero")
    return padded_by(x, widths)


def _softmax(node: Node) -> Value:
    rank = node.x.elements.ndim
    single = node.attributes.get("opset", node.opset) >= 13  # before that, every axis from `axis` on
    axis = range(rank)[node.attributes.get("axis", -1 if single else min(1, rank - 1))]
    return elementwise.softmax(node.x, range(axis, axis + 1 if single else rank), log=node.operator == "LogSoftmax")


def _log(node: Node) -> Value:
    tail = node.x.softmax
    if tail is None or tail.log or tail.scale is not None:
        raise Unsupported
    return replace(node.x, softmax=replace(tail, log=True))


def _cast(node: Node) -> Value:
    to = node.attributes["to"]
    if ("float32" if to.kind == "f" else to.name) != node.x.dtype:
        raise Unsupported(f"from {node.x.dtype} to {to.name}")
    return node.x


def _dropout(node: Node) -> Value:
    if node.constant(2, default=False):
        raise Unsupported("it is in training mode")
    return node.x


def _qlinear(node: Node) -> Value:
    """Operands come in threes (integers, scale, zero point), and a bias has the product of the first two scales."""
    operator = {"QGemm": "Gemm"}.get(node.operator, node.operator.removeprefix("QLinear"))
    count = 2 if operator in ("Conv", "MatMul", "Gemm", "Add", "Mul") else 1
    output_axis = {"Conv": 0, "Gemm": 0 if node.attributes.get("transB") else 1}.get(operator, -1)
    operands: list[Operand] = [
        dequantize(replace(node, inputs=node.inputs[start : start + 3], attributes={"axis": output_axis}))
        for start in range(0, 3 * count, 3)
    ]
    bias, output = {"Conv": (8, 6), "Gemm": (6, 7)}.get(operator, (None, 3 * count))
    if bias and node.operand(bias) is not None:
        operands.append(node.real(bias) * node.real(1) * node.real(4) * node.attributes.get("alpha", 1))
    y = read_node(replace(node, operator=operator, inputs=operands))
    if node.operand(output) is None:
        return y
    first = next(operand for operand in node.inputs if isinstance(operand, Value))
    zero_point = node.constant(output + 1, default=np.zeros((), first.dtype))
    return _quantize(replace(node, inputs=[y, node.inputs[output], zero_point]))


_QLINEAR = ("Conv", "MatMul", "Add", "Mul", "AveragePool", "GlobalAveragePool", "ReduceMean", "Softmax")

READERS: dict[str, Callable[[Node], Any]] = {
    **dict.fromkeys(("MaxPool", "AveragePool"), _pool),
    **dict.fromkeys(("GlobalAveragePool", "GlobalMaxPool", "ReduceMean", "ReduceMax"), _reduce),
    **dict.fromkeys(("Gemm", "MatMul"), _product),
    **dict.fromkeys(("Add", "Sum", "Sub", "Mul", "Div"), _arithmetic),
    **dict.fromkeys(("Relu", "Clip", "Max", "Min"), _clamp),
    **dict.fromkeys(("Softmax", "LogSoftmax"), _softmax),
    **dict.fromkeys(("QGemm", *(f"QLinear{operator}" for operator in _QLINEAR)), _qlinear),
    "Conv": _conv,
    "BatchNormalization": _batch_norm,
    "Pad": _pad,
    "Log": _log,
    "Cast": _cast,
    "Dropout": _dropout,
    "QuantizeLinear": _quantize,
    "DequantizeLinear": dequantize,
}


def read_node(node: Node) -> Value:
    """The result of a node with at least one input that is not constant."""
    reader, values = READERS[node.operator], [operand for operand in node.inputs if isinstance(operand, Value)]
    if any(x.softmax for x in values) and reader not in (_quantize, dequantize, _cast, _dropout, _log):
        raise Unsupported("it follows the softmax")
    on_integers = reader in (dequantize, _qlinear, _clamp, _pad, _cast) or "Max" in node.operator
    if not on_integers and any(x.dtype != "float32" for x in values):
        raise Unsupported("it works on integers that were not dequantised")
    y: Value = reader(node)
    return y
