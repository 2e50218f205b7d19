"""Writes tiny ONNX files, with seeded weights, and runs them in ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnxruntime import quantization


class Graph:
    """`g.Relu(x)` adds a node and gives its output's name. Inputs that are not names become constants."""

    def __init__(self, shape, batch="N", dtype="float32", opset=19):
        self.shape, self.batch, self.dtype, self.opset = shape, batch, np.dtype(dtype), opset
        self.nodes, self.constants, self.rng = [], [], np.random.default_rng(1)

    def random(self, *shape):
        return self.rng.normal(0, np.prod(shape[1:]) ** -0.5, shape).astype(np.float32)

    def samples(self, count=20):
        rng = np.random.default_rng(2)
        level = rng.normal(0, 1, (count, *[1] * len(self.shape)))
        return (rng.normal(0, 1, (count, *self.shape)) + level).astype(np.float32)

    def constant(self, value):
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def __getattr__(self, operator):
        def add(*inputs, name=None, **attributes):
            names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
            output = f"t{len(self.nodes)}"
            self.nodes.append(helper.make_node(operator, names, [output], name or f"n{len(self.nodes)}", **attributes))
            return output

        return add

    def model(self, output_type="float32"):
        start = helper.make_tensor_value_info(
            "x", helper.np_dtype_to_tensor_dtype(self.dtype), [self.batch, *self.shape]
        )
        element = helper.np_dtype_to_tensor_dtype(np.dtype(output_type))
        end = helper.make_tensor_value_info(self.nodes[-1].output[0], element, None)
        graph = helper.make_graph(self.nodes, "test", [start], [end], self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=9)

    def write(self, path, **options):
        onnx.save(self.model(**options), path)
        return path

    def batch_norm(self, x, channels):
        return self.BatchNormalization(x, *(self.random(channels) for _ in range(3)), abs(self.random(channels)) + 0.5)

    def rounded(self, x, scale, zero_point):
        quantisation = np.float32(scale), np.int8(zero_point)
        return self.DequantizeLinear(self.QuantizeLinear(x, *quantisation), *quantisation)

    def quantised_weights(self, *shape):
        return self.DequantizeLinear(self.rng.integers(-127, 128, shape, np.int8), np.float32(0.004), np.int8(0))


def runtime(path, samples):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(path, options)
    return np.concatenate([session.run(None, {session.get_inputs()[0].name: x[None]})[0] for x in samples])


def quantised(path, samples, **options):
    class Reader(quantization.CalibrationDataReader):
        feeds = iter([{"x": samples}])

        def get_next(self):
            return next(self.feeds, None)

    quantization.quantize_static(path, path.with_name("quantised.onnx"), Reader(), **options)
    return path.with_name("quantised.onnx")
