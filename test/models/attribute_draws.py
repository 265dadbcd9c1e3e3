"""One function for each kind of operator that the plugin serves. It draws every attribute and optional input."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import TensorProto

from one_operator import Case

MICROSOFT = "com.microsoft"


def window(case: Case, axes: int, dilates: bool = True) -> dict[str, Any]:
    kernel = case.sizes(axes, 1, 3)
    auto_pad = case.one_of(None, None, None, "SAME_UPPER", "SAME_LOWER", "VALID")
    pads = [int(case.random.integers(size)) for size in kernel * 2]
    # ONNX Runtime leaves the dilation out of automatic padding.
    dilates = dilates and auto_pad is None
    return {
        "kernel_shape": kernel,
        "strides": case.maybe(case.sizes(axes, 1, min(*kernel, 3) if auto_pad else 3)),
        "dilations": case.one_of(None, None, case.sizes(axes, 1, 2)) if dilates else None,
        "auto_pad": auto_pad,
        "pads": None if auto_pad else case.one_of(None, pads, pads[:axes] * 2),
    }


def images(case: Case, axes: int = 2, channels: int = 2) -> list[int]:
    return [case.one_of(1, 2), channels, *case.sizes(axes, 5, 9)]


def convolution(case: Case) -> None:
    axes, groups = case.one_of(1, 2, 2, 2, 3), case.one_of(1, 1, 2, 4)
    attributes = window(case, axes)
    shape = [4, 4 // groups, *attributes["kernel_shape"]]
    source = case.input(images(case, axes, 4))
    weights = case.one_of(case.weights, case.weights, case.input)(shape)
    bias = case.one_of(lambda _: "", case.weights, case.input)([4])
    case.node("Conv", source, weights, bias, group=groups, **attributes)


def transposed_convolution(case: Case) -> None:
    axes, groups = case.one_of(1, 2, 2, 2, 2, 2, 3), case.one_of(1, 2)
    attributes, shape = window(case, axes), images(case, axes, 4)
    strides = attributes["strides"] or [1] * axes
    attributes["output_padding"] = (
        None if attributes["auto_pad"] else case.maybe([int(case.random.integers(s)) for s in strides])
    )
    if attributes["pads"] is None and case.one_of(False, False, True):
        full = [(size - 1) * s + k for size, s, k in zip(shape[2:], strides, attributes["kernel_shape"], strict=True)]
        attributes["output_shape"] = [size - case.one_of(0, 0, 1) for size in full]
    weights = case.weights([4, 3, *attributes["kernel_shape"]])
    case.node(
        "ConvTranspose",
        case.input(shape),
        weights,
        case.one_of("", case.weights([3 * groups])),
        group=groups,
        **attributes,
    )


def average_pooling(case: Case) -> None:
    case.opset, axes = 19, case.one_of(1, 2, 2, 3)
    attributes = window(case, axes)
    ceil_mode = None if attributes["auto_pad"] else case.maybe(0, 1)
    case.node(
        "AveragePool",
        case.input(images(case, axes)),
        ceil_mode=ceil_mode,
        count_include_pad=case.maybe(0, 1),
        **attributes,
    )


def max_pooling(case: Case) -> None:
    axes = case.one_of(1, 2, 2, 3)
    attributes = window(case, axes)
    ceil_mode = None if attributes["auto_pad"] else case.maybe(0, 1)
    source = case.input(images(case, axes))
    case.several(
        "MaxPool",
        case.one_of(1, 1, 2),
        source,
        ceil_mode=ceil_mode,
        storage_order=case.one_of(None, None, None, 1),
        **attributes,
    )


def unpooling(case: Case) -> None:
    kernel = case.one_of([2, 2], [3, 3], [2, 3])
    shape = [2, 2, 2 * kernel[0], 3 * kernel[1]]
    pooled = case.several("MaxPool", 2, case.input(shape), kernel_shape=kernel, strides=kernel)
    larger = case.one_of("", "", case.integers([*shape[:3], shape[3] + 1]))
    case.node("MaxUnpool", *pooled, larger, kernel_shape=kernel, strides=kernel)


def global_pooling(case: Case) -> None:
    case.node(case.one_of("GlobalMaxPool", "GlobalAveragePool"), case.input(images(case, case.one_of(1, 2, 3))))


def resize(case: Case) -> None:
    case.opset = case.one_of(11, 13, 19, 19)
    shape = images(case)
    modes = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
    modes.append({11: "tf_half_pixel_for_nn", 13: "half_pixel", 19: "half_pixel_symmetric"}[case.opset])
    attributes: dict[str, Any] = {
        "mode": case.one_of("nearest", "linear"),
        "coordinate_transformation_mode": case.one_of(None, *modes),
        "nearest_mode": case.one_of(None, "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
    }
    scales = [1, case.one_of(1, 1, 1, 1, 1, 2), *(case.one_of(0.5, 0.75, 1.25, 1.5, 2, 3) for _ in range(2))]
    if case.opset == 19:
        attributes["antialias"] = case.one_of(None, None, None, 1) if attributes["mode"] == "linear" else None
    # With sizes, ONNX Runtime's own rounding errors pick the pixel in this mode.
    if case.one_of(False, True) or attributes["coordinate_transformation_mode"] == "half_pixel_symmetric":
        operands = [case.constant(scales)]
    else:
        operands = [case.constant([]) if case.opset == 11 else "", case.integers([*shape[:2], *case.sizes(2, 1, 12)])]
    case.node("Resize", case.input(shape), case.constant([]) if case.opset == 11 else "", *operands, **attributes)


def early_resize(case: Case) -> None:
    operator, case.opset = case.one_of(("Upsample", 9), ("Resize", 10))
    scales = [1, 1, *(case.one_of(0.5, 0.75, 1.5, 2, 3) for _ in range(2))]
    case.node(operator, case.input(images(case)), case.constant(scales), mode=case.one_of("nearest", "linear"))


def softmax(case: Case) -> None:
    case.opset, rank = case.one_of(11, 12, 13), case.one_of(2, 3, 4)
    case.node(
        case.one_of("Softmax", "LogSoftmax"), case.input(case.sizes(rank, 1, 4)), axis=case.maybe(case.axis(rank))
    )


def reduction(case: Case) -> None:
    case.opset, rank = case.one_of(11, 18), case.one_of(2, 3, 4)
    operator = case.one_of("Max", "Min", "Mean", "Sum", "SumSquare", "Prod", "L1", "L2", "LogSum", "LogSumExp")
    axes = [int(axis) - case.one_of(0, rank) for axis in case.random.permutation(rank)[: case.one_of(0, 1, 1, 2)]]
    source, keepdims = case.input(case.sizes(rank), 0.5, 1.5), case.maybe(0, 1)
    if case.opset == 11:
        case.node("Reduce" + operator, source, axes=axes or None, keepdims=keepdims)
    else:
        case.node(
            "Reduce" + operator,
            source,
            case.integers(axes) if axes else "",
            keepdims=keepdims,
            noop_with_empty_axes=case.maybe(0, 1),
        )


def arg_search(case: Case) -> None:
    rank = case.one_of(2, 3, 4)
    ties = case.variable(np.round(case.values(case.sizes(rank))))
    case.node(
        case.one_of("ArgMax", "ArgMin"),
        ties,
        axis=case.maybe(case.axis(rank)),
        keepdims=case.maybe(0, 1),
        select_last_index=case.maybe(0, 1),
    )


def normalization(case: Case) -> None:
    shape, epsilon = images(case, case.one_of(1, 2, 2), 6), case.maybe(0.1)
    source, kind = case.input(shape), case.one_of("batch", "instance", "group", "layer", "layer", "response")
    if kind == "batch":
        case.node("BatchNormalization", source, *(case.weights([6], 0.5, 2) for _ in range(4)), epsilon=epsilon)
    elif kind == "instance":
        case.node("InstanceNormalization", source, case.weights([6]), case.weights([6]), epsilon=epsilon)
    elif kind == "group":
        case.opset = 21
        case.node(
            "GroupNormalization",
            source,
            case.weights([6]),
            case.weights([6]),
            epsilon=epsilon,
            num_groups=case.one_of(1, 2, 3),
        )
    elif kind == "layer":
        axis = case.maybe(-1, 2, 1)
        scale = case.one_of(case.weights, case.input)(shape[axis or -1 :])
        shift = case.one_of(lambda _: "", case.weights, case.input)(shape[axis or -1 :])
        case.node("LayerNormalization", source, scale, shift, axis=axis, epsilon=epsilon)
    else:
        case.node(
            "LRN", source, size=case.one_of(1, 3, 5), alpha=case.maybe(0.3), beta=case.maybe(0.5), bias=case.maybe(2.0)
        )


def activation(case: Case) -> None:
    case.opset = 20
    reals = {
        "Celu": "alpha",
        "Elu": "alpha",
        "HardSigmoid": "alpha beta",
        "LeakyRelu": "alpha",
        "Selu": "alpha gamma",
        "Shrink": "bias lambd",
        "ThresholdedRelu": "alpha",
    }
    operator, source = case.one_of(*reals, "Gelu", "Clip"), case.input(case.sizes(3))
    if operator == "Gelu":
        case.node(operator, source, approximate=case.one_of(None, "none", "tanh"))
    elif operator == "Clip":
        case.node(operator, source, *(case.one_of("", case.constant(bound)) for bound in (-0.5, 1.25)))
    else:
        case.node(operator, source, **{name: case.maybe(0.3, 1.4) for name in reals[operator].split()})


def broadcast_shape(case: Case, shape: list[int], least_rank: int = 0) -> list[int]:
    return [
        case.one_of(1, size) for size in shape[len(shape) - int(case.random.integers(least_rank, len(shape) + 1)) :]
    ]


def prelu(case: Case) -> None:
    shape = case.sizes(case.one_of(2, 3, 4), 2, 3)
    case.node("PRelu", case.input(shape), case.weights(broadcast_shape(case, shape, 1)))


def arithmetic(case: Case) -> None:
    shape = case.sizes(case.one_of(2, 3, 4), 2, 3)
    operator = case.one_of("Add", "Sub", "Mul", "Div", "Pow", "Max", "Min", "Sum", "Greater", "LessOrEqual", "Mod")
    other = (
        case.input(broadcast_shape(case, shape, 2), 0.5, 2)
        if case.one_of(False, True)
        else case.weights(broadcast_shape(case, shape), 0.5, 2)
    )
    operands = [case.input(shape, 0.5, 2), other]
    # OpenCV 4.6 swaps the operands of a variable quotient whose divisor is the larger, which no plugin can see.
    order = case.one_of(1, 1 if operator == "Div" and other in case.inputs else -1)
    case.node(operator, *operands[::order], fmod=1 if operator == "Mod" else None)


def cast(case: Case) -> None:
    target = case.one_of(
        TensorProto.INT32, TensorProto.INT64, TensorProto.BOOL, TensorProto.FLOAT16, TensorProto.DOUBLE
    )
    values = case.node("Cast", case.input(case.sizes(3), -9, 9), to=target)
    if target == TensorProto.INT64 and case.one_of(False, True):
        values = case.node(case.one_of("Div", "Mod"), values, case.integers([3]))
    case.node("Cast", values, to=TensorProto.FLOAT)


def gemm(case: Case) -> None:
    (m, n, k), flips = case.sizes(3, 2, 4), [case.maybe(0, 1) for _ in range(2)]
    left = case.input([k, m] if flips[0] else [m, k])
    right = case.one_of(case.weights, case.input)([n, k] if flips[1] else [k, n])
    bias = case.one_of("", case.weights(broadcast_shape(case, [m, n])))
    case.node(
        "Gemm", left, right, bias, transA=flips[0], transB=flips[1], alpha=case.maybe(0.5), beta=case.maybe(0.0, 2.0)
    )


def matmul(case: Case) -> None:
    (m, n, k), batch = case.sizes(3, 2, 4), case.sizes(case.one_of(0, 1, 2), 2, 3)
    left = case.input([*batch, m, k])
    case.node("MatMul", left, case.one_of(case.weights, case.input)([*broadcast_shape(case, batch), k, n]))


def recurrence(case: Case) -> None:
    (steps, samples, features, units), is_lstm = case.sizes(4, 2, 4), case.one_of(False, True)
    direction = case.one_of(None, "forward", "reverse", "bidirectional")
    count, rows = 2 if direction == "bidirectional" else 1, (4 if is_lstm else 3) * units
    operands = [
        case.input([steps, samples, features]),
        case.weights([count, rows, features]),
        case.weights([count, rows, units]),
    ]
    lengths = case.one_of("", "", "", "", case.constant([steps - sample % 2 for sample in range(samples)], np.int32))
    operands += [case.weights([count, 2 * rows]), lengths, case.weights([count, samples, units])]
    shared = {"hidden_size": units, "direction": direction, "clip": case.maybe(0.5)}
    if is_lstm:
        operands += [
            case.one_of("", case.weights([count, samples, units])),
            case.one_of("", "", case.weights([count, 3 * units])),
        ]
        functions = case.one_of(None, None, ["Tanh", "Sigmoid", "Sigmoid"] * count)
        case.several(
            "LSTM", case.one_of(1, 2, 3), *operands, input_forget=case.maybe(0, 1), activations=functions, **shared
        )
        return
    states = case.node("GRU", *operands, linear_before_reset=case.maybe(0, 1), **shared)
    if case.one_of(False, True):
        case.node("Reshape", case.node("Transpose", states, perm=[0, 2, 1, 3]), case.integers([steps, samples, -1]))


def attention(case: Case) -> None:
    operands = [case.input([2, 5, 8]), case.weights([8, 24]), case.weights([24])]
    case.node(
        "Attention",
        *operands,
        domain=MICROSOFT,
        num_heads=2,
        qkv_hidden_sizes=[8, 8, 8],
        scale=case.maybe(0.3),
        unidirectional=case.maybe(0, 1),
    )


def slicing(case: Case) -> None:
    shape = case.sizes(case.one_of(2, 3, 4), 3, 6)
    axes = [int(axis) - case.one_of(0, len(shape)) for axis in case.random.permutation(len(shape))[: case.one_of(1, 2)]]
    bounds = [[case.one_of(-100, -3, -1, 0, 1, 2, 100) for _ in axes] for _ in range(2)]
    steps = case.one_of("", case.integers([case.one_of(-2, -1, 1, 2, 3) for _ in axes]))
    case.node("Slice", case.input(shape), *map(case.integers, bounds), case.integers(axes), steps)


def padding(case: Case) -> None:
    case.opset = 19
    pads = [0, 0, *case.sizes(2, 0, 2), 0, 0, *case.sizes(2, case.one_of(0, 0, 0, -1), 2)]
    mode = case.one_of(None, "constant", "reflect", "edge", "wrap")
    case.node("Pad", case.input(images(case)), case.integers(pads), case.one_of("", case.constant(1.5)), mode=mode)


def rearrangement(case: Case) -> None:
    shape = [2, 8, 4, 6]
    source, axis = case.input(shape), case.axis(4)
    indices = case.random.integers(-shape[axis], shape[axis], case.one_of([], [3], [2, 3]))
    draws: list[Callable[[], object]] = [
        lambda: case.node("Transpose", source, perm=case.maybe([int(a) for a in case.random.permutation(4)])),
        lambda: case.node("Flatten", source, axis=case.maybe(axis, 4)),
        lambda: case.node("Reshape", source, case.integers(case.one_of([0, -1, 6], [-1, 0, 2, 12]))),
        lambda: case.node("DepthToSpace", source, blocksize=2, mode=case.one_of(None, "DCR", "CRD")),
        lambda: case.node("SpaceToDepth", source, blocksize=2),
        lambda: case.node("Concat", source, case.one_of(case.weights, case.input)(shape), axis=axis),
        lambda: case.several("Split", 2, source, case.one_of("", case.integers([1, shape[axis] - 1])), axis=axis),
        lambda: case.node("Tile", source, case.integers(case.sizes(4, 1, 2))),
        lambda: case.node("Expand", case.node("Unsqueeze", source, case.integers([1])), case.integers([1, 3, 1, 1, 1])),
        lambda: case.node("Gather", source, case.integers(indices), axis=axis),
        lambda: case.node(
            "GatherElements", source, case.integers(case.random.integers(-2, 2, [2, 3, 4, 2])), axis=axis
        ),
        lambda: case.several("Dropout", case.one_of(1, 2), source, case.one_of("", case.constant(0.25))),
        lambda: case.node("CumSum", source, case.integers(axis), exclusive=case.maybe(0, 1), reverse=case.maybe(0, 1)),
    ]
    case.one_of(*draws)()


class Grid:
    """Scales that are powers of two, so that no runtime rounds another way but at exact ties."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.type, self.middle = case.one_of((np.int8, 0), (np.uint8, 128))

    def parameters(self, scale: float = 1 / 32, shift: int = 3) -> list[str]:
        return [self.case.constant(scale), self.case.constant(self.middle + shift, self.type)]

    def input(self, shape: list[int]) -> list[str]:
        return [self.case.node("QuantizeLinear", self.case.input(shape), *self.parameters()), *self.parameters()]

    def constant(self, shape: list[int], shift: int = 0) -> list[str]:
        steps = self.case.random.integers(-60, 60, shape) + self.middle
        return [self.case.constant(steps, self.type), *self.parameters(1 / 128, shift)]

    def finish(self, operator: str, *operands: str, **attributes: Any) -> None:
        self.case.node("DequantizeLinear", self.case.node(operator, *operands, **attributes), *self.parameters())


