"""Walks an ONNX graph into a plan, working out on the way whatever depends only on constants and shapes."""

from __future__ import annotations

import graphlib
from collections import Counter
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import helper, inliner, numpy_helper
from onnx.reference import ReferenceEvaluator

from systolith.hdl.errors import SystolithError
from systolith.network.onnx_nodes import READERS, Node, Operand, dequantize, read_node
from systolith.network.plan import Plan, Value, Weights, one_sample, source, whole_batch
from systolith.network.refusal import Refusals, Unsupported
from systolith.sim.beats import Array

_DOMAINS = ("", "ai.onnx", "com.microsoft")
_REARRANGING = ("Reshape", "Transpose", "Flatten", "Squeeze", "Unsqueeze", "Identity")
_ON_CONSTANTS = (
    *_REARRANGING,
    *(
        "Constant",
        "ConstantOfShape",
        "Shape",
        "Size",
        "Cast",
        "CastLike",
        "Gather",
        "Slice",
        "Concat",
        "Expand",
        "Tile",
    ),
    *("Add", "Sub", "Mul", "Div", "Mod", "Neg", "Sqrt", "Reciprocal", "Pow", "Floor", "Ceil", "Min", "Max", "Clip"),
    *("Equal", "Where", "Range", "ReduceProd", "QuantizeLinear"),
)


def _attribute(attribute: onnx.AttributeProto) -> Any:
    value = helper.get_attribute_value(attribute)
    if attribute.name in ("to", "output_dtype") and value:
        return np.dtype(helper.tensor_dtype_to_np_dtype(value))
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _dimensions(info: onnx.ValueInfoProto) -> list[int]:
    """A free dimension is 0."""
    return [max(0, dimension.dim_value) for dimension in info.type.tensor_type.shape.dim]


def _stand_in(info: onnx.ValueInfoProto) -> Value | None:
    shape, element = _dimensions(info), info.type.tensor_type.elem_type
    if not shape or not element or not all(shape[len(shape) > 1 :]):
        return None
    dtype = np.dtype(helper.tensor_dtype_to_np_dtype(element))
    return source(info.name, tuple(shape), "float32" if dtype.kind == "f" else dtype.name)


