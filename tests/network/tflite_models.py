"""Writes tiny TFLite files, with seeded weights."""

from dataclasses import dataclass

import flatbuffers
import numpy as np
import tflite


@dataclass(eq=False)
class Tensor:
    name: str
    shape: tuple
    dtype: str = "int8"
    scale: object = None
    zero_point: object = 0
    data: object = None
    axis: int = 0

    def real(self, levels=None):
        along = [-1 if axis == self.axis else 1 for axis in range(len(self.shape))]
        levels = self.data if levels is None else levels
        return (levels - np.reshape(self.zero_point, along).astype(float)) * np.reshape(self.scale, along)


class Model:
    def __init__(self, shape, scale=0.05, zero_point=-7, dtype="int8", seed=0):
        self.rng, self.nodes = np.random.default_rng(seed), []
        self.input = Tensor("input", shape, dtype, scale, zero_point)

    def samples(self, count=16):
        kind = np.iinfo(self.input.dtype)
        return self.rng.integers(kind.min, kind.max + 1, (count, *self.input.shape[1:])).astype(self.input.dtype)

    def node(self, operator, inputs, shape, scale=None, zero_point=None, dtype="int8", options=None, **fields):
        """Without a scale, the output is quantised as the first input."""
        scale, zero_point = (inputs[0].scale, inputs[0].zero_point) if scale is None else (scale, zero_point)
        output = Tensor(f"{operator.lower()}{len(self.nodes)}", shape, dtype, scale, zero_point)
        self.nodes.append((operator, inputs, output, options, fields))
        return output

    def parameters(self, x, shape, axis=0, per_channel=True):
        scales = self.rng.uniform(0.001, 0.003, shape[axis] if per_channel else 1).astype(np.float32)
        weights = Tensor("w", shape, "int8", scales, 0, self.rng.integers(-127, 128, shape), axis)
        return weights, Tensor(
            "b", (shape[axis],), "int32", scales * x.scale, 0, self.rng.integers(-999, 999, shape[axis])
        )

    def write(self, path):
        b = flatbuffers.Builder()

        def table(kind, **fields):
            getattr(tflite, f"{kind}Start")(b)
            for name, value in fields.items():
                getattr(tflite, f"{kind}Add{name}")(b, value)
            return getattr(tflite, f"{kind}End")(b)

        def numbers(values, dtype="int32"):
            return b.CreateNumpyVector(np.array(values, dtype).ravel())

        def tables(offsets):
            b.StartVector(4, len(offsets), 4)
            for offset in reversed(offsets):
                b.PrependUOffsetTRelative(offset)
            return b.EndVector()

        def tensor(index, t):
            fields = {"Shape": numbers(t.shape), "Name": b.CreateString(t.name), "Buffer": index + 1}
            if t.scale is not None and t.dtype != "float32":
                points = numbers(np.broadcast_to(t.zero_point, np.size(t.scale)), "int64")
                scaling = {"Scale": numbers(t.scale, "float32"), "ZeroPoint": points, "QuantizedDimension": t.axis}
                fields["Quantization"] = table("QuantizationParameters", **scaling)
            return table("Tensor", Type=getattr(tflite.TensorType, t.dtype.upper()), **fields)

        def buffer(t):
            data = {} if t.data is None else {"Data": b.CreateByteVector(np.array(t.data, t.dtype).tobytes())}
            return table("Buffer", **data)

        def operator(index, _, inputs, output, options, fields):
            ends = {"Inputs": numbers([*map(every.index, inputs)]), "Outputs": numbers([every.index(output)])}
            if options:
                ends["BuiltinOptionsType"] = getattr(tflite.BuiltinOptions, f"{options}Options")
                ends["BuiltinOptions"] = table(f"{options}Options", **fields)
            return table("Operator", OpcodeIndex=index, **ends)

        every = list(
            dict.fromkeys([self.input, *(t for _, inputs, output, *_ in self.nodes for t in (*inputs, output))])
        )
        codes = [getattr(tflite.BuiltinOperator, node[0]) for node in self.nodes]
        graph = table(
            "SubGraph",
            Tensors=tables([tensor(*pair) for pair in enumerate(every)]),
            Inputs=numbers([0]),
            Outputs=numbers([every.index(self.nodes[-1][2])]),
            Operators=tables([operator(index, *node) for index, node in enumerate(self.nodes)]),
        )
        model = table(
            "Model",
            Version=3,
            OperatorCodes=tables(
                [table("OperatorCode", BuiltinCode=c, DeprecatedBuiltinCode=min(c, 127)) for c in codes]
            ),
            Subgraphs=tables([graph]),
            Buffers=tables([table("Buffer"), *map(buffer, every)]),
        )
        b.Finish(model, b"TFL3")
        path.write_bytes(b.Output())
        return path