def quantization(case: Case) -> None:
    grid, source = Grid(case), case.input([2, 3, 4, 5], -6, 6)
    axis = case.one_of(None, 1, -1)
    if axis is None:
        parameters = grid.parameters()[: case.one_of(1, 2)]
    else:
        count = 3 if axis == 1 else 5
        parameters = [
            case.constant(2.0 ** -np.arange(3, 3 + count)),
            case.constant(grid.middle + np.arange(count), grid.type),
        ]
    case.node("DequantizeLinear", case.node("QuantizeLinear", source, *parameters, axis=axis), *parameters, axis=axis)


def quantized_product(case: Case) -> None:
    grid, shift, kind = Grid(case), case.one_of(0, 0, 0, 2), case.one_of("convolution", "convolution", "matmul", "gemm")
    if kind == "convolution":
        attributes = window(case, 2)
        operands = [
            *grid.input(images(case)),
            *grid.constant([3, 2, *attributes["kernel_shape"]], shift),
            *grid.parameters(),
        ]
        grid.finish("QLinearConv", *operands, case.one_of("", case.constant([500, -900, 70], np.int32)), **attributes)
    elif kind == "matmul":
        grid.finish("QLinearMatMul", *grid.input([3, 6]), *grid.constant([6, 4], shift), *grid.parameters())
    else:
        operands = [
            *grid.input([5, 5]),
            *grid.constant([5, 5], shift),
            case.constant(300 * np.arange(5), np.int32),
            *grid.parameters(),
        ]
        grid.finish(
            "QGemm",
            *operands,
            domain=MICROSOFT,
            alpha=case.maybe(0.5),
            transA=case.maybe(0, 0, 1),
            transB=case.maybe(0, 1),
        )