class _Walk:
    def __init__(self, model: onnx.ModelProto, label: str) -> None:
        self.model, self.label, self.batch = model, label, 1
        self.opset = max(entry.version for entry in model.opset_import if entry.domain in _DOMAINS[:2])
        self.known: dict[str, Operand] = {"": None}
        self.known |= {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}

    @cached_property
    def inferred(self) -> dict[str, onnx.ValueInfoProto]:
        try:
            return {info.name: info for info in onnx.shape_inference.infer_shapes(self.model).graph.value_info}
        except onnx.shape_inference.InferenceError:
            return {}

    def nodes(self, output: str) -> list[onnx.NodeProto]:
        """Those that the output depends on, in an order that they can run in."""
        nodes = self.model.graph.node
        writers = {name: index for index, node in enumerate(nodes) for name in node.output if name}
        needs, waiting = dict[int, list[int]](), [writers[output]]
        while waiting:
            if (index := waiting.pop()) not in needs:
                needs[index] = [writers[name] for name in nodes[index].input if name not in self.known]
                waiting += needs[index]
        in_order = all(earlier < index for index in needs for earlier in needs[index])
        return [nodes[i] for i in (sorted(needs) if in_order else graphlib.TopologicalSorter(needs).static_order())]

    def evaluate(self, proto: onnx.NodeProto, operands: list[Any]) -> Array:
        feeds = {name: operand for name, operand in zip(proto.input, operands, strict=True) if name}
        # The reference has no QuantizeLinear older than opset 19, whose definition covers the earlier ones.
        opset = max(self.opset, 19) if proto.op_type == "QuantizeLinear" else self.opset
        inputs, output = ([helper.make_empty_tensor_value_info(n) for n in names] for names in (feeds, proto.output))
        try:
            evaluator = ReferenceEvaluator(helper.make_graph([proto], "", inputs, output), opsets={"": opset})
            return np.asarray(evaluator.run(None, feeds)[0])  # type: ignore[index]
        except RuntimeError as error:
            raise ValueError(error) from error

    def apply(self, proto: onnx.NodeProto, name: str) -> Operand:
        operator, operands = proto.op_type, [self.known[operand] for operand in proto.input]
        node = Node(operator, name, operands, {a.name: _attribute(a) for a in proto.attribute}, self.opset)
        first, rest = node.operand(0), operands[1:]
        if operator == "CastLike" and isinstance(like := node.operand(1), Value):
            operands[1] = np.zeros((), like.dtype)
        if isinstance(first, Value) and operator in ("Shape", "Size"):
            return self.evaluate(proto, [whole_batch(first, self.batch)])
        if isinstance(first, Value) and operator in _REARRANGING:
            constants = [node.constant(index) for index in range(1, len(operands))]
            return one_sample(first, self.evaluate(proto, [whole_batch(first, self.batch), *constants]), self.batch)
        if isinstance(first, Weights) and operator in _REARRANGING:
            return first.rearranged(self.evaluate(proto, [first.positions, *rest]))
        if any(isinstance(operand, Value) for operand in operands):
            if operator not in READERS:
                raise Unsupported
            return read_node(node)
        if operator == "DequantizeLinear":
            return dequantize(node)
        if operator not in _ON_CONSTANTS:
            raise Unsupported
        return self.evaluate(proto, [x.real.astype(np.float32) if isinstance(x, Weights) else x for x in operands])

    def start(self) -> Value:
        graph = self.model.graph
        inputs = [info for info in graph.input if info.name not in self.known]
        if (len(inputs), len(graph.output)) != (1, 1):
            counts = f"{len(inputs)} inputs and {len(graph.output)} outputs"
            raise SystolithError(f"{self.label} has {counts}: export it with one of each")
        start, shape = _stand_in(inputs[0]), _dimensions(inputs[0])
        if start is None:
            raise SystolithError(f"{self.label} leaves its input's size open: export it with only the batch axis free")
        if start.dtype not in ("float32", "int8", "uint8"):
            raise SystolithError(f"{self.label} takes {start.dtype}: export it to take floats, int8 or uint8")
        if _is_cast_to_float(graph, inputs[0].name):
            start = replace(start, dtype="float32")
        self.batch = max(1, shape[0]) if len(shape) > 1 else 1
        self.known[inputs[0].name] = start
        return start

    def plan(self) -> Plan:
        start, output, refusals = self.start(), self.model.graph.output[0].name, Refusals(self.label)
        nodes = self.nodes(output)
        readers = Counter(name for node in nodes if node.op_type not in ("Shape", "Size") for name in node.input)
        start.step.shared = readers[start.step.name] > 1
        for proto in nodes:
            name = proto.name or proto.output[0]
            with refusals.node(proto.op_type, name):
                if proto.domain not in _DOMAINS or not (proto.op_type in READERS or proto.op_type in _ON_CONSTANTS):
                    raise Unsupported
                if any(readers[extra] or extra == output for extra in proto.output[1:] if extra):
                    raise Unsupported("its second output is used")
                if all(operand in self.known for operand in proto.input):
                    y = self.known[proto.output[0]] = self.apply(proto, name)
                    if isinstance(y, Value):
                        y.step.shared |= readers[proto.output[0]] > 1
            if proto.output[0] not in self.known:
                # After a refusal, a stand-in of the inferred shape lets the nodes that follow be judged too.
                infos = [self.inferred[out] for out in proto.output if out in self.inferred]
                floats = (x for x in map(_stand_in, infos) if x and x.dtype in ("float32", "int8", "uint8"))
                self.known |= {x.step.name: x for x in floats}
        refusals.raise_any()
        if not isinstance(last := self.known[output], Value):
            raise SystolithError(f"the output of {self.label} does not depend on its input: export it again")
        return Plan(start, last, ties_to_even=True)


def _is_cast_to_float(graph: onnx.GraphProto, name: str) -> bool:
    """Whether an input's integers are plain numbers, such as pixels, and not quantised ones."""
    readers = [node for node in graph.node if name in node.input]
    if len(readers) == 1 and readers[0].op_type in _REARRANGING:
        return _is_cast_to_float(graph, readers[0].output[0])
    return any(a.name == "to" and _attribute(a).kind == "f" for node in readers for a in node.attribute)


def read_onnx(path: Path, label: str) -> Plan:
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
        if not model.graph.node or not model.opset_import:
            raise DecodeError
    except DecodeError as error:
        raise SystolithError(f"{label} is cut short, or is no model: give a whole .tflite or .onnx file") from error
    try:
        onnx.load_external_data_for_model(model, str(path.parent))
    except (onnx.checker.ValidationError, OSError, ValueError) as error:
        cause = f"{label} keeps its weights in another file, which is missing or cut short"
        raise SystolithError(f"{cause}: put that file beside it") from error
    try:
        return _Walk(inliner.inline_local_functions(model) if model.functions else model, label).plan()
    except (ValueError, LookupError, TypeError, RuntimeError, MemoryError, onnx.checker.ValidationError) as error:
        raise SystolithError(f"{label} is an ONNX file whose graph is damaged: export it again") from error