def integers(values):
    return Tensor("numbers", np.shape(values), "int32", data=values)


SAME, VALID = tflite.Padding.SAME, tflite.Padding.VALID
RELU6 = tflite.ActivationFunctionType.RELU6


def conv(m, x, shape, kernel, stride=(1, 1), dilation=(1, 1), padding=SAME, depthwise=False, activation=0):
    fields = {"Padding": padding, "StrideH": stride[0], "StrideW": stride[1], "FusedActivationFunction": activation}
    fields |= {"DilationHFactor": dilation[0], "DilationWFactor": dilation[1]}
    if depthwise:
        inputs, fields["DepthMultiplier"] = m.parameters(x, (1, *kernel, shape[3]), 3), shape[3] // x.shape[3]
        return m.node("DEPTHWISE_CONV_2D", [x, *inputs], shape, 0.04, 5, options="DepthwiseConv2D", **fields)
    inputs = m.parameters(x, (shape[3], *kernel, x.shape[3]))
    return m.node("CONV_2D", [x, *inputs], shape, 0.06, -20, options="Conv2D", **fields)


def pool(m, operator, x, shape, kernel, stride, padding):
    fields = {"FilterHeight": kernel[0], "FilterWidth": kernel[1], "StrideH": stride, "StrideW": stride}
    return m.node(operator, [x], shape, options="Pool2D", Padding=padding, **fields)


def dense(m, x, outputs, per_channel=False):
    inputs = m.parameters(x, (outputs, int(np.prod(x.shape[1:]))), per_channel=per_channel)
    return m.node("FULLY_CONNECTED", [x, *inputs], (x.shape[0], outputs), 0.11, 3, options="FullyConnected")


def softmax(m, x, beta=1.0):
    return m.node("SOFTMAX", [x], x.shape, 1 / 256, -128, options="Softmax", Beta=beta)


def per_channel_constant(m, zero_point):
    return Tensor("c", (4,), "int8", 0.011, zero_point, m.rng.integers(-128, 128, 4))


def residual(m, x, operator="ADD"):
    y = conv(m, x, x.shape, (3, 3))
    return m.node(operator, [x, y], x.shape, 0.07, -90, options=operator.title(), FusedActivationFunction=RELU6)


def padded(m, x):
    return m.node("PAD", [x, integers([[0, 0], [1, 2], [0, 1], [0, 0]])], (1, 10, 7, 4), options="Pad")


def reduced(m, operator, x, axes, shape, *quantisation):
    return m.node(operator, [x, integers(axes)], shape, *quantisation, options="Reducer", KeepDims=len(shape) == 4)


def reshaped(m, x, shape):
    return m.node("RESHAPE", [x, integers(shape)], shape)


def dilated_through_the_batch(m, x):
    split = m.node("SPACE_TO_BATCH_ND", [x, integers([2, 2]), integers([[2, 3], [2, 2]])], (4, 6, 5, 4))
    y = conv(m, split, (4, 4, 3, 5), (3, 3), padding=VALID)
    return m.node("BATCH_TO_SPACE_ND", [y, integers([2, 2]), integers([[0, 1], [0, 0]])], (1, 7, 6, 5))


