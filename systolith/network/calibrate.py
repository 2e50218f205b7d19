"""Quantises a real-valued plan with ONNX Runtime's quantiser.

The quantiser is given the plan, written as a plain ONNX graph, and not the user's file. By then batch norms, bias adds
and transposes have folded away, so every export of one network gets the same scales.
"""

from __future__ import annotations

import math
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime import quantization

from systolith.hdl.errors import SystolithError
from systolith.network.from_onnx import read_onnx
from systolith.network.lower import input_port, lower, output_port, stored
from systolith.network.plan import Plan, Step
from systolith.network.ports import Pixels, calibration_samples
from systolith.network.refusal import printable
from systolith.sim.beats import Array
from systolith.sim.network.graph import Network, Shape
from systolith.toolchain.progress import log, step

MOST_SAMPLES = 2048
"""Larger calibration sets are thinned evenly to this many."""

_BATCH = 32


class _Writer:
    """Tensors are (N, C, H, W), and the graph's two ends are flat, in the order of storage."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.names: list[str] = []
        self.shapes: dict[str, Shape] = {}

    def node(self, operator: str, *inputs: str | Array, name: str = "", **attributes: Any) -> str:
        names = []
        for operand in inputs:
            if not isinstance(operand, str):
                typed = operand.astype(np.float32 if operand.dtype.kind == "f" else np.int64)
                self.constants.append(numpy_helper.from_array(typed, operand := f"constant{len(self.constants)}"))
            names.append(operand)
        output = f"tensor{len(self.nodes)}"
        name = printable(name)
        while not name or name in self.names:
            name = f"{name or operator}_{len(self.nodes)}"
        self.names.append(name)
        self.nodes.append(helper.make_node(operator, names, [output], name, **attributes))
        return output

    def flat(self, x: str) -> str:
        return self.node("Flatten", self.node("Transpose", x, perm=(0, 2, 3, 1))) if x in self.shapes else x

    def view(self, x: str, shape: Shape) -> str:
        if self.shapes.get(x) == shape:
            return x
        return self.node("Transpose", self.node("Reshape", self.flat(x), np.array([-1, *shape])), perm=(0, 3, 1, 2))

    def step(self, step: Step, sources: list[str]) -> str:
        shape = step.layout.shape
        if step.kind == "add":
            y = self.node("Sub" if step.subtracts else "Add", *(self.view(x, shape) for x in sources), name=step.name)
        else:
            step = step if step.kind in ("max", "average") else stored(step)
            y = self.windowed(step, self.view(sources[0], step.window.view))
            shape = (*step.window.positions, shape[2] if step.kind in ("max", "average") else len(step.bias))
        if step.bounds == (0, math.inf):
            y = self.node("Relu", y)
        elif step.bounds != (-math.inf, math.inf):
            y = self.node("Clip", y, *(np.array(np.clip(float(bound), -3e38, 3e38)) for bound in step.bounds))
        self.shapes[y] = shape
        return y

    def windowed(self, step: Step, x: str) -> str:
        window = step.window
        top, bottom, left, right = np.subtract(window.padding, step.counted).tolist()
        sliding: dict[str, Any] = {
            "kernel_shape": window.kernel,
            "strides": window.stride,
            "dilations": window.dilation,
        }
        sliding |= {"pads": (top, left, bottom, right), "name": step.name}
        if step.kind == "max":
            return self.node("MaxPool", x, **sliding)
        if step.kind != "average":
            groups = window.view[2] if step.kind == "depthwise" else 1
            return self.node("Conv", x, np.moveaxis(step.weights.real, 3, 1), step.bias, group=groups, **sliding)
        if window.kernel == window.view[:2] and not any(window.padding):
            return self.node("GlobalAveragePool", x, name=step.name)
        if any(step.counted):
            top, bottom, left, right = step.counted
            x = self.node("Pad", x, np.array([0, 0, top, left, 0, 0, bottom, right]))
        return self.node("AveragePool", x, **sliding)


def _as_onnx(plan: Plan) -> onnx.ModelProto:
    writer, (first, *steps) = _Writer(), plan.steps
    tensors = {first: writer.view("input", first.layout.shape)}
    writer.shapes[tensors[first]] = first.layout.shape
    for each in steps:
        tensors[each] = writer.step(each, [tensors[source] for source in each.sources])
    ends = (("input", first), (writer.flat(tensors[steps[-1]]), steps[-1]))
    start, end = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["N", s.layout.size]) for name, s in ends)
    graph = helper.make_graph(writer.nodes, "network", [start], [end], writer.constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9)


class _Batches(quantization.CalibrationDataReader):
    def __init__(self, name: str, samples: Array) -> None:
        self._feeds: Iterator[dict[str, Array]] = (
            {name: samples[start : start + _BATCH]} for start in range(0, len(samples), _BATCH)
        )

    def get_next(self) -> dict[str, Array] | None:
        return next(self._feeds, None)


def quantise_onnx(model: onnx.ModelProto, samples: Array, path: Path) -> None:
    """Writes `model`, whose batch axis is free, as int8 QDQ with a weight scale for each channel."""
    # Without this mark the quantiser logs advice to fold the graph first.
    helper.set_model_props(model, {"onnx.quant.pre_process": "onnxruntime.quant"})
    quantization.quantize_static(
        model,
        path,
        _Batches(model.graph.input[0].name, samples),
        per_channel=True,
        op_types_to_quantize=sorted({node.op_type for node in model.graph.node}),
        extra_options={"QDQKeepRemovableActivations": True, "ForceQuantizeNoInputCheck": True},
    )


def calibrated(plan: Plan, data: Any, pixels: Pixels, label: str) -> Network:
    first, (last, tail) = input_port(plan), output_port(plan)
    if first.dtype != "float32" or last.dtype != "float32":
        raise SystolithError(f"{label} takes or gives integers, but is only partly quantised: export it in float")
    samples = calibration_samples(first, data, pixels, MOST_SAMPLES).clip(*plan.steps[0].bounds)
    log.info("calibrating %s on %d samples", label, len(samples))
    with step("Calibrating"), tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "quantised.onnx")
        quantise_onnx(_as_onnx(plan), samples, path)
        network = lower(read_onnx(path, label))
    start, end = network.input, network.output
    return replace(
        network,
        input=replace(first, tensor=start.tensor, places=start.places[first.places]),
        output=replace(last, tensor=end.tensor, places=end.places[last.places]),
        softmax=tail and replace(tail, groups=end.places[tail.groups]),
    )
