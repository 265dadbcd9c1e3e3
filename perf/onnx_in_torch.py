"""An ONNX file of fixed shapes as a PyTorch module that torch.compile takes whole. It has the operators of PP-OCR."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx
import onnxslim
import torch
from torch import Tensor, nn
from torch.nn import functional

Attributes = dict[str, Any]


def padding(a: Attributes) -> list[int]:
    return list(a.get("pads", [0, 0])[:2])


def sliced(_: Attributes, x: Tensor, starts: list[int], ends: list[int], axes: list[int], *__: list[int]) -> Tensor:
    return x[(*[slice(None)] * axes[0], slice(starts[0], ends[0]))]


def upsampled(a: Attributes, x: Tensor, weights: Tensor, bias: Tensor | None = None) -> Tensor:
    """The compiler fails where it folds a bias into a transposed convolution. These have no overlap, and need none."""
    assert a["strides"] == a["kernel_shape"]
    patches = functional.conv2d(x, weights.flatten(1).T[:, :, None, None])
    image = functional.pixel_shuffle(patches, a["strides"][0])
    return image if bias is None else image + bias[:, None, None]


OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Add": lambda _, x, y: x + y,
    "AveragePool": lambda a, x: functional.avg_pool2d(x, a["kernel_shape"], a["strides"], padding(a)),
    "Clip": lambda _, x, least, most: x.clamp(least, most),
    "Concat": lambda a, *parts: torch.cat(parts, a["axis"]),
    "Conv": lambda a, x, w, b=None: functional.conv2d(x, w, b, a["strides"], padding(a), a["dilations"], a["group"]),
    "ConvTranspose": upsampled,
    "Div": lambda _, x, y: x / y,
    "Gemm": lambda a, x, w, b: torch.addmm(b, x, w.T if a.get("transB") else w),
    "GlobalAveragePool": lambda _, x: x.mean((2, 3), keepdim=True),
    "HardSigmoid": lambda a, x: (a.get("alpha", 0.2) * x + a.get("beta", 0.5)).clamp(0, 1),
    "MatMul": lambda _, x, y: x @ y,
    "MaxPool": lambda a, x: functional.max_pool2d(x, a["kernel_shape"], a["strides"], padding(a)),
    "Mul": lambda _, x, y: x * y,
    "Pow": lambda _, x, y: x**y,
    "ReduceMean": lambda a, x: x.mean(a["axes"], keepdim=True),
    "Relu": lambda _, x: x.relu(),
    "Reshape": lambda _, x, shape: x.reshape([size or x.shape[axis] for axis, size in enumerate(shape)]),
    "Resize": lambda _, x, __, scales: functional.interpolate(x, scale_factor=scales[2:]),
    "Sigmoid": lambda _, x: x.sigmoid(),
    "Slice": sliced,
    "Softmax": lambda a, x: x.softmax(a.get("axis", 1)),
    "Sqrt": lambda _, x: x.sqrt(),
    "Squeeze": lambda a, x: x.squeeze(a["axes"]),
    "Sub": lambda _, x, y: x - y,
    "Transpose": lambda a, x: x.permute(a["perm"]),
}


class OnnxModule(nn.Module):
    def __init__(self, file: Path, shape: list[int]) -> None:
        super().__init__()
        model = onnx.load(file)
        self.input = model.graph.input[0].name
        graph = onnxslim.slim(model, input_shapes=[f"{self.input}:{','.join(map(str, shape))}"]).graph
        # Shapes and single numbers stay on the host, where the compiler sees them.
        self.known: dict[str, Any] = {"": None}
        self.weights: dict[str, str] = {}
        scales = {name for node in graph.node if node.op_type == "Resize" for name in node.input[1:]}
        biases = {name for node in graph.node if node.op_type.startswith("Conv") for name in node.input[2:]}
        for index, tensor in enumerate(graph.initializer):
            values = onnx.numpy_helper.to_array(tensor)
            if values.dtype.kind == "i" or tensor.name in scales:
                self.known[tensor.name] = values.tolist()
            elif values.size == 1 and tensor.name not in biases:
                self.known[tensor.name] = values.item()
            else:
                self.weights[tensor.name] = f"weights{index}"
                self.register_parameter(f"weights{index}", nn.Parameter(torch.tensor(values)))
        self.steps = [
            (
                node.op_type,
                {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute},
                list(node.input),
                node.output[0],
            )
            for node in graph.node
        ]

    def forward(self, image: Tensor) -> Any:
        values = {**self.known, self.input: image, **{name: getattr(self, own) for name, own in self.weights.items()}}
        for operator, attributes, inputs, output in self.steps:
            values[output] = OPERATORS[operator](attributes, *[values[name] for name in inputs])
        return values[self.steps[-1][-1]]