def quantized_layer(case: Case) -> None:
    grid, shape = Grid(case), [2, 2, 5, 5]
    source, kind = grid.input(shape), case.one_of("sum", "sum", "pooling", "pooling", "activation")
    if kind == "sum":
        other = (
            grid.input(broadcast_shape(case, shape, 4))
            if case.one_of(False, True)
            else grid.constant(case.one_of(shape, broadcast_shape(case, shape)))
        )
        operands = case.one_of([*source, *other], [*other, *source])
        grid.finish(case.one_of("QLinearAdd", "QLinearMul"), *operands, *grid.parameters(), domain=MICROSOFT)
    elif kind == "pooling":
        attributes = window(case, 2, dilates=False)
        grid.finish(
            "QLinearAveragePool",
            *source,
            *grid.parameters(),
            domain=MICROSOFT,
            count_include_pad=case.maybe(0, 1),
            **attributes,
        )
    else:
        grid.finish("QLinearLeakyRelu", *source, *grid.parameters(), domain=MICROSOFT, alpha=case.maybe(0.25))


DRAWS = [
    convolution,
    transposed_convolution,
    average_pooling,
    max_pooling,
    unpooling,
    global_pooling,
    resize,
    early_resize,
    softmax,
    reduction,
    arg_search,
    normalization,
    activation,
    prelu,
    arithmetic,
    cast,
    gemm,
    matmul,
    recurrence,
    attention,
    slicing,
    padding,
    rearrangement,
    quantization,
    quantized_product,
    quantized_layer,
]
