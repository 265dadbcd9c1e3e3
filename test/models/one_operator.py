"""Builds a small ONNX model from random choices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
import onnx
from onnx import helper, numpy_helper

Choice = TypeVar("Choice")


class Case:
    def __init__(self, seed: int | list[int]) -> None:
        self.random = np.random.default_rng(seed)
        self.opset = 17
        self.producer = self.one_of("pytorch", "other")
        self.inputs: dict[str, np.ndarray] = {}
        self.constants: list[onnx.TensorProto] = []
        self.nodes: list[onnx.NodeProto] = []
        self.outputs: list[str] = []

    def one_of(self, *choices: Choice) -> Choice:
        return choices[self.random.integers(len(choices))]

    def maybe(self, *choices: Choice) -> Choice | None:
        """None leaves an attribute out."""
        return self.one_of(None, self.one_of(*choices))

    def sizes(self, count: int, least: int = 2, most: int = 5) -> list[int]:
        return [int(size) for size in self.random.integers(least, most + 1, count)]

    def axis(self, rank: int) -> int:
        return int(self.random.integers(-rank, rank))

    def values(self, shape: Sequence[int], least: float = -2, most: float = 2) -> np.ndarray:
        return self.random.uniform(least, most, shape).astype(np.float32)

    def variable(self, values: np.ndarray) -> str:
        name = f"input{len(self.inputs)}"
        self.inputs[name] = values.astype(np.float32)
        return name

    def input(self, shape: Sequence[int], least: float = -2, most: float = 2) -> str:
        return self.variable(self.values(shape, least, most))

    def constant(self, values: Any, dtype: type = np.float32) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), f"constant{len(self.constants)}"))
        return str(self.constants[-1].name)

    def weights(self, shape: Sequence[int], least: float = -1, most: float = 1) -> str:
        return self.constant(self.values(shape, least, most))

    def integers(self, values: Any) -> str:
        return self.constant(values, np.int64)

    def several(self, operator: str, count: int, *inputs: str, **attributes: Any) -> list[str]:
        """The last node's outputs are the model's, unless `outputs` is set afterwards."""
        self.outputs = [f"value{len(self.nodes)}_{index}" for index in range(count)]
        given = {key: value for key, value in attributes.items() if value is not None}
        operands = list(inputs)
        while operands and not operands[-1]:
            operands.pop()
        self.nodes.append(
            helper.make_node(operator, operands, self.outputs, self.one_of("", f"node{len(self.nodes)}"), **given)
        )
        return list(self.outputs)

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        return self.several(operator, 1, *inputs, **attributes)[0]

    def model(self) -> onnx.ModelProto:
        inputs = [
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, values.shape)
            for name, values in self.inputs.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in self.outputs]
        graph = helper.make_graph(self.nodes, "case", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9, producer_name=self.producer)
