"""The tensors and operators of a TFLite file, and the arithmetic on shapes that converters leave in it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import tflite

from systolith.network.plan import Quantisation, Weights
from systolith.network.refusal import Unsupported
from systolith.sim.beats import Array


def names_in(enumeration: type) -> dict[int, str]:
    return {number: name for name, number in vars(enumeration).items() if name.isupper()}


_TYPES, _OPERATORS = names_in(tflite.TensorType), names_in(tflite.BuiltinOperator)


class Tensor:
    def __init__(self, content: bytes, model: Any, table: Any) -> None:
        self.name = (table.Name() or b"").decode(errors="replace").split(";")[0]
        self.shape = tuple(table.Shape(axis) for axis in range(table.ShapeLength()))
        self.dtype = _TYPES.get(table.Type(), "unknown").lower()
        self.sparse = table.Sparsity() is not None
        buffer, scaling = model.Buffers(table.Buffer()), table.Quantization()
        self.data = buffer.DataAsNumpy() if buffer.DataLength() else None
        if buffer.Offset() > 1:  # kept after the flatbuffer, not inside it
            self.data = np.frombuffer(content, np.uint8, buffer.Size(), buffer.Offset())
        self.scales = scaling.ScaleAsNumpy().astype(float) if scaling and scaling.ScaleLength() else None
        self.zero_points = scaling.ZeroPointAsNumpy() if scaling and scaling.ZeroPointLength() else np.zeros(1, int)
        self.axis = scaling.QuantizedDimension() if scaling else 0

    @property
    def quantisation(self) -> Quantisation:
        if self.dtype not in ("int8", "uint8") or self.scales is None or self.scales.size != 1:
            raise Unsupported(f"{self.dtype} values: convert the model with full int8 quantisation")
        return Quantisation(float(self.scales[0]), int(self.zero_points[0]) - 128 * (self.dtype == "uint8"))

    @property
    def constant(self) -> Array:
        if self.data is None or self.sparse:
            raise Unsupported("sparse weights" if self.sparse else "an operand that should be constant is computed")
        return self.data.view(self.dtype).reshape(self.shape)

    @property
    def weights(self) -> Weights:
        if self.dtype not in ("int8", "uint8") or self.scales is None:
            raise Unsupported(f"{self.dtype} weights: convert the model with full int8 quantisation")
        if np.abs(self.zero_points.astype(float)).max() > 255:
            raise Unsupported("an impossible zero point")
        # Files name axes that their one-dimensional tensors lack.
        along = [-1 if axis == min(self.axis, len(self.shape) - 1) else 1 for axis in range(len(self.shape))]
        levels = self.constant - self.zero_points.reshape(along).astype(float)
        return Weights(levels, np.broadcast_to(self.scales.reshape(along), self.shape))


class Operator:
    def __init__(self, model: Any, table: Any, tensors: list[Tensor]) -> None:
        code = model.OperatorCodes(table.OpcodeIndex())
        custom = (code.CustomCode() or b"").decode(errors="replace")
        self.operator = f"custom {custom}" if custom else _OPERATORS.get(code.BuiltinCode(), "an unknown operator")
        self.inputs = [tensors[table.Inputs(i)] for i in range(table.InputsLength()) if table.Inputs(i) >= 0]
        self.outputs = [tensors[table.Outputs(i)] for i in range(table.OutputsLength())]
        self.name = self.outputs[0].name if self.outputs else ""
        self.table = table

    @property
    def output(self) -> Tensor:
        return self.outputs[0]

    def options(self, kind: Any) -> Any:
        if (table := self.table.BuiltinOptions()) is None:
            raise Unsupported("it has no options")
        options = kind()
        options.Init(table.Bytes, table.Pos)
        return options

    def option(self, kind: Any, name: str) -> Any:
        """A field whose default is 0, of options that a file may leave out."""
        return getattr(self.options(kind), name)() if self.table.BuiltinOptions() else 0


def _slice(node: Operator, shape: Array, begin: Array, end: Array, stride: Array) -> Array:
    options = node.options(tflite.StridedSliceOptions)
    if options.ShrinkAxisMask():
        return shape[begin.item()]
    return shape[
        None if options.BeginMask() else begin.item() : None if options.EndMask() else end.item() : stride.item()
    ]


SHAPE_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "STRIDED_SLICE": _slice,
    "PACK": lambda _, *parts: np.stack(parts),
    "CONCATENATION": lambda _, *parts: np.concatenate(parts),
    "GATHER": lambda _, shape, axes: shape[axes],
    "REDUCE_PROD": lambda _, shape, axes: np.prod(shape),
    "RESHAPE": lambda _, shape, *rest: shape,
    "MUL": lambda _, a, b: a * b,
}
"""Each takes the operator and its int32 inputs, which are shapes or their parts."""
