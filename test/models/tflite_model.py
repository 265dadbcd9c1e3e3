"""A small quantized TFLite model and its expected output, written without TensorFlow."""

import flatbuffers
import numpy as np

# Numbers of the TFLite schema: each operator's code and its kind of options, then element types.
ADD, CONV, DEPTHWISE, DEQUANTIZE, MAX_POOL, QUANTIZE = (0, 11), (3, 1), (4, 2), (6, 0), (17, 5), (114, 0)
TYPES = {"float32": 0, "int32": 2, "int8": 9}
SAME, VALID, RELU6 = 0, 1, 3
CHANNELS, SIZE = 8, 10


def write(builder, value):
    """A dict is a table by field number, a list is a vector of tables, and an int is a scalar field."""
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, np.ndarray):
        return builder.CreateNumpyVector(value.ravel())
    if isinstance(value, list):
        items = [write(builder, item) for item in value]
        builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            builder.PrependUOffsetTRelative(item)
        return builder.EndVector()
    offsets = {field: write(builder, item) for field, item in value.items() if not isinstance(item, int)}
    builder.StartObject(max(value, default=0) + 1)
    for field, item in value.items():
        if field in offsets:
            builder.PrependUOffsetTRelativeSlot(field, offsets[field], 0)
        else:
            # Little-endian, so a narrower field reads the same number.
            builder.PrependInt32Slot(field, item, -1)
    return builder.EndObject()


def windows(image):
    return np.lib.stride_tricks.sliding_window_view(np.pad(image, [(1, 1), (1, 1), (0, 0)]), (3, 3), (0, 1))


class QuantizedModel:
    """Quantize, convolution with ReLU6, depthwise convolution, residual sum, pooling, dequantize."""

    def __init__(self, random):
        self.random = random
        self.tensors, self.operators, self.codes, self.buffers = [], [], [], [{}]
        # The real values and the scale of each activation, by tensor.
        self.values, self.scales = {}, {}
        pixels = random.integers(0, 256, (SIZE, SIZE, 3)).astype(np.float64)
        self.input = np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32)
        source = self.tensor((1, *pixels.shape), "float32")
        image = self.operator(QUANTIZE, [source], {}, pixels, 1, -128)

        weights, bias, operands = self.weights(image, (CHANNELS, 3, 3, 3), 0, 5e-5)
        sums = np.einsum("yxcij,oijc->yxo", windows(self.values[image]), weights) + bias
        options = {0: SAME, 1: 1, 2: 1, 3: RELU6}
        wide = self.operator(CONV, operands, options, sums.clip(0, 6), 6 / 255, -128)

        weights, bias, operands = self.weights(wide, (1, 3, 3, CHANNELS), 3, 2e-3)
        sums = np.einsum("yxcij,ijc->yxc", windows(self.values[wide]), weights[0]) + bias
        mixed = self.operator(DEPTHWISE, operands, {0: SAME, 1: 1, 2: 1, 3: 1}, sums, 0.031, 5)

        self.output_scale = 0.053
        total = self.operator(ADD, [wide, mixed], {}, self.values[wide] + self.values[mixed], self.output_scale, -40)
        pooled = self.values[total].reshape(SIZE // 2, 2, SIZE // 2, 2, CHANNELS).max((1, 3))
        options = {0: VALID, 1: 2, 2: 2, 3: 2, 4: 2}
        self.operator(
            DEQUANTIZE, [self.operator(MAX_POOL, [total], options, pooled, self.output_scale, -40)], {}, pooled
        )
        self.expected = pooled.transpose(2, 0, 1)[None]

    def tensor(self, shape, kind, scales=None, zero_point=0, axis=0, data=None):
        tensor = {0: np.array(shape, np.int32), 1: TYPES[kind], 3: f"tensor{len(self.tensors)}"}
        if scales is not None:
            tensor[4] = {2: np.array(scales, np.float32), 3: np.full(len(scales), zero_point, np.int64), 6: axis}
        if data is not None:
            tensor[2] = len(self.buffers)
            self.buffers.append({0: data.astype(kind).view(np.uint8)})
        self.tensors.append(tensor)
        return len(self.tensors) - 1

    def weights(self, source, shape, axis, scale):
        scales = scale * self.random.uniform(0.5, 1, CHANNELS)
        weights, bias = self.random.integers(-127, 128, shape), self.random.integers(-9000, 9000, CHANNELS)
        operands = [
            source,
            self.tensor(shape, "int8", scales, axis=axis, data=weights),
            self.tensor([CHANNELS], "int32", scales * self.scales[source], data=bias),
        ]
        real_weights = np.moveaxis(np.moveaxis(weights, axis, -1) * scales, -1, axis)
        return real_weights, bias * scales * self.scales[source], operands

    def operator(self, kind, inputs, options, values, scale=None, zero_point=0):
        if scale is None:
            output = self.tensor((1, *values.shape), "float32")
        else:
            output = self.tensor((1, *values.shape), "int8", [scale], zero_point)
            self.values[output] = ((np.rint(values / scale) + zero_point).clip(-128, 127) - zero_point) * scale
            self.scales[output] = scale
        operator = {0: len(self.codes), 1: np.array(inputs, np.int32), 2: np.array([output], np.int32)}
        self.operators.append({**operator, 3: kind[1], 4: options} if kind[1] else operator)
        self.codes.append({0: kind[0], 3: kind[0]})
        return output

    def serialize(self):
        ends = np.array([0, len(self.tensors) - 1], np.int32)
        graph = {0: self.tensors, 1: ends[:1], 2: ends[1:], 3: self.operators, 4: "main"}
        builder = flatbuffers.Builder()
        builder.Finish(write(builder, {0: 3, 1: self.codes, 2: [graph], 4: self.buffers}), b"TFL3")
        return bytes(builder.Output())