SHAPE = (1, 7, 6, 4)

CASES = {
    "conv": lambda m, x: conv(m, x, (1, 4, 6, 5), (4, 3), (2, 1), activation=RELU6),
    "dilated": lambda m, x: conv(m, x, (1, 3, 3, 5), (3, 2), dilation=(2, 3), padding=VALID),
    "dilated through the batch": dilated_through_the_batch,
    "whole kernel": lambda m, x: conv(m, x, (1, 1, 1, 5), (7, 6), padding=VALID),
    "depthwise": lambda m, x: conv(m, x, (1, 4, 3, 12), (3, 3), (2, 2), depthwise=True),
    "max": lambda m, x: pool(m, "MAX_POOL_2D", x, (1, 4, 3, 4), (3, 3), 2, SAME),
    "average": lambda m, x: pool(m, "AVERAGE_POOL_2D", x, (1, 3, 2, 4), (2, 3), 2, VALID),
    "padded average": lambda m, x: pool(m, "AVERAGE_POOL_2D", x, (1, 4, 3, 4), (3, 3), 2, SAME),
    "pad, conv": lambda m, x: conv(m, padded(m, x), (1, 8, 5, 3), (3, 3), padding=VALID),
    "pad, max": lambda m, x: pool(m, "MAX_POOL_2D", padded(m, x), (1, 5, 3, 4), (2, 2), 2, VALID),
    "pad, average": lambda m, x: pool(m, "AVERAGE_POOL_2D", padded(m, x), (1, 5, 4, 4), (3, 3), 2, SAME),
    "mean": lambda m, x: reduced(m, "MEAN", x, [1, 2], (1, 4), 0.013, 9),
    "mean, same scale": lambda m, x: reduced(m, "MEAN", x, [2, 1], (1, 1, 1, 4)),
    "mean of rows": lambda m, x: reduced(m, "MEAN", conv(m, x, SHAPE, (1, 1)), [1], (1, 6, 4), 0.02, 0),
    "global max": lambda m, x: reduced(m, "REDUCE_MAX", x, [1, 2], (1, 4)),
    "add": residual,
    "sub": lambda m, x: residual(m, x, "SUB"),
    "add constant": lambda m, x: m.node("ADD", [x, per_channel_constant(m, 4)], SHAPE, 0.06, 1, options="Add"),
    "multiply": lambda m, x: m.node("MUL", [x, per_channel_constant(m, -128)], SHAPE, 0.09, 1, options="Mul"),
    "relu": lambda m, x: m.node("RELU", [x], SHAPE, 0.021, -128),
    "relu6": lambda m, x: m.node("RELU6", [conv(m, x, SHAPE, (3, 3))], SHAPE),
    "requantise": lambda m, x: m.node("QUANTIZE", [conv(m, x, SHAPE, (1, 1))], SHAPE, 0.017, 30),
    "dense": lambda m, x: dense(m, dense(m, reshaped(m, x, (1, 168)), 20), 9, per_channel=True),
    "transpose, dense": lambda m, x: dense(
        m, m.node("TRANSPOSE", [conv(m, x, SHAPE, (1, 1)), integers([0, 3, 1, 2])], (1, 4, 7, 6)), 6
    ),
    "dense, conv": lambda m, x: conv(m, reshaped(m, dense(m, x, 24), (1, 3, 4, 2)), (1, 3, 4, 3), (3, 3)),
    "softmax": lambda m, x: softmax(m, dense(m, x, 10)),
    "softmax of a map": lambda m, x: softmax(m, conv(m, x, (1, 7, 6, 3), (3, 3)), beta=2.5),
}


def case(name, seed=0):
    m = Model(SHAPE, seed=seed)
    CASES[name](m, m.input)
    return m
