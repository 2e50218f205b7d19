"""Reads an int8 or uint8 TFLite file into a plan. Nothing is folded that would change one of TFLite Micro's bytes."""

from __future__ import annotations

import math
import struct
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import tflite

from systolith.hdl.errors import SystolithError
from systolith.network import elementwise, spatial
from systolith.network.plan import Plan, Value, Weights, one_sample, padded_by, source, whole_batch
from systolith.network.refusal import Refusals, Unsupported
from systolith.network.tflite_file import SHAPE_ARITHMETIC, Operator, Tensor, names_in
from systolith.sim.beats import Array
from systolith.sim.network.graph import Window

_CLAMPS = {"NONE": (-math.inf, math.inf), "RELU": (0, math.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}
_REARRANGING = ("RESHAPE", "SQUEEZE", "EXPAND_DIMS", "TRANSPOSE")
_CONVOLUTIONS = {"CONV_2D": tflite.Conv2DOptions, "DEPTHWISE_CONV_2D": tflite.DepthwiseConv2DOptions}
_ACTIVATIONS = names_in(tflite.ActivationFunctionType)


class _Node(Operator):
    """An operator, with a method for each kind that the engine runs."""

    def __init__(self, model: Any, table: Any, tensors: list[Tensor], values: dict[Tensor, Value], batch: int) -> None:
        super().__init__(model, table, tensors)
        self.values, self.batch = values, batch
        self.dilation: tuple[int, int] | None = None
        self.border = (0, 0, 0, 0)

    @property
    def x(self) -> Value:
        return self.value(self.inputs[0])

    def value(self, tensor: Tensor) -> Value:
        if tensor not in self.values:
            raise Unsupported("it computes on constants")
        x = self.values[tensor]
        if x.softmax and self.operator not in (*_REARRANGING, "QUANTIZE", "DEQUANTIZE"):
            raise Unsupported("it follows the softmax")
        return x

    def finish(self, y: Value, kind: Any = None) -> Value:
        """Gives a new step the output's quantisation, and the activation in the options of this `kind`."""
        fused = self.option(kind, "FusedActivationFunction") if kind else 0
        if (activation := _ACTIVATIONS[fused]) not in _CLAMPS:
            raise Unsupported(f"a fused {activation}")
        y.step.low, y.step.high = _CLAMPS[activation]
        return spatial.quantised(y, self.output.quantisation)

    def window(self, options: Any, kernel: tuple[int, ...], dilation: tuple[int, int] = (1, 1)) -> Window:
        window = spatial.window_over(self.x, kernel, (options.StrideH(), options.StrideW()), dilation)
        return spatial.same_padding(window) if options.Padding() == tflite.Padding.SAME else window

    def bias(self, weights: Weights) -> Array:
        """The file's integers count in units of the sum, whatever scale it gives them."""
        assert weights.scales is not None
        unit = self.inputs[0].quantisation.scale * weights.scales.reshape(len(weights.scales), -1)[:, 0]
        return unit * (self.inputs[2].constant.ravel() if len(self.inputs) > 2 else 0)

    def convolution(self) -> Value:
        weights, kind = self.inputs[1].weights, _CONVOLUTIONS[self.operator]
        if self.operator == "DEPTHWISE_CONV_2D":
            weights = weights.rearranged(weights.positions.swapaxes(0, 3))
        options = self.options(kind)
        dilation = self.dilation or (options.DilationHFactor(), options.DilationWFactor())
        window = spatial.padded(self.window(options, weights.levels.shape[1:3], dilation), self.border)
        return self.finish(spatial.convolve(self.name, self.x, window, weights, self.bias(weights)), kind)

    def fully_connected(self) -> Value:
        matrix, weights = self.inputs[1], self.inputs[1].weights
        if self.option(tflite.FullyConnectedOptions, "WeightsFormat"):
            raise Unsupported("shuffled weights")
        keep = self.option(tflite.FullyConnectedOptions, "KeepNumDims")
        rows = self.x if keep else self.x.viewed(self.x.elements.reshape(-1, matrix.shape[1]))
        y = self.finish(spatial.dense(self.name, rows, weights, self.bias(weights)), tflite.FullyConnectedOptions)
        if matrix.scales is not None and matrix.scales.size == 1:
            product = np.float32(self.inputs[0].quantisation.scale) * np.float32(matrix.scales[0])
            y.step.ratio = float(product) / self.output.quantisation.scale
        return y

    def pool(self) -> Value:
        options = self.options(tflite.Pool2DOptions)
        window = self.window(options, (options.FilterHeight(), options.FilterWidth()))
        y = spatial.pool("max" if self.operator == "MAX_POOL_2D" else "average", self.name, self.x, window)
        return self.finish(self.unscaled(y), tflite.Pool2DOptions)

    def reduce(self) -> Value:
        kind: spatial.Pooling = "average" if self.operator == "MEAN" else "max"
        keep = self.option(tflite.ReducerOptions, "KeepDims")
        y = spatial.reduce(kind, self.name, self.x, self.inputs[1].constant.ravel().tolist(), keep=keep)
        y.step.mean = kind == "average"
        return self.finish(y if y.step.mean else self.unscaled(y))

    def unscaled(self, y: Value) -> Value:
        before, after = self.inputs[0].quantisation, self.output.quantisation
        if before.zero_point != after.zero_point or abs(before.scale - after.scale) > 1e-6:
            raise Unsupported("its output is quantised differently from its input")
        self.output.scales = self.inputs[0].scales
        return y

    def add(self) -> Value:
        operands = [self.value(tensor) if tensor.data is None else self.filled(tensor) for tensor in self.inputs]
        y = elementwise.add(self.name, *operands, subtracts=self.operator == "SUB")
        return self.finish(y, tflite.AddOptions if self.operator == "ADD" else tflite.SubOptions)

    def filled(self, constant: Tensor) -> Value:
        """A constant as a feature map like the other operand, so that the add rounds as TFLite Micro's does."""
        other, to = min(self.inputs, key=lambda tensor: tensor is constant), constant.quantisation
        nothing = Weights(np.zeros(()), np.array(to.scale / other.quantisation.scale))
        y = elementwise.multiply(f"{self.name}/constant", self.value(other), nothing, constant.weights.real)
        return spatial.quantised(y, to)

    def multiply(self) -> Value:
        x, constant = sorted(self.inputs, key=lambda tensor: tensor.data is not None)
        if constant.data is None:
            raise Unsupported("it multiplies two feature maps")
        return self.finish(elementwise.multiply(self.name, self.value(x), constant.weights), tflite.MulOptions)

    def activation(self) -> Value:
        y, before, after = self.x, self.inputs[0].quantisation, self.output.quantisation
        if before != after:
            y = elementwise.copy(self.name, y, after)
            y.step.ratio = float(np.float32(before.scale) / np.float32(after.scale))
        return elementwise.clamp(self.name, y, *_CLAMPS[self.operator])

    def quantize(self) -> Value:
        x, to = self.x, self.output.quantisation
        if x.softmax or x.step.quantisation in (None, to):
            return elementwise.quantise(self.name, x, to)
        return elementwise.copy(self.name, x, to)

    def softmax(self) -> Value:
        log, rank = self.operator == "LOG_SOFTMAX", self.x.elements.ndim
        beta = 1.0 if log else self.options(tflite.SoftmaxOptions).Beta()
        y = elementwise.softmax(self.x, range(rank - 1, rank), beta=beta, log=log)
        return y if self.output.dtype == "float32" else elementwise.quantise(self.name, y, self.output.quantisation)

    def rearrange(self) -> Value:
        elements = whole_batch(self.x, self.batch)
        if self.operator == "TRANSPOSE":
            elements = elements.transpose(self.inputs[1].constant)
        elif self.operator == "EXPAND_DIMS":
            elements = np.expand_dims(elements, self.inputs[1].constant.item())
        elif self.operator == "SQUEEZE" and self.option(tflite.SqueezeOptions, "SqueezeDimsLength"):
            elements = elements.squeeze(tuple(self.options(tflite.SqueezeOptions).SqueezeDimsAsNumpy()))
        else:
            # The shape that the file records has 1 for every length that the converter could not work out.
            recorded = math.prod(self.output.shape) == elements.size
            elements = elements.reshape(self.output.shape if recorded else self.inputs[1].constant.ravel())
        return one_sample(self.x, elements, self.batch)

    def work_out_shape(self) -> None:
        if self.operator == "SHAPE":
            result = whole_batch(self.values[self.inputs[0]], self.batch).shape
        else:
            result = SHAPE_ARITHMETIC[self.operator](self, *(tensor.constant for tensor in self.inputs))
        self.output.data = np.array(result, np.int32).ravel()

    def pad(self) -> Value:
        if len(self.inputs) > 2 and self.inputs[2].weights.levels.any():
            raise Unsupported("it pads with something other than zero")
        return padded_by(self.unscaled(self.x), self.inputs[1].constant)


_READERS: dict[str, Callable[[_Node], Value]] = {
    **dict.fromkeys(_CONVOLUTIONS, _Node.convolution),
    **dict.fromkeys(("MAX_POOL_2D", "AVERAGE_POOL_2D"), _Node.pool),
    **dict.fromkeys(("MEAN", "REDUCE_MAX"), _Node.reduce),
    **dict.fromkeys(("ADD", "SUB"), _Node.add),
    **dict.fromkeys(("RELU", "RELU6", "RELU_N1_TO_1"), _Node.activation),
    **dict.fromkeys(("SOFTMAX", "LOG_SOFTMAX"), _Node.softmax),
    **dict.fromkeys(_REARRANGING, _Node.rearrange),
    **dict.fromkeys(("PAD", "PADV2"), _Node.pad),
    "FULLY_CONNECTED": _Node.fully_connected,
    "MUL": _Node.multiply,
    "QUANTIZE": _Node.quantize,
    "DEQUANTIZE": lambda node: node.x,
}


def _with_dilations(nodes: list[_Node], readers: Counter[Tensor]) -> list[_Node]:
    """With a free batch, TensorFlow dilates by moving rows and columns into the batch and back. This undoes that."""
    writers, merged = {tensor: node for node in nodes for tensor in node.outputs if readers[tensor] == 1}, set()
    for last in nodes:
        conv = writers.get(last.inputs[0]) if last.operator == "BATCH_TO_SPACE_ND" else None
        first = writers.get(conv.inputs[0]) if conv and conv.operator in _CONVOLUTIONS else None
        if not (conv and first and first.operator == "SPACE_TO_BATCH_ND"):
            continue
        if any(tensor.data is None for tensor in (*first.inputs[1:], *last.inputs[1:])):
            continue
        options = conv.options(_CONVOLUTIONS[conv.operator])
        steps = options.StrideH(), options.StrideW(), options.DilationHFactor(), options.DilationWFactor()
        block, border = first.inputs[1].constant, first.inputs[2].constant - last.inputs[2].constant
        plain = max(steps) == 1 and options.Padding() == tflite.Padding.VALID and border.min() >= 0
        if plain and block.size == 2 and np.array_equal(block, last.inputs[1].constant):
            conv.inputs[0], conv.outputs = first.inputs[0], last.outputs
            conv.dilation, conv.border = tuple(block.tolist()), tuple(border.ravel().tolist())
            merged |= {first, last}
    return [node for node in nodes if node not in merged]


def _read(content: bytes, label: str) -> Plan:
    model = tflite.Model.GetRootAs(content)
    graph = model.Subgraphs(0)
    tensors = [Tensor(content, model, graph.Tensors(index)) for index in range(graph.TensorsLength())]
    if (graph.InputsLength(), graph.OutputsLength()) != (1, 1):
        counts = f"{graph.InputsLength()} inputs and {graph.OutputsLength()} outputs"
        raise SystolithError(f"{label} has {counts}: export it with one of each")
    first, last = tensors[graph.Inputs(0)], tensors[graph.Outputs(0)]
    if not any(tensor.dtype in ("int8", "uint8") and tensor.data is None for tensor in tensors):
        raise SystolithError(f"{label} does not compute in int8: convert it with full int8 quantisation")
    batch, values = first.shape[0] if len(first.shape) > 1 else 1, dict[Tensor, Value]()
    nodes = [_Node(model, graph.Operators(index), tensors, values, batch) for index in range(graph.OperatorsLength())]
    readers = Counter(tensor for node in nodes if node.operator != "SHAPE" for tensor in node.inputs)
    nodes = _with_dilations(nodes, readers)

    refusals, start = Refusals(label), source(first.name, first.shape, first.dtype)
    with refusals.node("the input", first.name):
        start.step.quantisation = None if first.dtype == "float32" else first.quantisation
    values[first], start.step.shared = start, readers[first] > 1
    for node in nodes:
        with refusals.node(node.operator, node.name):
            if node.operator in ("SHAPE", *SHAPE_ARITHMETIC) and node.output.dtype == "int32":
                node.work_out_shape()
                continue
            if node.operator not in _READERS:
                raise Unsupported
            y = values[node.output] = replace(_READERS[node.operator](node), dtype=node.output.dtype)
            y.step.shared |= readers[node.output] > 1
        # After a refusal, a stand-in lets the nodes that follow be judged too.
        values |= {out: source(out.name, out.shape, out.dtype) for out in node.outputs if out not in values}
    refusals.raise_any()
    return Plan(start, values[last], ties_to_even=False)


def read_tflite(content: bytes, label: str) -> Plan:
    try:
        return _read(content, label)
    except (Unsupported, struct.error, ValueError, LookupError, TypeError, AttributeError, MemoryError) as error:
        raise SystolithError(
            f"{label} is a TFLite file that is cut short or damaged: copy or export it again"
        ) from error
